// Sampled call paths: top down, bottom up, and flat by function, module and line.

const SAMPLE_TAGS = {
    region: 'region',
    gpu_call: 'GPU call',
    compiler: 'compiler',
    kernel: 'kernel',
    copy: 'copy',
    memset: 'memset'
};

// Only the first row of a symbol names it. `mean` is of the `time` that the tree is about.
function pathRows(table, time) {
    const firsts = [];
    return table.rows.map(row => {
        const {name, kind, module} = firsts[row.symbol] ||= row;
        return {...row, name, kind, module, parent: row.listed_parent, mean: row[`${time}_mean_s`]};
    });
}

function hasSpread(table) {
    return table.rows.some(row => row.total_min_s !== row.total_max_s);
}

function hasGpuTime(table) {
    return table.rows[0]?.gpu_mean_s != null;
}

function partOfFrame({kind = 'module'}) {
    return {
        native: 'compute',
        python: 'python',
        module: 'compute',
        mpi: 'mpi',
        file_call: 'file_io',
        blocking_call: 'blocked',
        gpu_call: 'copy',
        kernel: 'gpu',
        copy: 'gpu',
        memset: 'gpu'
    }[kind] ||
           'outside';
}

// `other` is the second time that the table has, if any.
function sampleColumns(showsSpread, table, time, other) {
    const spread = showsSpread ? ['min_s', 'max_s', 'max_rank'] : [];
    const keys = ['share', ...['mean_s', ...spread].map(part => `${time}_${part}`)];
    return [
        barColumn('', row => stackedBar([[partOfFrame(row), row.share]], 1)),
        ...keys.map(key => viewColumn(table, key)),
        other && viewColumn(table, `${other}_mean_s`),
        hasGpuTime(table) &&
            viewColumn(table, 'gpu_mean_s', {hint: 'Mean device time of what it launched'}),
    ].filter(Boolean);
}

function sampleTree(showsSpread, table, time, other) {
    const rows = pathRows(table, time);
    for (const row of rows) {
        row.tag = SAMPLE_TAGS[row.kind] || time === 'total' && row.inlined && 'inlined';
        row.isSampled = time === 'total';
    }
    const columnsWith =
        cell => [{title: 'Function', kind: 'name', cell},
                 viewColumn(table, 'place',
                            {title: 'Call', kind: 'place', hint: 'The line of the call'}),
                 ...sampleColumns(showsSpread, table, time, other)];
    const [controls, content] =
        treeTable(rows, columnsWith, 'search-paths', 'Search the call paths');
    return [controls, [content, leftOut(table, 'paths, those with least time')]];
}

function sampleList(showsSpread, table, what, first, other) {
    const columns = [...first, ...sampleColumns(showsSpread, table, 'self', other)];
    const none = 'No source line is known. Compile with -g, or install the debug files.';
    return [
        null, table.all ? viewTable(table, what, columns, 15)
                        : nothing(what === 'lines' ? none : 'No sample fell in any.')
    ];
}

function sampleViews(sampling, {functions, call_paths, callers, source_lines, modules}) {
    const showsSpread = sampling.ranks > 1;
    return {
        'Flat': () => sampleList(showsSpread, functions, 'functions', ['name', 'module'], 'total'),
        'Top down': () => sampleTree(showsSpread, call_paths, 'total', 'self'),
        'Bottom up': () => sampleTree(showsSpread, callers, 'self'),
        'Lines': () => sampleList(showsSpread, source_lines, 'lines', ['place', 'name']),
        'Modules': () => sampleList(showsSpread, modules, 'modules', ['name'], 'total'),
    };
}

function samplingNote({samples, rate_hz, ranks, partial_samples, compile_s, counters}) {
    return note(
        `${counted(samples, 'sample')} at ${count(rate_hz)} Hz on ${counted(ranks, 'rank')}; `,
        `${count(partial_samples)} with a partial call path. `,
        'Times are per rank, over all its threads: wall time in MPI, file and blocking calls, ',
        'and CPU time elsewhere.',
        compile_s?.mean > 0 && ` Compilers took ${seconds(compile_s.mean)}.`,
        counters === 'unavailable' &&
            ' Cycles and instructions are unavailable: the kernel offers no hardware counters.');
}

// Without samples, only the paths that lead to timed calls are known.
function costlyPathsCard(table) {
    if (!table.rows.length)
        return null;
    const [controls, content] = sampleTree(hasSpread(table), table, 'total');
    return card('paths', 'Paths to costly calls', controls, content,
                note('Wall time per rank in MPI, file and blocking calls. ',
                     el('code', '--profile=sample'), ' adds the code that computes.'));
}

function functionsCard({sampling, tables}) {
    if (!sampling)
        return costlyPathsCard(tables.costly_paths);
    if (!tables.call_paths.all)
        return card('functions', 'Functions', null, samplingNote(sampling));
    const controls = el('span.controls'), content = el('div.view');
    const tabs = Object.entries(sampleViews(sampling, tables)).map(([label, make]) => {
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
