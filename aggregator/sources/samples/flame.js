// The flame graph: call paths with their callers on top, as wide as their time. A click zooms.

const FLAME_ROW_PIXELS = 19;
const THINNEST_FLAME = 0.001;

// The calls of one function from several lines of another become one frame.
function flameFrames(rows, measure) {
    const root = {name: 'all', kind: 'note', time: 0, children: new Map()}, frames = [];
    for (const row of rows) {
        const parent = frames[row.parent] || root;
        if (!parent.children.has(row.symbol))
            parent.children.set(row.symbol,
                                {...row, parent, time: 0, self: 0, calls: 0, children: new Map()});
        const frame = parent.children.get(row.symbol);
        frame.time += row[measure];
        frame.self += row.self_mean_s ?? 0;
        frame.calls++;
        root.time += parent === root ? row[measure] : 0;
        frames.push(frame);
    }
    return root;
}

function flameTip(frame, root, measure) {
    const isSpread =
        measure === 'mean' && frame.calls === 1 && frame.total_min_s !== frame.total_max_s;
    return [
        frame.name,
        frame.module && ['Module', frame.module],
        frame.calls === 1 && frame.place && ['Called at', frame.place],
        [measure === 'mean' ? 'Time' : 'GPU time', seconds(frame.time), partOfFrame(frame)],
        ['Share', percent(frame.time / root.time)],
        measure === 'mean' && frame.self > 0 && ['Self', seconds(frame.self)],
        isSpread && [`Most, on rank ${frame.total_max_rank}`, seconds(frame.total_max_s)],
    ];
}

// Returns [frame, depth, left, width] for what shows when `focus` takes the whole width.
function flameLayout(focus) {
    const boxes = [];
    for (let frame = focus; frame; frame = frame.parent)
        boxes.unshift([frame, 0, 0, 1]);
    boxes.forEach((box, depth) => box[1] = depth);
    for (let i = boxes.length - 1; i < boxes.length; i++) {
        let [frame, depth, left] = boxes[i];
        for (const child of [...frame.children.values()].sort((a, b) => b.time - a.time)) {
            const width = child.time / focus.time;
            if (width >= THINNEST_FLAME)
                boxes.push([child, depth + 1, left, width]);
            left += width;
        }
    }
    return boxes;
}

// Counts a match inside another once.
function matchingTime(frame, isMatch) {
    return isMatch(frame)
               ? frame.time
               : sum([...frame.children.values()].map(child => matchingTime(child, isMatch)));
}

function flameCard({sampling, tables}) {
    const paths = sampling ? tables.call_paths : tables.costly_paths;
    if (!paths.rows.length)
        return null;
    const rows = pathRows(paths, 'total'), area = el('div.flames');
    const found = withAttributes(el('span.found'), {role: 'status'});
    const search = withAttributes(
        el('input'),
        {type: 'search', placeholder: 'Search', 'aria-label': 'Search the flame graph'});
    const reset = button('button', 'Zoom out', () => zoom(root));
    const isMatch = frame => !!search.value && !!frame.parent &&
                             frame.name.toLowerCase().includes(search.value.toLowerCase());
    let measure, root, focus;

    function flame([frame, depth, left, width]) {
        const element = button(`button.plain.flame.${partOfFrame(frame)}`, frame.name, () => {
            zoom(frame);
            area.querySelector('[aria-current]').focus({preventScroll: true});
        });
        const tip = ({clientX, clientY}) =>
            showTip(flameTip(frame, root, measure), clientX, clientY);
        element.style.top = `${depth * FLAME_ROW_PIXELS}px`;
        element.classList.toggle('match', isMatch(frame));
        if (frame === focus)
            element.setAttribute('aria-current', true);
        element.tabIndex = width >= 0.02 ? 0 : -1;
        element.addEventListener('pointermove', tip);
        element.addEventListener('focus', () => {
            const {x, bottom} = element.getBoundingClientRect();
            if (element.matches(':focus-visible'))
                tip({clientX: x, clientY: bottom});
        });
        element.addEventListener('blur', hideTip);
        return placed(element, {left, width});
    }

    function zoom(frame) {
        const boxes = flameLayout(focus = frame);
        hideTip();
        reset.disabled = focus === root;
        area.style.height = `${(largest(boxes.map(box => box[1])) + 1) * FLAME_ROW_PIXELS}px`;
        fill(area, boxes.map(flame));
        found.textContent =
            search.value ? `${percent(matchingTime(root, isMatch) / root.time)} found` : '';
    }

    function measureBy(index) {
        measure = ['mean', 'gpu_mean_s'][index];
        zoom(root = flameFrames(rows, measure));
    }

    search.addEventListener('input', () => zoom(focus));
    area.addEventListener('pointerleave', hideTip);
    area.addEventListener('keydown', event => event.key === 'Escape' && zoom(root));
    measureBy(0);
    const has = part => rows.some(row => partOfFrame(row) === part);
    const parts = [
        ['compute', 'Compiled'], ['python', 'Python'], ['mpi', 'MPI'], ['copy', 'GPU call'],
        ['gpu', 'On the GPU'], ['file_io', 'File call'], ['blocked', 'Blocking call']
    ];
    const controls = [
        found, search, hasGpuTime(paths) && choice('Which time', ['Time', 'GPU time'], measureBy),
        reset
    ];
    return card('flames', sampling ? 'Flame graph' : 'Flame graph of costly calls', controls,
                legend(parts.filter(([part]) => has(part))), el('div.flame-window', area),
                leftOut(paths, 'paths, those with least time'));
}
