// Messages: who sent them to whom, and how large they were.

// One hue that deepens, and shows against paper and both themes.
function trafficColour(share) {
    return `rgba(217, 108, 0, ${0.14 + 0.86 * share})`;
}

// The share of each row's senders whose messages were recorded.
function knownSenders(ranks, matrix) {
    const measured = Array(binCount(matrix)).fill(0);
    const binOf = rank => Math.floor(rank / matrix.width) - Math.floor(matrix.first / matrix.width);
    ranks.bins.forEach((bin, i) => measured[binOf(binEnds(ranks, i)[0])] += bin.measured);
    return measured.map((value, i) => value / binSize(matrix, i));
}

// Its rows are the selected ranks, and its columns all.
function matrixPlot(step, ranks, matrix, field, format) {
    const {cells} = matrix, byIndex = new Map(cells.map(c => [c[0], c]));
    const receivers = {first: 0, last: step.ranks - 1, width: matrix.receiverWidth};
    const side = binCount(receivers), rows = binCount(matrix);
    const values = cells.map(cell => cell[field]), most = largest(values);
    const least = values.reduce((low, value) => value > 0 && value < low ? value : low, most);
    const isWide = most > 100 * least;
    const shade = value => isWide ? Math.log(Math.max(value / least, 1)) / Math.log(most / least)
                                  : value / (most || 1);
    const grid = cellGrid(side, rows, set => {
        for (const cell of cells)
            set(cell[0] % side, Math.floor(cell[0] / side), trafficColour(shade(cell[field])));
    });
    const known = knownSenders(ranks, matrix);
    const describe = (to, from) => {
        const [, messages, size] = byIndex.get(from * side + to) || (known[from] ? [0, 0, 0] : []);
        return [
            `${capital(binName(matrix, from))} to ${binName(receivers, to)}`,
            ['Bytes', bytes(size)],
            ['Messages', count(messages)],
            messages > 0 && size != null && ['Mean size', bytes(size / messages)],
            selectionRow(matrix, from),
            known[from] < 1 && ['Senders not measured', percent(1 - known[from]), 'missing'],
        ];
    };
    const area = el('div.square', grid, gapMarks(known));
    probed(area, 'Messages between ranks', side, rows, describe);
    const key = legend(gapLegend(known, 'No record'));
    key.prepend(colourScale(trafficColour, format(isWide ? least : 0),
                            format(most) + (isWide ? ', logarithmic' : '')));
    return [
        key, plot(area, rankTicks(receivers, side > 8 ? 5 : 8), rankTicks(matrix, 8), 'Receiver',
                  'Sender')
    ];
}

function matrixCard(step, {ranks, matrix}) {
    const title = 'Who sent to whom', chart = el('div');
    const outside = matrix.outsideMessages > 0 &&
                    note(`${counted(matrix.outsideMessages, 'message')} of ` +
                         `${bytes(matrix.outsideBytes)} went to processes outside the step.`);
    if (!matrix.cells.length)
        return card('matrix', title, null,
                    nothing('No point-to-point or one-sided message between ranks was recorded.'),
                    outside);
    const measures = [[2, bytes], [1, count]];
    const draw = index => fill(chart, matrixPlot(step, ranks, matrix, ...measures[index]));
    draw(0);
    const senders = counted(matrix.width, 'sender'), receivers = count(matrix.receiverWidth);
    const cell = matrix.receiverWidth > 1 && ` A cell has ${senders} and ${receivers} receivers.`;
    return card('matrix', title, choice('What to colour by', ['Bytes', 'Messages'], draw), chart,
                note('Point-to-point and one-sided calls; collectives are not in it.', cell),
                outside);
}

// Bucket 0 has the empty messages, and bucket k those from 2^(k-1) bytes.
function bucketStart(bucket) {
    return bytes(bucket ? 2 ** (bucket - 1) : 0).replace(/\.0+ /, ' ');
}

function sizesPlot(sizes, buckets) {
    const most = largest(sizes), all = sum(sizes), ticks = [];
    const columns = Array.from({length: buckets}, (_, i) => sizes[i] || 0);
    const column = value => el('div', value > 0 && placed(el('i.mpi'), {height: value / most}));
    const describe = i => [i ? `From ${bucketStart(i)} to under ${bucketStart(i + 1)}` : 'Empty',
                           ['Messages', count(columns[i])],
                           ['Share', percent(columns[i] / all)],
    ];
    for (let i = 1; i<buckets; i += buckets>28 ? 10 : 5)
        ticks.push([i / buckets, bucketStart(i)]);
    const counts = roundTicks(most, 1, value => Number.isInteger(value) ? count(value) : '');
    const area =
        probed(el('div.columns', columns.map(column)), 'Message sizes', buckets, 1, describe);
    const commonest = sizes.indexOf(most);
    return [
        el('div.legend', `${counted(all, 'message')}; ${percent(most / all, 0)} are ` +
                             describe(commonest)[0].replace(/^./, first => first.toLowerCase())),
        plot(area, ticks, counts.map(([at, label]) => [1 - at, label]), 'Size', 'Messages'),
    ];
}

function sizesCard({sizes, tables: {mpi}}) {
    const title = 'Message sizes', chart = el('div');
    if (!sizes)
        return card('sizes', title, null,
                    nothing('Message sizes are known only for all ranks together.'));
    if (!sizes.length)
        return card('sizes', title, null, nothing('No size of a message is known.'));
    const calls =
        [{name: 'All calls', buckets: sizes}, ...mpi.rows.filter(call => call.buckets.length)];
    const draw = index =>
        fill(chart, sizesPlot(calls[index].buckets, Math.max(sizes.length + 1, 12)));
    draw(0);
    return card('sizes', title, choice('Which call', calls.map(call => call.name), draw), chart,
                note('A collective counts once on each rank, with the bytes that it sends there.'));
}

function messagesSection(details, step) {
    return step.usesMpi &&
           withAttributes(el('div.pair', matrixCard(step, details), sizesCard(details)),
                          {id: 'messages'});
}
