// What ran on the GPUs, the devices themselves, and the host's calls into their runtime.

function kernelName(row) {
    if (row.short_name === row.name)
        return row.name;
    return el('details.name', el('summary', row.short_name), el('code', row.name));
}

function operationsTable(table, title, what, ...moreColumns) {
    return viewTable(table, what, [
        viewColumn(table, 'short_name', {title, cell: kernelName}),
        barColumn('', row => stackedBar([[partOfKind(row.kind), row.share]], 1)),
        viewColumn(table, 'share', {hint: `Of the time of all ${what}`}), 'time_sum_s', 'calls',
        'mean_s', 'median_s', ...moreColumns
    ]);
}

function devicesTable(devices, idle) {
    const busy = ({busy_share: share, kernel_s: kernels, busy_s: all}) =>
        stackedBar([['gpu', share * kernels / all], ['copy', share * (1 - kernels / all)]], 1);
    const columns = [
        'device', barColumn(legend([['gpu', 'Kernels'], ['copy', 'Copies alone']]), busy),
        'busy_share', 'busy_s', 'kernel_s', 'operations', {title: 'Ranks', cell: row => row.ranks}
    ];
    return [
        viewTable(devices, 'devices, between the most and the least busy', columns, devices.all),
        idle.allotted > 0 &&
            note(`${counted(idle.allotted, 'device')} that Slurm allotted ran nothing.`),
        idle.others > 0 &&
            note(`The ranks could see ${counted(idle.others, 'other device')}, which ran nothing.`),
    ];
}

function gpuCard({tables, idle_gpus: idle}) {
    const {gpu_kernels: kernels, gpu_copies: copies, gpu_calls: calls} = tables;
    return kernels.all + copies.all + calls.all + idle.allotted > 0 &&
           card('gpu', 'GPU', null,
                operationsTable(kernels, 'Kernel', 'kernels', 'shortest_s', 'longest_s'),
                operationsTable(copies, 'Copies', 'copies and memsets', 'bytes', 'bytes_per_s'),
                devicesTable(tables.gpu_busy_devices, idle), callsTable(calls, 'copy'));
}

function gpuFactors(gpu) {
    const of = (name, key, ...rest) => factor(name, [['gpu', gpu[key]]], ...rest);
    const devices = counted(gpu.used_devices + gpu.idle_devices, 'device');
    return [
        of('GPU parallel efficiency', 'parallel', `Time in kernels, on ${devices}`,
           of('Load balance', 'load_balance', 'Mean over longest kernel time'),
           of('Communication', 'communication', 'Busy time that is kernels, not copies'),
           of('Orchestration', 'orchestration', 'Time that the busiest device has work')),
        of('Offload', 'offload', 'The host’s time outside MPI that is also outside GPU calls'),
    ];
}

function busySentence({gpu_efficiency: gpu}) {
    const subject = gpu.used_devices + gpu.idle_devices === 1 ? 'The GPU was' : 'The GPUs were';
    return gpu.busy_share != null && `${subject} ${percent(gpu.busy_share, 0)} busy.`;
}

function topKernels({tables}, step) {
    const rows =
        tables.gpu_kernels.rows.map(row => ({name: row.short_name, mean: row.time_mean_s}));
    return topList(step, 'Top GPU kernels', 'gpu', rows);
}

addPart('cards', {id: 'gpu', name: 'GPU', order: 100, draw: gpuCard});
addPart('efficiencies', {
    order: 20,
    isWide: true,
    draw: ({gpu_efficiency: gpu}) => gpu.used_devices > 0 && gpuFactors(gpu)
});
addPart('tops', {order: 10, draw: topKernels});
addPart('headlines', {order: 10, draw: busySentence});
