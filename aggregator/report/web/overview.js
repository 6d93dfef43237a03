// The top of a step's page: what ran, where its time went, and what to do about it.

function outsideName(step) {
    return step.hasPauses ? 'Start-up, pauses and exit' : 'Start-up and exit';
}

function stepParts(step) {
    const {compute, imbalance, mpi, outside} = step.split;
    const parts = step.usesMpi ? [
        ['compute', compute, 'Computing', 'outside MPI, as a mean over ranks'],
        ['imbalance', imbalance, 'Load imbalance', 'waiting for the slowest rank'],
        ['mpi', mpi, 'Communication', 'in MPI, even on the slowest rank'],
        ['outside', outside, outsideName(step), 'in and around MPI_Init and Finalize'],
    ] : [
        ['compute', compute, 'Running', 'as a mean over ranks'],
        ['imbalance', imbalance, 'Load imbalance', 'ended before the slowest rank'],
        ['outside', outside, 'Paused or not measured', ''],
    ];
    return parts.filter(([, value], i) => value > 0 || (value === 0 && i === 0));
}

function titleBlock(step, details) {
    const facts = details?.facts;
    const place = [`Job ${step.job}`, `step ${step.id}`, facts?.user, facts && startTime(facts)];
    const figure = (value, label) => el('div', el('b', value), el('span', label));
    return el('div.title',
              el('div.what', el('p', place.filter(Boolean).join(' · ')), el('h1', step.command)),
              el('div.figures', figure(seconds(step.elapsed), 'elapsed'),
                 figure(count(step.selected), step.selected === 1 ? 'rank' : 'ranks'),
                 figure(count(step.nodes), step.nodes === 1 ? 'node' : 'nodes'),
                 facts?.memory != null && figure(bytes(facts.memory), 'peak on a rank')));
}

function hostSentence(step, parts) {
    if (!parts.length)
        return 'How the time was split was not measured.';
    if (!step.usesMpi)
        return `It ran for ${seconds(step.elapsed)}, and no MPI call was seen.`;
    const share = value => percent(value / step.elapsed, 0);
    const [, loss, name] = parts.slice(1).sort((a, b) => b[1] - a[1])[0] || [];
    const lost = loss >= 0.005 * step.elapsed;
    return `${share(step.split.compute)} of the time went to computing` +
           (lost ? `, and ${share(loss)} to ${name.toLowerCase()}.` : '.');
}

// The three with most time, against the elapsed time.
function topList(step, title, part, rows) {
    // A region's self time includes its own MPI calls.
    const parts = ({mean, compute}) =>
        compute == null ? [[part, mean]] : [['compute', compute], ['mpi', mean - compute]];
    const line = row => el('li', withAttributes(el('span', row.name), {title: row.name}),
                           stackedBar(parts(row), step.elapsed), el('b', seconds(row.mean)));
    return rows.length > 0 && el('div', el('h3', title), el('ol', rows.slice(0, 3).map(line)));
}

function timeCard(step, details) {
    const parts = stepParts(step);
    const explained = ([part, value, name, meaning]) =>
        el('div', el('span', swatch(part), name),
           el('p', el('b', percent(value / step.elapsed)), ` ${seconds(value)}`), note(meaning));
    const tops = details && [
        topList(step, 'Top regions, by self time', 'unmeasured', details.topRegions),
        topList(step, 'Top MPI calls', 'mpi',
                details.tables.mpi.rows.filter(row => !row.starts_or_ends)
                    .map(row => ({name: row.name, mean: row.time_mean_s}))),
        ...drawParts('tops', details, step),
    ].filter(Boolean);
    return card(
        'time', [hostSentence(step, parts), ...drawParts('headlines', details, step)].join(' '),
        null, stackedBar(parts.length ? parts : [['missing', 1]], parts.length ? step.elapsed : 1),
        el('div.parts', parts.map(explained)), tops?.length > 0 && el('div.tops', tops));
}

function findingsCard({tables: {findings: {rows: findings}}, verdict}) {
    const item = ({title, evidence, next_step: next, stake_s: stake, is_risk: isRisk}) =>
        el('li',
           el('div.head', el('h3', title),
              stake > 0 && el('span.stake', `${seconds(stake)} at ${isRisk ? 'risk' : 'stake'}`)),
           el('p', evidence), el('p.next', el('b', 'Next: '), next));
    return card('findings', 'Findings', null,
                findings.length ? el('ol', findings.map(item)) : el('p.verdict', verdict));
}
