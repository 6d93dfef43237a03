// Tables that sort by a click on a heading, and show their first rows until asked for all.

const FIRST_ROWS = 10;

// A column has a `title`, and `cell(row)`. With `key`, the field of that name sorts it.
function figureColumn(title, key, format, hint) {
    return {title, key, hint, cell: row => format(row[key])};
}

function textColumn(title, key, cell = row => row[key]) {
    return {title, key, cell, kind: 'name'};
}

function barColumn(title, cell) {
    return {title, cell, kind: 'picture'};
}

function headingCell(column, content) {
    const cell = withAttributes(el(`th.${column.kind || 'figure'}`, content), {scope: 'col'});
    cell.title = column.hint || '';
    return cell;
}

function tableRow(columns, row) {
    return el('tr', columns.map(column => el(`td.${column.kind || 'figure'}`, column.cell(row))));
}

function scrollingTable(headings, body) {
    return el('div.scroll', el('table', el('thead', el('tr', headings)), body));
}

function dataTable(columns, allRows, firstRows = FIRST_ROWS) {
    const rows = [...allRows], body = el('tbody');
    let isShort = rows.length > firstRows + 2;
    const more = isShort && button('button.more', '', () => {
                     isShort = !isShort;
                     draw();
                 });

    function draw() {
        fill(body, (isShort ? rows.slice(0, firstRows) : rows).map(row => tableRow(columns, row)));
        if (more)
            more.textContent =
                isShort ? `Show ${count(rows.length - firstRows)} more` : 'Show fewer';
    }

    function sortBy({key, kind}, heading) {
        const before = heading.getAttribute('aria-sort');
        const ascends = before ? before === 'descending' : kind === 'name';
        // What was not measured counts as less than any value.
        const order = (a, b) => a == null || b == null ? (a != null) - (b != null)
                                : kind === 'name'      ? a.localeCompare(b, 'en', {numeric: true})
                                                       : a - b;
        rows.sort((a, b) => (ascends ? 1 : -1) * order(a[key], b[key]));
        headings.forEach(other => other.removeAttribute('aria-sort'));
        heading.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
        draw();
    }

    const headings = columns.map((column, i) => {
        const sort = () => sortBy(column, headings[i]);
        return headingCell(column,
                           column.key ? button('button.plain', column.title, sort) : column.title);
    });
    draw();
    return [scrollingTable(headings, body), more];
}
