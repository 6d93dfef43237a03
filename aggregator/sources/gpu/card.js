// What ran on the GPUs, the devices themselves, and the host's calls into their runtime.

function kernelName(row) {
    if (row.name === row.fullName)
        return row.name;
    return el('details.name', el('summary', row.name), el('code', row.fullName));
}

function operationsTable(table, title, what, ...moreColumns) {
    const columns = [
        textColumn(title, 'name', kernelName),
        barColumn('', row => stackedBar([[partOfKind(row.kind), row.share]], 1)),
        figureColumn('Share', 'share', percent, `Of the time of all ${what}`),
        figureColumn('Total', 'total', seconds, 'On all devices together'),
        figureColumn('Calls', 'calls', count),
        figureColumn('Mean', 'each', seconds, 'Of one'),
        figureColumn('Median', 'median', seconds, 'Of one, to within an eighth'),
        ...moreColumns,
    ];
    return table.all > 0 && [dataTable(columns, table.rows), leftOut(table, what)];
}

function devicesTable(devices, gpu) {
    const busy = row => stackedBar(
        [
            ['gpu', row.share * row.kernel / row.busy],
            ['copy', row.share * (1 - row.kernel / row.busy)]
        ],
        1);
    const columns = [
        textColumn('Device', 'node',
                   row => `${row.node}: ${row.backend} ${row.number}, ${row.model}`),
        barColumn(legend([['gpu', 'Kernels'], ['copy', 'Copies alone']]), busy),
        figureColumn('Busy', 'share', percent, 'Of the time from MPI_Init to MPI_Finalize'),
        figureColumn('Busy time', 'busy', seconds),
        figureColumn('Kernel time', 'kernel', seconds),
        figureColumn('Operations', 'operations', count),
        {title: 'Ranks', cell: row => row.ranks},
    ];
    return [
        devices.all > 0 && dataTable(columns, devices.rows, devices.rows.length),
        leftOut(devices, 'devices, between the most and the least busy'),
        gpu.idleAllotted > 0 &&
            note(`${counted(gpu.idleAllotted, 'device')} that Slurm allotted ran nothing.`),
        gpu.idleOthers > 0 && note(`The ranks could see ${
                                  counted(gpu.idleOthers, 'other device')}, which ran nothing.`),
    ];
}

function gpuCard({kernels, copies, gpuCalls, devices, gpu}) {
    return kernels.all + copies.all + gpuCalls.all + gpu.idleAllotted > 0 &&
           card('gpu', 'GPU', null,
                operationsTable(kernels, 'Kernel', 'kernels',
                                figureColumn('Min', 'shortest', seconds),
                                figureColumn('Max', 'longest', seconds)),
                operationsTable(copies, 'Copies', 'copies and memsets',
                                figureColumn('Bytes', 'bytes', bytes),
                                figureColumn('Bandwidth', 'rate', bandwidth)),
                devicesTable(devices, gpu),
                gpuCalls.all > 0 && callsTable(gpuCalls, 'copy', 'calls'));
}
