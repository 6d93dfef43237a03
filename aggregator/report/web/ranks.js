// The ranks, one above another: each one's time split, and when it was in MPI.

function rankParts(step) {
    return [
        ['compute', 'Compute'],
        ['gpu', 'Waiting for the GPU'],
        ['mpi', 'MPI'],
        ['outside', outsideName(step)],
        ['unmeasured', 'Not measured'],
    ];
}

// From blue to amber. Lightness rises all the way, so it reads in grey and to any eye.
function heatColour(share) {
    const stops = [[24, 78, 160], [74, 125, 196], [160, 158, 168], [236, 168, 74], [255, 190, 70]];
    const at = share * (stops.length - 1), low = Math.min(Math.floor(at), stops.length - 2);
    const mix = (from, i) => Math.round(from + (stops[low + 1][i] - from) * (at - low));
    return `rgb(${stops[low].map(mix)})`;
}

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
function splitShapes(bins, parts, span) {
    const inset = bins.length <= 64 ? 0.08 : 0, ends = bins.map(() => 0);
    const box = (row, from, length) =>
        boxPath(from / span, row + inset, length / span, 1 - 2 * inset);
    const shapes = parts.map(([part]) => {
        const d = bins.map((bin, row) => {
            const from = ends[row];
            ends[row] += bin[part] || 0;
            return bin[part] ? box(row, from, bin[part]) : '';
        });
        return svg('path', {class: part, d: d.join('')});
    });
    return svg('svg', {viewBox: `0 0 1 ${bins.length}`, preserveAspectRatio: 'none'}, ...shapes);
}

function splitChart(step, ranks) {
    const {width, bins} = ranks;
    const total = bin => sum(rankParts(step).map(([part]) => bin[part] || 0));
    const span = largest(bins.flatMap(bin => [total(bin), bin.slowest])) || 1;
    const parts = rankParts(step).filter(([part]) => bins.some(bin => bin[part] > 0));
    const known = bins.map((bin, i) => bin.present / binSize(ranks, i));
    const standsOut = bin => bin.slowest - bin.compute - bin.gpu > 0.03 * span;
    const slowestMark = (bin, i) =>
        standsOut(bin) &&
        placed(el('i.gap.slowest'),
               {left: bin.slowest / span, top: i / bins.length, height: 1 / bins.length});
    const describe =
        (_,
         i) => [binTitle(ranks, i),
                ...parts.map(([part, name]) =>
                                 bins[i][part] > 0 && [name, seconds(bins[i][part]), part]),
                width > 1 && bins[i].slowest != null &&
                    [`Slowest: rank ${bins[i].slowestRank}`, seconds(bins[i].slowest), 'slowest'],
                ...absentRows(ranks, i),
    ];
    const area = el('div', splitShapes(bins, parts, span), bins.map(slowestMark), gapMarks(known));
    probed(area, 'Each rank’s time split', 1, bins.length, describe);
    return card('split', 'Each rank’s time', null,
                legend(parts, bins.some(standsOut) ? [['slowest', 'A row’s slowest rank']] : [],
                       gapLegend(known, 'Missing')),
                rankPlot(area, ranks, span, 'Total time'),
                width > 1 && note(`Each row is the mean of ${ranksOfBin(ranks)}.`));
}

function heatChart(ranks, {span, rows, sharesClock}) {
    const title = 'When the ranks were in MPI';
    const columns = rows.find(Boolean)?.length;
    if (!columns)
        return card('heat', title, null, nothing('No MPI call was recorded.'));
    const known = ranks.bins.map((bin, i) => (rows[i] ? bin.measured : 0) / binSize(ranks, i));
    const grid = cellGrid(columns, rows.length, set => {
        rows.forEach((cells, row) => cells?.forEach((share, column) => {
            if (share >= 0)
                set(column, row, heatColour(share / 100));
        }));
    });
    const describe = (column, row) => {
        const share = rows[row]?.[column];
        return [
            binTitle(ranks, row),
            [
                'Time',
                `${seconds(span * column / columns)} to ${seconds(span * (column + 1) / columns)}`
            ],
            binSize(ranks, row) > 0 &&
                [
                    'In MPI',
                    share == null ? 'not measured'
                    : share < 0   ? 'not running'
                                  : `${share}%`,
                    'mpi'
                ],
            ...absentRows(ranks, row),
        ];
    };
    const area = probed(el('div', grid, gapMarks(known)), title, columns, rows.length, describe);
    const key = legend(gapLegend(known, 'No record'));
    key.prepend(colourScale(heatColour, 'Computing', 'In MPI'));
    return card('heat', title, null, key,
                rankPlot(area, ranks, span,
                         sharesClock ? 'Time since the start' : 'Time since each rank’s start'),
                !sharesClock && note('By their nodes’ clocks, some ranks never ran together.'));
}

function ranksSection(step, {ranks, heat}) {
    return withAttributes(el('div.pair', splitChart(step, ranks), heatChart(ranks, heat)),
                          {id: 'ranks'});
}
