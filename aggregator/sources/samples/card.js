// Sampled call paths: top down, bottom up, and flat by function, module and line.

const SAMPLE_TAGS = {
    region: 'region',
    gpu_call: 'GPU call',
    compiler: 'compiler',
    kernel: 'kernel',
    copy: 'copy',
    memset: 'memset'
};

// `mean` and its spread are of the time that the table is about, and `other` is the second one.
function sampleRows({symbols}, table) {
    return table.rows.map(
        ([parent, symbol, file, line, isInlined, mean, min, max, maxRank, other, gpu]) => {
            const [name, kind, module] = symbols[symbol];
            const place = file == null ? '' : `${symbols[file][0]}:${line}`;
            return {
                parent,
                symbol,
                name,
                kind,
                module,
                place,
                isInlined,
                mean,
                min,
                max,
                maxRank,
                other,
                gpu,
                isSampled: true,
                tag: SAMPLE_TAGS[kind],
            };
        });
}

function partOfFrame({kind}) {
    return {
        native: 'compute',
        python: 'python',
        module: 'compute',
        mpi: 'mpi',
        gpu_call: 'copy',
        kernel: 'gpu',
        copy: 'gpu',
        memset: 'gpu'
    }[kind] ||
           'outside';
}

function sampleColumns(sampling, title, other) {
    const [mean, ...spread] = rankColumns();
    const bar = row => stackedBar([[partOfFrame(row), row.mean]], sampling.mean);
    return [
        barColumn('', bar),
        figureColumn('Share', 'mean', time => percent(time / sampling.mean), 'Of all CPU time'),
        {...mean, title},
        ...(sampling.ranks > 1 ? spread : []),
        other && figureColumn(other, 'other', seconds),
        other && sampling.hasGpu &&
            figureColumn('GPU', 'gpu', seconds, 'Mean device time of what it launched'),
    ].filter(Boolean);
}

function sampleTree(sampling, table, title, other, opens) {
    const rows = sampleRows(sampling, table);
    rows.forEach(row => row.tag ||= other && row.isInlined && 'inlined');
    rows.forEach(row => row.isSampled = opens);
    const columnsWith = cell =>
        [{title: 'Function', kind: 'name', cell},
         {title: 'Call', kind: 'place', hint: 'The line of the call', cell: row => row.place},
         ...sampleColumns(sampling, title, other)];
    const [controls, content] =
        treeTable(rows, columnsWith, 'search-paths', 'Search the call paths');
    return [controls, [content, leftOut(table, 'paths, those with least time')]];
}

function sampleList(sampling, table, what, first, other) {
    const columns = [...first, ...sampleColumns(sampling, 'Self', other)];
    const none = 'No source line is known. Compile with -g, or install the debug files.';
    return [
        null, table.all
                  ? [dataTable(columns, sampleRows(sampling, table), 15), leftOut(table, what)]
                  : nothing(what === 'lines' ? none : 'No sample fell in any.')
    ];
}

function sampleViews(sampling) {
    const name = textColumn('Function', 'name');
    return {
        'Flat': () => sampleList(sampling, sampling.functions, 'functions',
                                 [name, textColumn('Module', 'module')], 'Total'),
        'Top down': () => sampleTree(sampling, sampling.paths, 'Total', 'Self', true),
        'Bottom up': () => sampleTree(sampling, sampling.callers, 'Self', null, false),
        'Lines': () =>
            sampleList(sampling, sampling.lines, 'lines', [textColumn('Line', 'place'), name]),
        'Modules': () => sampleList(sampling, sampling.modules, 'modules',
                                    [textColumn('Module', 'name')], 'Total'),
    };
}

function samplingNote(sampling) {
    const {samples, rate, ranks, partial, compiling, counters} = sampling;
    return note(
        `${counted(samples, 'sample')} at ${count(rate)} Hz on ${counted(ranks, 'rank')}; `,
        `${
            count(
                partial)} with a partial call path. Times are CPU time per rank, over all its threads.`,
        compiling > 0 && ` Compilers took ${seconds(compiling)}.`,
        counters === 'unavailable' &&
            ' Cycles and instructions are unavailable: the kernel offers no hardware counters.');
}

function functionsCard({sampling}) {
    if (!sampling)
        return null;
    if (!sampling.paths.all)
        return card('functions', 'Functions', null, samplingNote(sampling));
    const controls = el('span.controls'), content = el('div.view');
    const tabs = Object.entries(sampleViews(sampling)).map(([label, make]) => {
        let view = null;
        const tab = button('button', label, () => {
            view ||= make();
            tabs.forEach(other => other.setAttribute('aria-pressed', other === tab));
            fill(controls, view[0]);
            fill(content, view[1]);
        });
        return tab;
    });
    tabs[0].click();
    return card('functions', 'Functions', [controls, el('span.tabs', tabs)], content,
                samplingNote(sampling));
}

addPart('cards', {id: 'flames', name: 'Functions', order: 40, draw: flameCard});
addPart('cards', {order: 41, draw: functionsCard});
