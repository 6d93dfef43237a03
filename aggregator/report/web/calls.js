// The tables of calls: MPI's and PMIx's, and the host's into a GPU runtime.

const OVER_RANKS = ['time_mean_s', 'time_min_s', 'time_max_s', 'time_max_rank'];

// A bar to the mean over ranks, and a line from the least to the most.
function rangeBar({time_min_s: min, time_mean_s: mean, time_max_s: max}, part, whole) {
    const bar = stackedBar([[part, mean]], whole);
    bar.append(placed(el('i.range'), {left: min / whole, width: (max - min) / whole}));
    return bar;
}

function callsTable(table, part, ...moreColumns) {
    const whole = largest(table.rows.map(row => row.time_max_s));
    const cell = row => [row.name, row.blocking && el('span.tag', 'blocks')];
    return viewTable(table, 'calls', [
        viewColumn(table, 'name', {cell}),
        barColumn('Mean, and min to max', row => rangeBar(row, part, whole)), ...OVER_RANKS,
        'calls', 'mean_s', ...moreColumns
    ]);
}

function callsCard({tables: {mpi, pmix}}) {
    const moved = key =>
        viewColumn(mpi, key, {cell: row => row[key] === 0 ? '–' : bytes(row[key])});
    return mpi.all + pmix.all > 0 &&
           card('calls', 'MPI calls', null,
                callsTable(mpi, 'mpi', moved('bytes_sent'), moved('bytes_received')),
                pmix.all > 0 && el('details', el('summary', 'PMIx calls, which wire the ranks up'),
                                   callsTable(pmix, 'outside')));
}
