// The region tree: collapsible and searchable, with each row's spread over the ranks.

const KIND_TAGS = {
    gpu_call: 'GPU call',
    gpu_wait: 'GPU wait',
    kernel: 'kernel',
    copy: 'copy',
    memset: 'memset'
};

function indented(element, depth) {
    element.style.marginLeft = `${Math.min(depth, 16) * 14 + Math.max(depth - 16, 0)}px`;
    return element;
}

function partOfKind(kind) {
    return {region: 'compute', mpi: 'mpi', pmix: 'outside', kernel: 'gpu'}[kind] || 'copy';
}

// A column for each bin of ranks, with its time in MPI on top of the rest.
function spreadStrip(tree, node) {
    const {peak, time, mpi} = node.spread, own = partOfKind(node.kind);
    const inset = time.length <= 32 ? 0.06 : 0;
    const shape = (part, from, until) => {
        const column = (_, i) =>
            boxPath(i + inset, 1000 - until(i), 1 - 2 * inset, until(i) - from(i));
        return svg('path', {class: part, d: time.map(column).join('')});
    };
    const whole = i => Math.max(time[i], 0), rest = i => whole(i) - mpi[i];
    const hatch = ([, from, length]) => placed(el('i.missing'), {left: from, width: length});
    const gaps = runsOf(time.map((value, i) => value < 0 && binSize(tree, i) > 0));

    function describe(i) {
        const figure = thousandths => seconds(peak * thousandths / 1000);
        const isSplit = node.kind === 'region' && mpi[i] > 0;
        return [
            capital(binName(tree, i)),
            selectionRow(tree, i),
            binSize(tree, i) > 0 && [node.name, time[i] < 0 ? 'no record' : figure(time[i])],
            isSplit && ['Outside MPI', figure(rest(i)), own],
            isSplit && ['In MPI', figure(mpi[i]), 'mpi'],
        ];
    }

    const picture = svg('svg', {viewBox: `0 0 ${time.length} 1000`, preserveAspectRatio: 'none'},
                        shape(own, () => 0, rest), shape('mpi', rest, whole));
    return probed(el('div.strip', picture, gaps.map(hatch)), `${node.name} over the ranks`,
                  time.length, 1, describe);
}

function nodeName(node, matchLength, toggle) {
    const {name, matchAt} = node, end = matchAt + matchLength;
    const label =
        el('span',
           matchAt < 0
               ? name
               : [name.slice(0, matchAt), el('mark', name.slice(matchAt, end)), name.slice(end)],
           KIND_TAGS[node.kind] && el('span.tag', KIND_TAGS[node.kind]));
    const element = node.children.length
                        ? withAttributes(button('button.plain.node', label, toggle),
                                         {'aria-expanded': node.isOpen})
                        : el('div.node', label);
    element.classList.toggle('call', node.kind !== 'region');
    return indented(element, node.depth);
}

function treeColumns(step, tree, nameCell) {
    const whole = largest(tree.rows.map(row => row.mean));
    const ofRegion = (title, key, hint) =>
        ({title, hint, cell: row => row.kind === 'region' ? seconds(row[key]) : ''});
    const bar = row =>
        stackedBar([[partOfKind(row.kind), row.mean - (row.mpi || 0)], ['mpi', row.mpi]], whole);
    // What only leads to the selected regions has a name alone.
    const ofSelected = column => ({...column, cell: row => row.isAbove ? '' : column.cell(row)});
    const figures = [
        barColumn(step.usesMpi && legend([['compute', 'Compute'], ['mpi', 'MPI']]), bar),
        ...rankColumns().slice(0, step.selected > 1 ? undefined : 1),
        tree.rows.some(row => row.spread) &&
            barColumn('Over the ranks', row => row.spread && spreadStrip(tree, row)),
        ofRegion('Self', 'self', 'Mean time outside the regions in it'),
        step.usesMpi && ofRegion('MPI', 'mpi', 'Mean time in MPI, in it and below it'),
        tree.rows.some(row => 'gpu' in row) &&
            ofRegion('GPU', 'gpu', 'Mean device time of what it launched'),
        figureColumn('Calls', 'calls', count, 'On all ranks together'),
    ];
    return [
        {title: 'Region', kind: 'name', cell: nameCell}, ...figures.filter(Boolean).map(ofSelected)
    ];
}

function treeNotes(tree) {
    const spreads = tree.rows.filter(row => row.spread).length;
    const [width, sampled] = [tree.width, tree.sampled].map(count);
    const column = tree.sampled < tree.width
                       ? `the middle ${sampled} of ${width} ranks; the figures are of all ranks`
                       : ranksOfBin(tree);
    return [
        spreads > 0 && tree.width > 1 && note(`Over the ranks, a column is the mean of ${column}.`),
        spreads > 0 && spreads < tree.rows.filter(row => !row.isAbove).length &&
            note(`Only the ${count(spreads)} rows with most time are drawn over the ranks.`),
        leftOut(tree, 'regions and calls, those with least time, which the search does not find'),
    ];
}

function regionsCard(step, {tree}) {
    if (!tree.rows.some(row => row.kind === 'region') && tree.rows.length === tree.all) {
        const advice = 'A program marks them with jobprof_begin and jobprof_end, NVTX or ROCTx.';
        return card('regions', 'Regions', null, nothing(`No region was recorded. ${advice}`));
    }
    const {root, nodes} = treeNodes(tree.rows), body = el('tbody');
    const found = withAttributes(el('span.found'), {role: 'status'});
    const search = withAttributes(el('input'), {
        type: 'search',
        id: 'search',
        placeholder: 'Search  ( / )',
        'aria-label': 'Search the regions',
    });
    const columns =
        treeColumns(step, tree, node => nodeName(node, search.value.length, () => toggle(node)));

    // A row's other cells are kept, as making them is most of the work.
    function rowOf(node) {
        if (node.row)
            fill(node.row.firstChild, columns[0].cell(node));
        else
            node.row = tableRow(columns, node);
        return node.row;
    }

    function moreRow(node, more) {
        const link = button('button.plain.link.rest', `${count(more)} more`, () => {
            node.showsAll = true;
            draw();
        });
        const cell = el('td', indented(link, node.depth + 1));
        return el('tr', withAttributes(cell, {colspan: columns.length}));
    }

    function rowsBelow(node) {
        const [shown, more] = shownChildren(node);
        return [
            shown.map(child => [rowOf(child), rowsBelow(child)]), more > 0 && moreRow(node, more)
        ];
    }

    function draw() {
        fill(body, rowsBelow(root));
    }

    function toggle(node) {
        node.isOpen = !node.isOpen;
        draw();
        node.row.querySelector('button').focus({preventScroll: true});
    }

    function openAll(isOpen) {
        nodes.forEach(node => node.isOpen = node.showsAll = isOpen);
        root.showsAll = isOpen;
        draw();
    }

    function find() {
        searchTree({root, nodes}, search.value.toLowerCase());
        const matches = nodes.filter(node => node.matchAt >= 0).length;
        found.textContent = search.value ? `${count(matches)} found` : '';
        draw();
    }

    search.addEventListener('input', find);
    find();
    const controls = [
        found,
        search,
        button('button', 'Expand all', () => openAll(true)),
        button('button', 'Collapse all', () => openAll(false)),
    ];
    const headings = columns.map(column => headingCell(column, column.title));
    return card('regions', 'Regions', controls, scrollingTable(headings, body), treeNotes(tree));
}
