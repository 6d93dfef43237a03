// The efficiency trees: each figure is the product of those below it.

// The first of `parts` is the efficiency, and any others are what it loses time to. The POP model
// calls 80% acceptable.
function factor(name, parts, meaning, ...factors) {
    const share = parts[0][1];
    const word = share != null && share < 0.8 && el('em', share < 0.6 ? 'very low' : 'low');
    const line = el('div.line', el('span', name), word, el('b', percent(share)));
    const bar = stackedBar(share == null ? [['missing', 1]] : parts, 1);
    return el('li', el('div.factor', line, bar, note(meaning)),
              factors.length > 0 && el('ul', factors));
}

function slowestRank(step, facts) {
    if (facts?.slowestRank == null || step.selected === 1)
        return 'Mean over longest time outside MPI';
    return `Rank ${facts.slowestRank} on ${facts.slowestNode} is outside MPI for ` +
           `${seconds(facts.slowestOutside)}; the mean is ${seconds(facts.meanOutside)}`;
}

function communicationFactors({serialisation, transfer}) {
    return serialisation == null ? [] : [
        factor('Serialisation', [['non-mpi', serialisation], ['waiting', 1 - serialisation]],
               'Time that the slowest rank would be outside MPI on an ideal network'),
        factor('Transfer', [['non-mpi', transfer], ['mpi', 1 - transfer]],
               'The time on an ideal network, over the real time'),
    ];
}

function popFactors(efficiency, meaning, slowest) {
    const {parallel, balance, communication} = efficiency;
    const [imbalance, mpi] = [communication - parallel, 1 - communication];
    return factor(
        'Parallel efficiency', [['non-mpi', parallel], ['imbalance', imbalance], ['mpi', mpi]],
        parallel == null ? 'It needs MPI calls, and none was recorded' : meaning,
        factor('Load balance', [['non-mpi', balance], ['imbalance', 1 - balance]], slowest),
        factor('Communication', [['non-mpi', communication], ['mpi', mpi]],
               'Time that the slowest rank is outside MPI', ...communicationFactors(efficiency)));
}

function hostFactors(step, facts) {
    return popFactors(step.efficiency, 'Time outside MPI, from MPI_Init to MPI_Finalize',
                      slowestRank(step, facts));
}

function insideCard(step, {inside}) {
    if (inside?.slowestOutside == null)
        return null;
    const meaning = `Time outside MPI, of ${seconds(inside.longest)} on the rank with most`;
    const factors = popFactors(inside, meaning, slowestRank(step, inside));
    return card('inside', `Efficiency inside ${inside.regions}`, null,
                el('div.trees', el('ul', factors)));
}

// A lone rank that made no MPI call has no parallel efficiency.
function efficiencyCard(step, details) {
    const isSerial = step.ranks === 1 && !step.usesMpi && step.efficiency.balance != null;
    const trees = [
        !isSerial && hostFactors(step, details?.facts), ...drawParts('efficiencies', details, step)
    ].filter(Boolean);
    return trees.length > 0 && card('efficiency', 'Efficiency', null,
                                    el('div.trees', trees.map(tree => el('ul', tree))));
}
