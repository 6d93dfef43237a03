// The roofline. Its shapes come laid out, as they do for a PDF.

const INKS = ['plain', 'muted', 'grid', 'memory', 'peak', 'point', 'declared'];

function rooflineShape([kind, ink, isOpen, isBold, x, y, toX, toY, size, angle, text]) {
    const style = {class: `ink-${INKS[ink]}${isOpen ? ' open' : ''}${isBold ? ' bold' : ''}`};
    const corners = [[x - size, y], [x, y - size], [x + size, y], [x, y + size]];
    const makers = [
        () => svg('line', {...style, x1: x, y1: y, x2: toX, y2: toY, 'stroke-width': size}),
        () => svg('circle', {...style, cx: x, cy: y, r: size}),
        () => svg('polygon', {...style, points: corners.join(' ')}),
        () =>
            svg('text',
                {...style, x, y, 'font-size': size, transform: `rotate(${angle} ${x} ${y})`}, text),
    ];
    return makers[kind]();
}

function rooflineCard({roofline, tables: {roofline: table}}) {
    if (!roofline)
        return viewCard('roofline', 'Roofline', table);
    const remarks = row =>
        (row.declared ? ['declared'] : row.doubts).map(word => ` [${word}]`).join('');
    const columns = [
        viewColumn(table, 'name', {cell: row => row.name + remarks(row)}), 'time_s',
        viewColumn(table, 'share', {title: 'Incidence'}), 'gflops', 'ai', 'vector_share',
        viewColumn(table, 'bound', {kind: 'figure', key: null}), 'share_of_bound'
    ];
    const frame = {
        class: 'roofline',
        viewBox: `0 0 ${roofline.width} ${roofline.height}`,
        role: 'img',
        'aria-label': 'The roofline; the table below has its points',
    };
    return card('roofline', 'Roofline', null,
                svg('svg', frame, ...roofline.shapes.map(rooflineShape)),
                viewTable(table, 'loops', columns));
}

addPart('cards', {id: 'roofline', name: 'Roofline', order: 50, draw: rooflineCard});
