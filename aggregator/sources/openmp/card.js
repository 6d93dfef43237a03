// OpenMP's parallel regions, and how long each thread is busy in one of them.

function busyPlot({busy}) {
    const describe = i => [`Thread ${i}`, ['Busy', seconds(busy[i])]], ticks = [];
    for (let i = 0; i < busy.length; i += Math.ceil(busy.length / 8))
        ticks.push([(i + 0.5) / busy.length, String(i)]);
    return timesPlot(busy, 'The busy time of each thread', describe, ticks, 'Thread', 'Busy time');
}

function threadsCard({tables}) {
    return viewCard('threads', 'OpenMP threads', tables.openmp_regions, 'parallel regions',
                    {plot: busyPlot, pick: 'Which region'});
}

function openmpFactors(openmp) {
    const of = (name, key, ...rest) => factor(name, [['non-mpi', openmp[key]]], ...rest);
    return [
        of('OpenMP parallel efficiency', 'parallel', 'The threads’ useful time, outside MPI',
           of('Serial part', 'serial', 'Time that is not idle outside parallel regions'),
           of('Load balance', 'load_balance', 'Time that is not a wait for a busier thread'),
           of('Scheduling', 'scheduling', 'Time that is not forks and barriers')),
        openmp.mpi != null && of('Hybrid parallel efficiency', 'hybrid', 'MPI’s times OpenMP’s'),
    ];
}

addPart('cards', {id: 'threads', name: 'Threads', order: 70, draw: threadsCard});
addPart('efficiencies', {order: 10, draw: ({openmp}) => openmp && openmpFactors(openmp)});
