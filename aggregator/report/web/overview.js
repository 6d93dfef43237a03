// The top of a step's page: what ran, where its time went, and what to do about it.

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

function hostSentence(parts, total) {
    const measured = parts.filter(([part]) => part !== 'unexplained');
    if (!measured.length)
        return 'How the time was split was not measured.';
    const told = parts.filter(([, value], i) => i < 3 && value >= 0.01 * total);
    const phrase = ([, value, name]) => `${percent(value / total, 0)} ${name}`;
    return `The time was ${told.map(phrase).join(', ')}.`;
}

function livesNote({split, lives}) {
    return lives && note('The shares are of the time while the ranks ran, which was ',
                         `${percent(splitTotal(split) / lives[1])} of the step: `,
                         `from ${seconds(lives[0])} to ${seconds(lives[1])} each.`);
}

// The three with most time, against the elapsed time.
function topList(step, title, part, rows) {
    // A region's self time includes its own MPI calls.
    const parts = ({mean, outside}) =>
        outside == null ? [[part, mean]] : [['non-mpi', outside], ['mpi', mean - outside]];
    const line = row => el('li', withAttributes(el('span', row.name), {title: row.name}),
                           stackedBar(parts(row), step.elapsed), el('b', seconds(row.mean)));
    return rows.length > 0 && el('div', el('h3', title), el('ol', rows.slice(0, 3).map(line)));
}

function timeCard(step, details) {
    const total = splitTotal(step.split);
    const parts = splitParts(step.split).filter(([, value]) => value >= 0.001 * total);
    const told = largestFirst(parts);
    const explained = ([part, value, name, meaning]) =>
        el('div', el('span', swatch(part), capital(name)),
           el('p', el('b', percent(value / total)), ` ${seconds(value)}`), note(meaning));
    const tops = details && [
        topList(step, 'Top regions, by self time', 'non-mpi', details.topRegions),
        topList(step, 'Top MPI calls', 'mpi',
                details.tables.mpi.rows.filter(row => !row.starts_or_ends)
                    .map(row => ({name: row.name, mean: row.time_mean_s}))),
        ...drawParts('tops', details, step),
    ].filter(Boolean);
    return card('time',
                [hostSentence(told, total), ...drawParts('headlines', details, step)].join(' '),
                null, stackedBar(parts.length ? parts : [['missing', 1]], total || 1),
                el('div.parts', told.map(explained)), livesNote(step),
                tops?.length > 0 && el('div.tops', tops));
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
