// A tree as a table whose rows open, close and can be searched.

function indented(element, depth) {
    element.style.marginLeft = `${Math.min(depth, 16) * 14 + Math.max(depth - 16, 0)}px`;
    return element;
}

function nodeName(node, matchLength, toggle) {
    const {name, matchAt} = node, end = matchAt + matchLength;
    const label =
        el('span',
           matchAt < 0
               ? name
               : [name.slice(0, matchAt), el('mark', name.slice(matchAt, end)), name.slice(end)],
           node.tag ? el('span.tag', node.tag) : null);
    const element = node.children.length
                        ? withAttributes(button('button.plain.node', label, toggle),
                                         {'aria-expanded': node.isOpen})
                        : el('div.node', label);
    element.classList.toggle('call', node.kind !== 'region' && !('isSampled' in node));
    return indented(element, node.depth);
}

// `columnsWith` gets the function that makes a row's name. Returns the controls and the table.
function treeTable(rows, columnsWith, searchId, searchLabel) {
    const {root, nodes} = treeNodes(rows), body = el('tbody');
    const found = withAttributes(el('span.found'), {role: 'status'});
    const search = withAttributes(el('input'), {
        type: 'search',
        id: searchId,
        placeholder: searchId === 'search' ? 'Search  ( / )' : 'Search',
        'aria-label': searchLabel,
    });
    const columns = columnsWith(node => nodeName(node, search.value.length, () => toggle(node)));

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
    return [controls, scrollingTable(headings, body)];
}
