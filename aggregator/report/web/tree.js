// Which rows of a tree show, as it is opened, closed and searched.

const OPEN_ROWS = 28;      // about how many show at first
const FIRST_CHILDREN = 16; // of one node, until the rest are asked for

// Returns the rows as nodes under a root that is not shown. They come depth first, so a parent is
// always before its children.
function treeNodes(rows) {
    const root = {depth: -1, children: []}, nodes = [];
    for (const row of rows) {
        const parent = nodes[row.parent] || root;
        const node = {...row, parent, depth: parent.depth + 1, children: []};
        nodes.push(node);
        parent.children.push(node);
    }
    return {root, nodes};
}

// Opens the way to the selected regions, and then those with most time, while there is room.
function openHottest({root, nodes}) {
    const rowsOf = node => Math.min(node.children.length, FIRST_CHILDREN);
    const regions =
        nodes.filter(node => node.children.length && (node.isSampled ?? node.kind === 'region'));
    let shown = rowsOf(root);
    const [above, selected] =
        [true, false].map(is => regions.filter(node => !!node.is_above === is));
    for (const node of above) {
        node.isOpen = true;
        shown += rowsOf(node);
    }
    for (const node of selected.sort((a, b) => b.mean - a.mean)) {
        node.isOpen = node.parent.isOpen && shown + rowsOf(node) <= OPEN_ROWS;
        shown += node.isOpen ? rowsOf(node) : 0;
    }
}

// Keeps the matches with what is above and below them, and opens the way to each.
function searchTree({root, nodes}, text) {
    Object.assign(root, {isOpen: true, showsAll: false});
    for (const node of nodes) {
        node.matchAt = text ? node.name.toLowerCase().indexOf(text) : -1;
        node.isUnderMatch = node.matchAt >= 0 || node.parent.isUnderMatch;
        node.isKept = !text || node.isUnderMatch;
        node.isOpen = node.showsAll = node.leadsToMatch = false;
    }
    for (const node of [...nodes].reverse())
        if (node.matchAt >= 0 || node.leadsToMatch)
            node.parent.isKept = node.parent.isOpen = node.parent.leadsToMatch = true;
    if (!text)
        openHottest({root, nodes});
}

// Returns the children to show, and how many more there are. Those that are no match wait behind
// any that is.
function shownChildren(node) {
    const kept = node.isOpen ? node.children.filter(child => child.isKept) : [];
    const wanted = kept.filter(child => child.matchAt >= 0 || child.leadsToMatch);
    const shown = node.showsAll ? kept : (wanted.length ? wanted : kept).slice(0, FIRST_CHILDREN);
    return [shown, kept.length - shown.length];
}
