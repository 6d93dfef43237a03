// The tooltip, and the pointer and arrow keys that move it over a chart.

// A tip is a title and its rows: [label, figure, part], where a part has a colour. Rows that are
// false are skipped.
function showTip([title, ...rows], x, y) {
    const tip = document.getElementById('tooltip');
    const line = ([label, figure, part]) =>
        el('div.line', el('span', part && swatch(part), label), el('b', figure));
    fill(tip, el('strong', title), rows.filter(Boolean).map(line));
    tip.hidden = false;
    const gap = 14, {clientWidth, clientHeight} = document.documentElement;
    const beside = (at, size, room) =>
        Math.max(at + gap + size < room ? at + gap : at - gap - size, 4);
    tip.style.left = `${beside(x, tip.offsetWidth, clientWidth)}px`;
    tip.style.top = `${beside(y, tip.offsetHeight, clientHeight)}px`;
}

function hideTip() {
    document.getElementById('tooltip').hidden = true;
}

// Makes `area` a grid whose cells have the tips that `describe(column, row)` gives.
function probed(area, name, columns, rows, describe) {
    const cursor = el('div.cursor');
    const within = (at, length) => Math.min(Math.max(Math.floor(at), 0), length - 1);
    let column = 0, row = 0;

    function visit(toColumn, toRow, pointer) {
        column = within(toColumn, columns);
        row = within(toRow, rows);
        area.append(placed(
            cursor,
            {left: column / columns, top: row / rows, width: 1 / columns, height: 1 / rows}));
        const box = cursor.getBoundingClientRect();
        showTip(describe(column, row), pointer ? pointer.clientX : box.left + box.width / 2,
                pointer ? pointer.clientY : box.top + box.height / 2);
    }

    function point(event) {
        const box = area.getBoundingClientRect();
        visit((event.clientX - box.left) / box.width * columns,
              (event.clientY - box.top) / box.height * rows, event);
    }

    function leave() {
        cursor.remove();
        hideTip();
    }

    function press(event) {
        const moves = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
        const move = moves[event.key], stride = event.shiftKey ? 10 : 1;
        if (event.key === 'Escape')
            leave();
        if (!move || event.altKey)
            return;
        event.preventDefault();
        visit(column + move[0] * stride, row + move[1] * stride);
    }

    area.addEventListener('pointermove', point);
    area.addEventListener('pointerdown', point);
    area.addEventListener('pointerleave', event => event.pointerType === 'touch' || leave());
    area.addEventListener('focus', () => visit(column, row));
    area.addEventListener('blur', leave);
    area.addEventListener('keydown', press);
    area.classList.add('probed');
    return withAttributes(area, {
        tabindex: 0,
        role: 'application',
        'aria-label': `${name}; the arrow keys read its figures`,
    });
}
