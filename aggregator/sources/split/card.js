// The time split over time, beside the ranks' bars; and that of each region.

// So many rows are tall enough to stack a cell's parts. More show only the largest, paler as its
// share falls, since a mix of colours would look like some other part.
const MOST_STACKED_ROWS = 32;

// A cell's split in per cent, or null where no rank ran.
function heatCell(row, column) {
    const split = row?.map(cells => cells?.[column]);
    return split?.some(share => share > 0) ? split : null;
}

function partColours() {
    const probe = document.body.appendChild(el('i'));
    const colours = Object.fromEntries(SPLIT_PARTS.map(([part]) => {
        probe.className = part;
        return [part, getComputedStyle(probe).backgroundColor.match(/\d+/g).map(Number)];
    }));
    probe.remove();
    return colours;
}

// With `only`, that part alone is painted.
function heatGrid(rows, columns, only) {
    const colours = partColours(), isStacked = rows.length <= MOST_STACKED_ROWS;
    const css = ([r, g, b], alpha = 1) => `rgba(${r}, ${g}, ${b}, ${alpha})`;
    const gap = rows.length > 1 ? 0.08 : 0;

    function paint(set, column, row) {
        const split = heatCell(rows[row], column), total = splitTotal(split);
        const parts = splitParts(split).filter(([part]) => !only || part === only);
        let bottom = 1 - gap;
        for (const [part, value] of isStacked ? parts : largestFirst(parts).slice(0, 1)) {
            const height = value / total * (1 - 2 * gap);
            if (isStacked)
                set(column, row, css(colours[part]), bottom -= height, height);
            else
                set(column, row, css(colours[part], value / total));
        }
    }

    return cellGrid(columns, rows.length, set => {
        for (let cell = 0; cell < columns * rows.length; cell++)
            paint(set, cell % columns, Math.floor(cell / columns));
    });
}

function heatChart({ranks, heat: {span, rows, sharesClock}}) {
    const title = 'What the ranks did, and when';
    const columns = rows.find(Boolean)?.find(Boolean).length;
    if (!columns)
        return card('heat', title, null, nothing('The split over time was not measured.'));
    const known = ranks.bins.map((bin, i) => (rows[i] ? bin.present : 0) / binSize(ranks, i));
    const describe = (column, row) => {
        const split = heatCell(rows[row], column);
        return [
            binTitle(ranks, row),
            [
                'Time',
                `${seconds(span * column / columns)} to ${seconds(span * (column + 1) / columns)}`
            ],
            ...splitRows(split, share => `${share}%`),
            !split && binSize(ranks, row) > 0 && [rows[row] ? 'Not running' : 'Not measured', ''],
            ...absentRows(ranks, row),
        ];
    };
    const parts = splitLegend(
        rows.map(row => row?.map(cells => cells && sum(cells.map(share => Math.max(share, 0))))));
    let only = null, grid = heatGrid(rows, columns, only);
    const redraw = () => grid.replaceWith(grid = heatGrid(rows, columns, only));
    const picker = parts.length > 1 &&
                   choice('Which part', ['All parts', ...parts.map(([, name]) => name)], index => {
                       only = parts[index - 1]?.[0];
                       redraw();
                   });
    const area =
        probed(el('div.themed', grid, gapMarks(known)), title, columns, rows.length, describe);
    area.addEventListener('theme', redraw);
    return card(
        'heat', title, picker, legend(parts, gapLegend(known, 'No record')),
        rankPlot(area, ranks, span,
                 sharesClock ? 'Time since the start' : 'Time since each rank’s start'),
        rows.length > MOST_STACKED_ROWS &&
            note('A cell has the colour of its largest part, paler as that part’s share falls.'),
        !sharesClock && note('By their nodes’ clocks, some ranks never ran together.'));
}

function regionSplitCard({tables: {region_split: table}}) {
    const keyOf = part => `split_${part}_s`;
    const splitOf = row => SPLIT_PARTS.map(([part]) => row[keyOf(part)]);
    const whole = largest(table.rows.map(row => row.time_s));
    const matters = ([part]) => table.rows.some(row => row[keyOf(part)] >= 0.01 * whole);
    const parts = splitLegend(table.rows.map(splitOf));
    const columns = [
        'path',
        barColumn('Where its time went', row => stackedBar(splitParts(splitOf(row)), whole)),
        'time_s',
        ...parts.filter(matters).map(([part]) => keyOf(part)),
    ];
    const section = viewCard('region-split', 'Time split of regions', table, 'regions', {columns});
    if (section && parts.length)
        section.firstChild.after(legend(parts));
    return section;
}

addPart('besideRanks', {order: 0, draw: heatChart});
addPart('cards', {id: 'region-split', name: 'Split', order: 31, draw: regionSplitCard});
