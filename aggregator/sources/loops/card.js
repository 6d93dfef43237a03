// The loops, and the time of one's iterations from its first to its last.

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

function loopsCard({tables: {loops}}) {
    const columns = loops.columns.map(
        column => column.key === 'trend' ? {...column, cell: row => trendText(row.trend)} : column);
    return viewCard('loops', 'Loops', loops, 'loops',
                    {columns, plot: seriesPlot, pick: 'Which loop'});
}

addPart('cards', {id: 'loops', name: 'Loops', order: 60, draw: loopsCard});
