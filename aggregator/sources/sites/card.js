// Where in the source MPI, file and blocking calls are made.

function sitesCard({site_advice, tables: {call_sites: table}}) {
    if (!table.all)
        return null;
    const parts = {mpi: 'mpi', file: 'file_call', blocking: 'blocking_call'};
    const widest = largest(table.rows.map(row => row.share)) || 1;
    const isSpread = table.rows.some(row => row.time_min_s !== row.time_max_s);
    const hasMpi = table.rows.some(row => row.kind === 'mpi');
    const hasWaits = table.rows.some(row => row.wait_mean_s > 0);
    const columns = [
        viewColumn(table, 'call', {kind: 'place'}), viewColumn(table, 'function', {kind: 'name'}),
        viewColumn(table, 'place', {kind: 'place'}),
        barColumn('',
                  row => stackedBar([[partOfFrame({kind: parts[row.kind]}), row.share]], widest)),
        'share', 'time_mean_s', ...(isSpread ? ['time_min_s', 'time_max_s', 'time_max_rank'] : []),
        ...(hasWaits ? [viewColumn(table, 'wait_mean_s', {title: 'Waiting'})] : []),
        ...(hasMpi ? ['mpi_share', 'calls', 'per_call_s', 'bytes_sent'] : [])
    ];
    return card('sites', 'Call sites', null, viewTable(table, 'call sites', columns),
                site_advice && note(site_advice));
}

addPart('cards', {id: 'sites', name: 'Call sites', order: 38, draw: sitesCard});
