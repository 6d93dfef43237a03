// The step's facts and settings, and what its profile lacks.

function startTime({start}) {
    return start != null &&
           `${new Date(start * 1000).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

function endingText({how, ranks, node, inside, since}) {
    return [
        el('b', capital(how)), `: ${ranks}`, node ? ` (${node})` : '',
        inside.length > 0 && [' in ', el('code', inside.join(' › ')), ` for ${seconds(since)}`]
    ];
}

// It comes before any figure that it puts in doubt.
function gapsCard(step, details) {
    const {endings, warnings} = details || {};
    const missing = step.selected - step.present;
    const items =
        details ? [...endings.rows.map(endingText), ...warnings.rows.map(text => [text])] : [];
    if (step.complete && !items.length)
        return null;
    const list = part => el('ul', part.map(item => el('li', item)));
    const first = 4, rest = items.slice(first);
    const section =
        card('gaps', step.complete ? 'Warnings' : 'This step is incomplete', null,
             missing > 0 &&
                 el('p', `${count(missing)} of ${counted(step.selected, 'rank')} left no record. `,
                    'The charts hatch their rows.'),
             details?.hang &&
                 el('p', el('b', details.hang[0] ? 'Stuck: ' : 'Waiting: '), details.hang[1]),
             list(items.slice(0, first)),
             rest.length > 0 && el('details', el('summary', `${rest.length} more`), list(rest)),
             details && [leftOut(endings, 'ways of ending'), leftOut(warnings, 'warnings')]);
    section.classList.add('notice');
    return section;
}

function pairList(pairs) {
    const shown = pairs.filter(([, value]) => value != null && value !== false && value !== '');
    return el('dl', shown.map(([name, value]) => [el('dt', name), el('dd', value)]));
}

// The cores of some of a step's ranks are not known.
function sizeText({ranks, selected, nodes}, {cores}) {
    const all = `${counted(ranks, 'rank')}, ${counted(nodes, 'node')}`;
    return selected < ranks ? `${count(selected)} of ${all}` : `${all}, ${counted(cores, 'core')}`;
}

function runFacts(step, facts) {
    return pairList([
        ['Command', el('code', facts.command)],
        ['Job', facts.name ? `${step.job} (${facts.name})` : step.job],
        ['User', facts.user],
        ['Account', facts.account],
        ['Started', startTime(facts)],
        ['Size', sizeText(step, facts)],
        ['MPI library', facts.library],
        ['Recorded', facts.features.split(',').join(', ') || 'resources only'],
    ]);
}

function costFacts(step, facts, hasGaps) {
    const pmix = facts.initPmix == null ? '' : `, with ${seconds(facts.initPmix)} in PMIx`;
    return pairList([
        ['Elapsed', seconds(step.elapsed)],
        ['MPI_Init', facts.init != null && seconds(facts.init) + pmix],
        ['Init to Finalize', step.usesMpi && seconds(facts.window)],
        ['Paused', facts.paused > 0 && seconds(facts.paused)],
        ['CPU time', seconds(facts.cpu)],
        [
            'Peak memory', facts.memory == null
                               ? NOT_MEASURED
                               : `${bytes(facts.memory)}, on rank ${facts.memoryRank}`
        ],
        ['Read', bytes(facts.read)],
        ['Written', bytes(facts.written)],
        ['Gaps', hasGaps ? withAttributes(el('a', 'listed at the top'), {href: '#gaps'}) : 'none'],
    ]);
}

function factsCard({facts, tables: {metadata, settings}, endings, warnings}, step) {
    const hasGaps = !step.complete || endings.all + warnings.all > 0;
    const pairs = metadata.rows.map(({key, value}) => [key, el('span', value)]);
    return card('facts', 'The job', null,
                el('div.lists', runFacts(step, facts), costFacts(step, facts, hasGaps)),
                metadata.all > 0 &&
                    [el('h3', 'Metadata'), pairList(pairs), leftOut(metadata, 'keys')],
                el('details', el('summary', 'Settings'),
                   viewTable(settings, 'settings', settings.columns, settings.rows.length)));
}
