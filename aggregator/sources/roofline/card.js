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

function rooflineCard({roofline}) {
    const title = 'Roofline';
    if (!roofline)
        return roofline === null &&
               card('roofline', title, null, nothing('It is known only for all ranks together.'));
    const share = value => value == null ? 'n/a' : percent(value);
    const remarks = row =>
        (row.declared ? ['declared'] : row.doubts).map(word => ` [${word}]`).join('');
    const columns = [
        textColumn('Loop', 'name', row => row.name + remarks(row)),
        figureColumn('Time', 'time_s', seconds, 'Its own, without the loops inside it'),
        figureColumn('Incidence', 'share', share),
        figureColumn('GFLOP/s', 'gflops', threeDigits),
        figureColumn('FLOP/B', 'ai', threeDigits, 'By the bytes that go to and from registers'),
        figureColumn('Vector', 'vector_share', share,
                     'The share of its FLOPs in packed instructions'),
        {title: 'Bound by', cell: row => row.bound || 'n/a', hint: 'The lowest roof above it'},
        figureColumn('At', 'share_of_bound', share, 'Its rate, over that roof for its own cores'),
    ];
    const frame = {
        class: 'roofline',
        viewBox: `0 0 ${roofline.width} ${roofline.height}`,
        role: 'img',
        'aria-label': 'The roofline; the table below has its points',
    };
    return card('roofline', title, null, svg('svg', frame, ...roofline.shapes.map(rooflineShape)),
                dataTable(columns, roofline.points.rows), leftOut(roofline.points, 'loops'));
}

addPart('cards', {id: 'roofline', name: 'Roofline', order: 50, draw: rooflineCard});
