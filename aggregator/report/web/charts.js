// What charts are made of: bars, legends, axes and grids of coloured cells. Positions are shares of
// the chart's size, so nothing is drawn again for a resize or for paper.

// A part is a kind of time, such as "compute" or "mpi". colours.css gives each its colour.
function swatch(part) {
    return el(`i.swatch.${part}`);
}

// Takes [part, label] pairs.
function legend(...entries) {
    return el('div.legend', entries.flat().map(([part, label]) => el('span', swatch(part), label)));
}

// Takes [part, value] pairs; `whole` fills the bar.
function stackedBar(parts, whole) {
    const segment = ([part, value]) => value > 0 && placed(el(`i.${part}`), {width: value / whole});
    return el('div.stack', parts.map(segment));
}

// Part of an SVG path.
function boxPath(left, top, width, height) {
    return `M${left} ${top}h${width}v${height}H${left}z`;
}

// Ticks are [position from 0 to 1, label].
function roundTicks(most, unit, label) {
    const rough = most / unit / 5, power = 10 ** Math.floor(Math.log10(rough));
    const gap = [1, 2, 5, 10].map(n => n * power).find(n => n >= rough);
    const ticks = [];
    for (let i = 0; i * gap * unit <= most && i <= 5; i++)
        ticks.push([i * gap * unit / most, label(Number((i * gap).toPrecision(3)))]);
    return ticks;
}

function timeTicks(span) {
    const [name, size] = TIME_UNITS.find(([, size, until]) => !(span / size >= until));
    return roundTicks(span, size, value => value ? `${value} ${name}` : '0');
}

// A lone rank is labelled in its middle, and a bin at its edge.
function rankTicks(chart, most) {
    const ticks = [], bins = binCount(chart);
    let gap = 1;
    while (gap * most < bins)
        gap *= 2;
    for (let bin = 0; bin < bins; bin += gap)
        ticks.push([(bin + (chart.width === 1 ? 0.5 : 0)) / bins, String(binEnds(chart, bin)[0])]);
    return ticks;
}

function plot(area, xTicks, yTicks, xName, yName) {
    const axis = (spec, side, ticks) =>
        el(spec, ticks.map(([at, label]) => placed(el('span', label), {[side]: at})));
    area.classList.add('area');
    return el('div.plot', el('div.y-name', yName), axis('div.y-axis', 'top', yTicks), area,
              axis('div.x-axis', 'left', xTicks), el('div.x-name', xName));
}

// A column for each of `times`, of which `describe(i)` gives the tooltip.
function timesPlot(times, label, describe, xTicks, xName, yName) {
    const most = largest(times);
    const column = time => el('div', time > 0 && placed(el('i.compute'), {height: time / most}));
    const area = probed(el('div.columns.low', times.map(column)), label, times.length, 1, describe);
    const yTicks = most > 0 ? timeTicks(most).map(([at, text]) => [1 - at, text]) : [];
    return plot(area, xTicks, yTicks, xName, yName);
}

// `paint(set)` calls set(column, row, colour) for each cell that is not blank; two more
// arguments give the top and height of a part of it, in shares. Cells get several pixels, since
// some PDF viewers blur what they enlarge.
function cellGrid(columns, rows, paint) {
    const [width, height] = [columns, rows].map(cells => Math.ceil(512 / cells));
    const canvas = withAttributes(el('canvas'), {width: columns * width, height: rows * height});
    // This keeps it off the GPU, which is slower for so many small rectangles.
    const context = canvas.getContext('2d', {willReadFrequently: true});
    paint((column, row, colour, top = 0, share = 1) => {
        const [from, until] = [top, top + share].map(y => Math.round((row + y) * height));
        context.fillStyle = colour;
        context.fillRect(column * width, from, width, until - from);
    });
    return canvas;
}

function colourScale(colourOf, low, high) {
    const steps = 64;
    const ramp = cellGrid(steps, 1, set => {
        for (let i = 0; i < steps; i++)
            set(i, 0, colourOf(i / (steps - 1)));
    });
    return el('span.scale', low, ramp, high);
}

// Returns [kind, start, length] for each run of one kind but false, in shares of all.
function runsOf(kinds) {
    const runs = [];
    for (let first = 0, next = 0; first < kinds.length; first = next) {
        while (next < kinds.length && kinds[next] === kinds[first])
            next++;
        if (kinds[first])
            runs.push([kinds[first], first / kinds.length, (next - first) / kinds.length]);
    }
    return runs;
}

// Hatches the rows of which nothing is known, and marks the edge of those that lack some ranks.
// `known` has the share of each row's ranks that were measured, and NaN if none is selected.
function gapMarks(known) {
    const kinds = known.map(share => share === 0 ? 'missing' : share < 1 && 'partial');
    return runsOf(kinds).map(([kind, top, height]) => placed(el(`i.gap.${kind}`), {top, height}));
}

function gapLegend(known, label) {
    return [
        known.includes(0) && ['missing', label],
        known.some(share => share > 0 && share < 1) && ['partial', `${label}, in part`],
    ].filter(Boolean);
}
