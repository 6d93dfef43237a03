// OpenMP's parallel regions, and how long each thread is busy in one of them.

function busyPlot({busy}) {
    const most = largest(busy), ticks = [];
    const column = time => el('div', time > 0 && placed(el('i.compute'), {height: time / most}));
    for (let i = 0; i < busy.length; i += Math.ceil(busy.length / 8))
        ticks.push([(i + 0.5) / busy.length, String(i)]);
    const area = probed(el('div.columns.low', busy.map(column)), 'The busy time of each thread',
                        busy.length, 1, i => [`Thread ${i}`, ['Busy', seconds(busy[i])]]);
    const times = most > 0 ? timeTicks(most).map(([at, label]) => [1 - at, label]) : [];
    return plot(area, ticks, times, 'Thread', 'Busy time');
}

function threadsCard({teams}) {
    const title = 'OpenMP threads';
    if (!teams)
        return card('threads', title, null, nothing('They are known only for all ranks together.'));
    if (!teams.rows.length)
        return teams.all > 0 && card('threads', title, null, leftOut(teams, 'parallel regions'));
    const columns = [
        textColumn('Parallel region', 'name', nameUnderParent),
        figureColumn('Threads', 'threads', count),
        figureColumn('Min', 'min_busy_s', seconds, 'A thread’s busy time, as a mean over ranks'),
        figureColumn('Mean', 'mean_busy_s', seconds),
        figureColumn('Max', 'max_busy_s', seconds),
        figureColumn('Max thread', 'max_thread', String),
        figureColumn('Balance', 'load_balance', share => percent(share), 'Mean over max'),
    ];
    const chart = el('div'), draw = index => fill(chart, busyPlot(teams.rows[index]));
    draw(0);
    const picker =
        teams.rows.length > 1 && choice('Which region', teams.rows.map(nameUnderParent), draw);
    return card('threads', title, picker, chart, dataTable(columns, teams.rows),
                leftOut(teams, 'parallel regions'));
}
