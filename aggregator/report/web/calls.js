// The tables of calls: MPI's and PMIx's, and the host's into a GPU runtime.

// A bar to the mean over ranks, and a line from the least to the most.
function rangeBar(row, part, whole) {
    const bar = stackedBar([[part, row.mean]], whole);
    bar.append(placed(el('i.range'), {left: row.min / whole, width: (row.max - row.min) / whole}));
    return bar;
}

function callsTable(table, part, what, ...moreColumns) {
    const whole = largest(table.rows.map(row => row.max));
    const name = row => [row.name, row.kind === 'gpu_wait' && el('span.tag', 'blocks')];
    const columns = [
        textColumn('Call', 'name', name),
        barColumn('Mean, and min to max', row => rangeBar(row, part, whole)),
        ...rankColumns(),
        figureColumn('Calls', 'calls', count, 'On all ranks together'),
        figureColumn('Each', 'each', seconds, 'The mean time of one call'),
        ...moreColumns,
    ];
    return [dataTable(columns, table.rows), leftOut(table, what)];
}

function callsCard({mpi, pmix}) {
    const moved = value => value === 0 ? '–' : bytes(value);
    return mpi.all + pmix.all > 0 &&
           card('calls', 'MPI calls', null,
                mpi.all > 0 && callsTable(mpi, 'mpi', 'calls', figureColumn('Sent', 'sent', moved),
                                          figureColumn('Received', 'received', moved)),
                pmix.all > 0 && el('details', el('summary', 'PMIx calls, which wire the ranks up'),
                                   callsTable(pmix, 'outside', 'calls')));
}
