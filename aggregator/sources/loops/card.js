// The loops, and the time of one's iterations from its first to its last.

function trendText(trend) {
    return trend > 0 ? `+${percent(trend, 0)}` : percent(trend, 0).replace(/^-0%/, '0%');
}

function seriesPlot({series}) {
    const describe = i => {
        const {first_index: first, last_index: last, iterations, mean_s: mean} = series[i];
        return [
            first === last ? `Iteration ${first}` : `Iterations ${first} to ${last}`,
            ['Mean time', seconds(mean)],
            ['On all ranks', count(iterations)],
        ];
    };
    const areSingle = series[0].first_index === series[0].last_index, ticks = [];
    for (let i = 0; i < series.length; i += Math.ceil(series.length / 4))
        ticks.push([(i + (areSingle ? 0.5 : 0)) / series.length, String(series[i].first_index)]);
    return timesPlot(series.map(part => part.mean_s), 'The time of an iteration', describe, ticks,
                     'Iteration', 'Mean time');
}

function loopsCard({tables: {loops}}) {
    const columns = loops.columns.map(
        column => column.key === 'trend' ? {...column, cell: row => trendText(row.trend)} : column);
    return viewCard('loops', 'Loops', loops, 'loops',
                    {columns, plot: seriesPlot, pick: 'Which loop'});
}

addPart('cards', {id: 'loops', name: 'Loops', order: 60, draw: loopsCard});
