// Who waits for whom in MPI, and why.

const WAIT_PARTS = [
    ['waiting', 'waiting', 'Waiting', 'For a partner that had not begun its side'],
    ['transfer', 'mpi', 'Transfer', 'Moving data, and MPI’s own work'],
    ['undecided', 'undecided', 'Undecided', 'Waiting or transfer; it cannot be told which'],
];

function waitBar(row, whole) {
    return stackedBar(WAIT_PARTS.map(([key, part]) => [part, row[key]]), whole);
}

function timeInMpi(row) {
    return row.waiting + row.transfer + row.undecided;
}

function waitSumsTable(table, what, isExact) {
    const whole = largest(table.rows.map(timeInMpi)) || 1;
    const hasUndecided = table.rows.some(row => row.undecided > 0);
    const columns = [
        table.columns[0].key, barColumn('', row => waitBar(row, whole)), 'waiting',
        ...(isExact ? [] : [viewColumn(table, 'error', {title: '±'})]), 'wait_share', 'transfer',
        ...(hasUndecided ? ['undecided'] : [])
    ];
    return viewTable(table, what, columns, 6);
}

function waitTotalsCard({waits, tables: {call_waits: calls, region_waits: regions}}) {
    const explained = ([key, part, name, meaning]) =>
        (key !== 'undecided' || waits.undecided > 0) &&
        el('div', el('span', swatch(part), name),
           el('p', el('b', percent(waits[key] / waits.window)), ` ${seconds(waits[key])}`,
              key === 'waiting' && waits.error > 0 && ` ± ${seconds(waits.error)}`),
           note(meaning));
    const tables = [[calls, 'calls'], [regions, 'regions']], body = el('div');
    const draw = index => fill(body, waitSumsTable(...tables[index], waits.isExact));
    draw(0);
    return card('wait-totals', 'Waiting or transfer',
                choice('What to list', ['By call', 'By region'], draw),
                waitBar(waits, timeInMpi(waits)), el('div.wait-parts', WAIT_PARTS.map(explained)),
                body,
                note('Times are means over ranks, and shares are of the time from MPI_Init to ',
                     'MPI_Finalize. ',
                     waits.isExact ? 'Every exchange was traced.'
                                   : 'They are estimated from a sample; ± is the standard error.'));
}

function waitMatrixPlot(step, matrix) {
    const late = {first: 0, last: step.ranks - 1, width: matrix.lateWidth};
    const columns = binCount(late), rows = binCount(matrix);
    // For each waiting rank, so that a narrow bin at the edge is no paler.
    const perRank =
        ([index, time]) => [index, time / (matrix.measured[Math.floor(index / columns)] || 1)];
    const cells = new Map(matrix.cells.map(perRank)), most = largest([...cells.values()]);
    const colour = share => trafficColour(share * 1.1 - 0.1);
    const grid = cellGrid(columns, rows, set => {
        for (const [index, time] of cells)
            set(index % columns, Math.floor(index / columns), colour(time / most));
    });
    const known = matrix.measured.map((ranks, i) => ranks / binSize(matrix, i));
    const describe =
        (column,
         row) => [`${capital(binName(matrix, row))} waiting for ${binName(late, column)}`,
                  [
                      matrix.width > 1 ? 'Per waiting rank' : 'Time',
                      seconds(cells.get(row * columns + column) ?? (known[row] ? 0 : null))
                  ],
                  selectionRow(matrix, row),
                  known[row] < 1 && ['Ranks not measured', percent(1 - known[row]), 'missing'],
    ];
    const area = el('div.square', grid, gapMarks(known));
    probed(area, 'Waiting between ranks', columns, rows, describe);
    const key = legend(gapLegend(known, 'No record'));
    key.prepend(colourScale(colour, '0', seconds(most)));
    return [
        key, plot(area, rankTicks(late, columns > 8 ? 5 : 8), rankTicks(matrix, 8), 'Late rank',
                  'Waiting rank')
    ];
}

function waitMatrixCard({waits: {matrix}}, step) {
    const title = 'Who waits for whom';
    if (!matrix.cells.length)
        return card('wait-matrix', title, null, nothing('No wait for a known rank was found.'));
    const others = matrix.others / (matrix.others + sum(matrix.cells.map(([, time]) => time)));
    const bins = matrix.lateWidth > 1 && ` A cell has ${counted(matrix.width, 'waiting rank')} ` +
                                             `and ${count(matrix.lateWidth)} late ones.`;
    return card('wait-matrix', title, null, waitMatrixPlot(step, matrix),
                note('A late rank may have been waiting itself.', bins),
                others > 0 &&
                    note(`${percent(others)} of the waiting is not drawn: it was for too `,
                         'many ranks to keep apart.'));
}

function waitCausesCard({waits: {causes, uncaused}}) {
    const rest = uncaused && note(`${uncaused}.`);
    const title = 'Causes of waiting', most = largest(causes.rows.map(cause => cause.share)) || 1;
    if (!causes.all)
        return card('wait-causes', title, null,
                    nothing('No rank was found to keep the others waiting for long.'), rest);
    const columns = [
        {title: 'Cause', kind: 'sentence', cell: cause => cause.sentence},
        barColumn('', cause => stackedBar([[cause.doing, cause.share]], most)),
    ];
    return card(
        'wait-causes', title, null, dataTable(columns, causes.rows, 6), leftOut(causes, 'causes'),
        rest, note('Each wait is followed back to the rank that was late without having waited.'));
}

function criticalPathCard({waits: {onPath}, tables: {critical_path: table}}) {
    const whole = largest(table.rows.map(row => row.time_s)) || 1;
    const bar = row => stackedBar([['non-mpi', row.compute_s], ['mpi', row.mpi_s]], whole);
    const columns =
        ['label', barColumn('', bar), 'share', 'time_s', 'mpi_s', 'compute_s', 'mean_compute_s'];
    const section = viewCard('critical-path', 'Critical path', table, 'regions', {columns});
    if (section && !table.withheld)
        section.append(note('The chain of work, from rank to rank, that decides the run’s length.',
                            onPath && ` ${onPath}.`));
    return section;
}

function waitsSection(details, step) {
    return details.waits &&
           withAttributes(el('div.single', waitTotalsCard(details),
                             el('div.pair', waitCausesCard(details), waitMatrixCard(details, step)),
                             criticalPathCard(details)),
                          {id: 'waits'});
}

addPart('cards', {id: 'waits', name: 'Waiting', order: 25, draw: waitsSection});
