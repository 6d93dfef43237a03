// What the ranks used over time: a small chart for each resource.

function levelFormat(unit) {
    const plain = value => value == null ? NOT_MEASURED : `${Number(value.toPrecision(3))} ${unit}`;
    const formats = {
        'B': bytes,
        'B/s': bandwidth,
        '1/s': value =>
            value < 1000 ? plain(value).replace(' 1/', '/') : `${count(Math.round(value))}/s`,
        'Hz': value => scaled(value, unitsOf(['Hz', 'kHz', 'MHz', 'GHz'], 1000)),
    };
    return formats[unit] || plain;
}

function resourcePlot({title, unit, min, mean, max, max_rank: maxRank}, binWidth) {
    const format = levelFormat(unit), bins = mean.length, top = 1.1 * largest(max) || 1;
    const height = value => 100 - 100 * value / top;
    const band = (low, high, least) =>
        low.map((value, i) => value == null ? ''
                                            : boxPath(i, height(high[i]) - least / 2, 1,
                                                      height(value) - height(high[i]) + least))
            .join('');
    const drawing = svg('svg', {viewBox: `0 0 ${bins} 100`, preserveAspectRatio: 'none'},
                        svg('path', {class: 'outside', d: band(min, max, 0)}),
                        svg('path', {class: 'compute', d: band(mean, mean, 2.5)}));
    const describe =
        i => [`${seconds(i * binWidth)} to ${seconds((i + 1) * binWidth)}`,
              ['Mean', format(mean[i])],
              ['Least', format(min[i])],
              [maxRank[i] == null ? 'Most' : `Most, on rank ${maxRank[i]}`, format(max[i])],
    ];
    const area = probed(el('div.resource', drawing), title, bins, 1, describe);
    const levels = [0, 0.5, 1].map(
        share => [height(share * top / 1.1) / 100, share ? format(share * top / 1.1) : '0']);
    return el('div', el('h3', title), plot(area, timeTicks(bins * binWidth), levels, '', ''));
}

function seriesCard({series}) {
    if (!series)
        return null;
    const metrics = Object.values(series.metrics).filter(({max}) => largest(max) > 0);
    return card('resources', 'Resources over time',
                legend([['compute', 'Mean'], ['outside', 'Range over ranks']]),
                el('div.resources', metrics.map(metric => resourcePlot(metric, series.bin_s))));
}

addPart('cards', {id: 'resources', name: 'Resources', order: 110, draw: seriesCard});
