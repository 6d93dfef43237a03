// The tables that the command declares as views, and the parts that sources add to a step's page.

const CELL_FORMATS = {
    text: value => value ?? NOT_MEASURED,
    flag: value => value ? 'yes' : 'no',
    count,
    number: rankNumber,
    bytes,
    seconds,
    share: percent,
    real: threeDigits,
    rate: bandwidth,
};

// Gives each of a step's tables its view's columns, and makes objects of its rows.
function readTables(views, tables) {
    for (const [name, table] of Object.entries(tables)) {
        const {columns} = views[name];
        const column = ([key, type, heading, hint]) => ({
            ...figureColumn(capital(heading), key, CELL_FORMATS[type], hint),
            kind: type === 'text' ? 'name' : undefined,
        });
        table.columns = columns.filter(([, type]) => type).map(column);
        table.rows =
            table.rows.map(cells => Object.fromEntries(columns.map(([key], i) => [key, cells[i]])));
    }
}

// A declared column, perhaps with another `title` or `cell`.
function viewColumn(table, key, changes) {
    return {...table.columns.find(column => column.key === key), ...changes};
}

// `columns` are keys, or columns as table.js has them; `what` is what the rows are, in the plural.
function viewTable(table, what, columns = table.columns, firstRows = FIRST_ROWS) {
    const chosen = columns.map(column => column.cell ? column : viewColumn(table, column));
    return [
        table.rows.length > 0 && dataTable(chosen, table.rows, firstRows), leftOut(table, what)
    ];
}

// Nothing for a table with no rows. With `plot(row)`, it has a chart of a row that can be picked.
function viewCard(id, title, table, what, {columns, plot, pick} = {}) {
    if (table.withheld)
        return card(id, title, null, nothing(table.withheld));
    const chart = plot && table.rows.length > 0 && el('div', plot(table.rows[0]));
    const picker = chart && table.rows.length > 1 &&
                   choice(pick, table.rows.map(table.columns[0].cell),
                          index => fill(chart, plot(table.rows[index])));
    return table.all > 0 && card(id, title, picker, chart, viewTable(table, what, columns));
}

// Each part has `draw(details, step)`, which may give nothing, and an `order` among its kind.
//   cards         also `id` and `name`, for the link at the top; main.js has the core's orders
//   efficiencies  a tree of factors; with `isWide`, their card takes the page's width
//   besideRanks   a card next to the ranks' bars
//   tops          a topList in the overview
//   headlines     a sentence after the overview's
const PARTS = {
    cards: [],
    efficiencies: [],
    besideRanks: [],
    tops: [],
    headlines: []
};

function addPart(kind, part) {
    PARTS[kind].push(part);
    PARTS[kind].sort((a, b) => a.order - b.order);
}

function drawParts(kind, details, step) {
    return details ? PARTS[kind].map(part => part.draw(details, step)).filter(Boolean) : [];
}
