// The region tree: collapsible and searchable, with each row's spread over the ranks.

const KIND_TAGS = {
    gpu_call: 'GPU call',
    gpu_wait: 'GPU wait',
    kernel: 'kernel',
    copy: 'copy',
    memset: 'memset'
};

function partOfKind(kind) {
    return {region: 'non-mpi', mpi: 'mpi', pmix: 'outside', kernel: 'gpu'}[kind] || 'copy';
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

function treeColumns(step, tree, nameCell) {
    const whole = largest(tree.rows.map(row => row.time_mean_s));
    const bar = row =>
        stackedBar([[partOfKind(row.kind), row.mean - row.mpi_s], ['mpi', row.mpi_s]], whole);
    // What only leads to the selected regions has a name alone.
    const ofSelected = column => ({...column, cell: row => row.is_above ? '' : column.cell(row)});
    const ofRegions =
        tree.columns.slice(tree.columns.findIndex(({key}) => key === 'self_s'))
            .filter(({key}) =>
                        key === 'mpi_s' ? step.usesMpi : tree.rows.some(row => row[key] != null))
            .map(column => ({...column, cell: row => row.kind === 'region' && column.cell(row)}));
    const figures = [
        barColumn(step.usesMpi && legend([['non-mpi', 'Outside MPI'], ['mpi', 'MPI']]), bar),
        ...OVER_RANKS.slice(0, step.selected > 1 ? undefined : 1).map(key => viewColumn(tree, key)),
        tree.rows.some(row => row.spread) &&
            barColumn('Over the ranks', row => row.spread && spreadStrip(tree, row)),
        ...ofRegions,
        viewColumn(tree, 'calls'),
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
        spreads > 0 && spreads < tree.rows.filter(row => !row.is_above).length &&
            note(`Only the ${count(spreads)} rows with most time are drawn over the ranks.`),
        leftOut(tree, 'regions and calls, those with least time, which the search does not find'),
    ];
}

function regionsCard({tables: {tree}}, step) {
    if (!tree.rows.some(row => row.kind === 'region') && tree.rows.length === tree.all) {
        const advice = 'A program marks them with jobprof_begin and jobprof_end, NVTX or ROCTx.';
        return card('regions', 'Regions', null, nothing(`No region was recorded. ${advice}`));
    }
    const rows = tree.rows.map(row => ({...row, mean: row.time_mean_s, tag: KIND_TAGS[row.kind]}));
    const [controls, table] =
        treeTable(rows, cell => treeColumns(step, tree, cell), 'search', 'Search the regions');
    return card('regions', 'Regions', controls, table, treeNotes(tree));
}
