// The ranks, one above another: each one's time split.

function binTitle(ranks, index) {
    const [first, last] = ranks.bins[index].nodes || [];
    const nodes = first === last ? first : `${first} … ${last}`;
    return capital(binName(ranks, index)) + (nodes ? ` on ${nodes}` : '');
}

function absentRows(ranks, index) {
    const missing = binSize(ranks, index) - ranks.bins[index].present;
    return [
        selectionRow(ranks, index), missing > 0 && ['Missing', counted(missing, 'rank'), 'missing']
    ];
}

function rankPlot(area, ranks, span, xName) {
    const rows = ranks.bins.length;
    area.style.height = `${Math.min(Math.max(rows * 26, 52), rows > 64 ? 392 : 320)}px`;
    return plot(area, timeTicks(span), rankTicks(ranks, rows > 16 ? 8 : 16), xName, 'Rank');
}

// One shape for each part, so that thin rows leave no seams between them.
function splitShapes(bins, span) {
    const inset = bins.length <= 64 ? 0.08 : 0, paths = new Map(BAR_ORDER.map(part => [part, '']));
    bins.forEach(({split}, row) => {
        let from = 0;
        for (const [part, value] of splitParts(split)) {
            paths.set(part, paths.get(part) +
                                boxPath(from / span, row + inset, value / span, 1 - 2 * inset));
            from += value;
        }
    });
    const shapes =
        [...paths].filter(([, d]) => d).map(([part, d]) => svg('path', {class: part, d}));
    return svg('svg', {viewBox: `0 0 1 ${bins.length}`, preserveAspectRatio: 'none'}, ...shapes);
}

function splitChart(ranks) {
    const {width, bins} = ranks;
    const span = largest(bins.flatMap(bin => [splitTotal(bin.split), bin.slowest])) || 1;
    const outside = ({split}) =>
        sum(splitParts(split).map(([part, value]) => part === 'communication' ? 0 : value));
    const known = bins.map((bin, i) => bin.present / binSize(ranks, i));
    const standsOut = bin => bin.slowest - outside(bin) > 0.03 * span;
    const slowestMark = (bin, i) =>
        standsOut(bin) &&
        placed(el('i.gap.slowest'),
               {left: bin.slowest / span, top: i / bins.length, height: 1 / bins.length});
    const describe =
        (_,
         i) => [binTitle(ranks, i),
                ...splitRows(bins[i].split),
                width > 1 && bins[i].slowest != null &&
                    [`Slowest: rank ${bins[i].slowestRank}`, seconds(bins[i].slowest), 'slowest'],
                ...absentRows(ranks, i),
    ];
    const area = el('div', splitShapes(bins, span), bins.map(slowestMark), gapMarks(known));
    probed(area, 'Each rank’s time split', 1, bins.length, describe);
    return card('split', 'Each rank’s time', null,
                legend(splitLegend(bins.map(bin => bin.split)),
                       bins.some(standsOut) ? [['slowest', 'A row’s slowest rank']] : [],
                       gapLegend(known, 'Missing')),
                rankPlot(area, ranks, span, 'Total time'),
                width > 1 && note(`Each row is the mean of ${ranksOfBin(ranks)}.`));
}

function ranksSection(details, step) {
    return withAttributes(
        el('div.pair', splitChart(details.ranks), drawParts('besideRanks', details, step)),
        {id: 'ranks'});
}
