// The loops, and the time of one's iterations from its first to its last.

function nameUnderParent({name, parent}) {
    return parent == null ? name : `${parent} › ${name}`;
}

function trendText(trend) {
    return trend > 0 ? `+${percent(trend, 0)}` : percent(trend, 0).replace(/^-0%/, '0%');
}

function seriesPlot({series}) {
    const most = largest(series.map(part => part.mean_s)), ticks = [];
    const column = part =>
        el('div', part.mean_s > 0 && placed(el('i.compute'), {height: part.mean_s / most}));
    const describe = i => {
        const {first_index: first, last_index: last, iterations, mean_s: mean} = series[i];
        return [
            first === last ? `Iteration ${first}` : `Iterations ${first} to ${last}`,
            ['Mean time', seconds(mean)],
            ['On all ranks', count(iterations)],
        ];
    };
    const areSingle = series[0].first_index === series[0].last_index;
    for (let i = 0; i < series.length; i += Math.ceil(series.length / 4))
        ticks.push([(i + (areSingle ? 0.5 : 0)) / series.length, String(series[i].first_index)]);
    const area = probed(el('div.columns.low', series.map(column)), 'The time of an iteration',
                        series.length, 1, describe);
    const times = most > 0 ? timeTicks(most).map(([at, label]) => [1 - at, label]) : [];
    return plot(area, ticks, times, 'Iteration', 'Mean time');
}

function loopsCard({loops}) {
    if (!loops)
        return card('loops', 'Loops', null, nothing('They are known only for all ranks together.'));
    if (!loops.rows.length)
        return loops.all > 0 && card('loops', 'Loops', null, leftOut(loops, 'loops'));
    const columns = [
        textColumn('Loop', 'name', nameUnderParent),
        figureColumn('Iterations', 'iterations', count, 'On all ranks together'),
        figureColumn('Mean', 'mean_s', seconds, 'Of one iteration'),
        figureColumn('Std dev', 'stddev_s', seconds),
        figureColumn('Min', 'shortest_s', seconds),
        figureColumn('Max', 'longest_s', seconds),
        figureColumn('Max at', 'longest_index', String, 'The iteration that took longest'),
        figureColumn('On rank', 'longest_rank', rankNumber),
        figureColumn('Trend', 'trend', trendText, 'From the first quarter to the last'),
    ];
    const chart = el('div'), draw = index => fill(chart, seriesPlot(loops.rows[index]));
    draw(0);
    const picker =
        loops.rows.length > 1 && choice('Which loop', loops.rows.map(nameUnderParent), draw);
    return card('loops', 'Loops', picker, chart, dataTable(columns, loops.rows),
                leftOut(loops, 'loops'));
}
