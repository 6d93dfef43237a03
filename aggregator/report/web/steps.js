// The ways from one step to another.

// Returns the picker, and its <select>.
function stepPicker(steps, go) {
    const label = step => `Step ${step.id} · ${seconds(step.elapsed)} · ` +
                          `${step.complete ? '' : 'incomplete · '}${step.command.slice(0, 40)}`;
    const select = choice('Step', steps.map(label), go);
    const arrow = (text, name, by) => withAttributes(
        button('button', text, () => go((select.selectedIndex + by + steps.length) % steps.length)),
        {'aria-label': name, title: name});
    return [[arrow('‹', 'Previous step', -1), select, arrow('›', 'Next step', 1)], select];
}

function stepsCard({steps, allSteps}, current, go) {
    const rows = steps.map((step, index) => ({...step, index, parallel: step.efficiency.parallel}));
    const whole = largest(rows.map(row => row.elapsed));
    const link = row => withAttributes(button('button.plain.link', row.id, () => go(row.index)),
                                       {'aria-current': row.index === current});
    const bar = row => stackedBar(splitParts(row.split), whole);
    const jobs = new Set(steps.map(step => step.job)).size; // several may share a folder
    const title = jobs > 1 ? `${count(allSteps)} steps of ${count(jobs)} jobs`
                           : `The job’s ${count(allSteps)} steps`;
    const columns = [
        {title: 'Step', key: 'index', kind: 'id', cell: link},
        jobs > 1 && {title: 'Job', kind: 'id', cell: row => row.job},
        textColumn('Command', 'command',
                   row => [row.command, !row.complete && el('span.tag', 'incomplete')]),
        barColumn('Where the time went', bar),
        figureColumn('Elapsed', 'elapsed', seconds),
        figureColumn('Ranks', 'ranks', count),
        figureColumn('Efficiency', 'parallel', percent, 'Parallel efficiency'),
    ].filter(Boolean);
    const brief = steps.filter(step => !step.details).length;
    return card(
        'steps', title, null, legend(splitLegend(steps.map(step => step.split))),
        dataTable(columns, rows),
        brief > 0 &&
            note(`To keep this page small, it has only an outline of ${counted(brief, 'step')}.`),
        leftOut({rows, all: allSteps}, 'steps, those with least time'));
}

function outlineNotice(step) {
    return el('p.card.notice', 'To keep this page small, it has only an outline of this step. ',
              el('code', `jobprof report --format html --step ${step.id}`), ' gives all of it.');
}
