// File I/O: each file system, file and region, and the sizes and kinds of the calls on one of them.

const IO_FIRST_ROWS = 5;
const IO_KINDS = [
    ['io-read', 'Reading', 'read_s'], ['io-write', 'Writing', 'write_s'],
    ['io-sync', 'Syncing', 'sync_s'], ['io-other', 'Opening and other calls', 'metadata_s']
];

function ioTimeOf(row) {
    return sum(IO_KINDS.map(([, , key]) => row[key]));
}

function ioFileName(row) {
    return row.is_pattern && row.files > 1 ? `${row.path} (${count(row.files)} files)` : row.path;
}

function ioSystemName(row) {
    return `${row.mount ?? '?'} (${row.type ?? 'unknown'})`;
}

function ioRegionName(row) {
    return row.path || 'outside regions';
}

function ioTable(table, what, nameOf) {
    const most = largest(table.rows.map(ioTimeOf));
    const bar = row => stackedBar(IO_KINDS.map(([part, , key]) => [part, row[key]]), most);
    return viewTable(table, what,
                     [
                         {...table.columns[0], cell: row => el('span.io-name', nameOf(row))},
                         barColumn('', bar), 'time_mean_s', 'time_max_s', 'ranks', 'opens', 'reads',
                         'bytes_read', 'writes', 'bytes_written', 'syncs', 'failed_lookups',
                         'bytes_per_s'
                     ],
                     IO_FIRST_ROWS);
}

function ioBinName(bin) {
    return bin ? bytes(4 * 4 ** bin).replace(/\.0+ /, ' ') : '0';
}

// The calls of each size, with reads and writes side by side.
function ioSizesPlot({read_sizes: reads, write_sizes: writes}) {
    const bins = Math.max(reads.length, writes.length), most = largest([...reads, ...writes]);
    if (!most)
        return nothing('Nothing was read or written.');
    const all = [...Array(bins).keys()];
    const bar = (part, calls) =>
        el('div', calls > 0 && placed(el(`i.${part}`), {height: calls / most}));
    const describe =
        bin => [bin + 1 < bins ? `From ${ioBinName(bin)} to under ${ioBinName(bin + 1)}`
                               : `From ${ioBinName(bin)}`,
                ['Reads', count(reads[bin] ?? 0)], ['Writes', count(writes[bin] ?? 0)]];
    const bars = all.map(bin => [bar('io-read', reads[bin]), bar('io-write', writes[bin])]);
    const area =
        probed(el('div.columns.low', bars), 'The sizes of reads and writes', bins, 1, describe);
    const yTicks = roundTicks(most, 1, value => Number.isInteger(value) ? count(value) : '');
    return plot(area, all.filter(bin => bin % 2 === 0).map(bin => [bin / bins, ioBinName(bin)]),
                yTicks.map(([at, text]) => [1 - at, text]), 'Size of a call', 'Calls');
}

function ioFacts(row) {
    const inOrder = (noun, calls, sequential) =>
        calls > 1 && `${percent(sequential / calls, 0)} of ${noun} began where the last one ended.`;
    const sharing = row.ranks_per_file > 1 ? `Shared by ${counted(row.ranks_per_file, 'rank')}.`
                                           : 'Each rank has its own.';
    return [
        row.access && `${capital(row.access)}.`,
        row.ranks > 1 && row.ranks_per_file != null && sharing,
        inOrder('reads', row.reads, row.sequential_reads),
        inOrder('writes', row.writes, row.sequential_writes),
        row.ranks > 1 && `Rank ${row.time_max_rank} took longest: ${seconds(row.time_max_s)}.`,
        row.longest_s != null && `The longest call took ${seconds(row.longest_s)}` +
                                     (row.longest_in ? `, in ${row.longest_in}.` : '.'),
        row.costliest && `The costliest file is ${row.costliest}.`,
    ].filter(Boolean)
        .join(' ');
}

function ioCard({io, tables: {files, file_systems: systems, region_io: regions}}) {
    if (!systems.all && !io.stuck && !io.unseen.length)
        return null;
    const hasRegions = regions.rows.some(row => row.path);
    const named = (table, nameOf) => table.rows.map(row => [nameOf(row), row]);
    const choices = [
        ...(io.isOfRegions ? [] : named(files, ioFileName)),
        ...named(systems, row => `All on ${ioSystemName(row)}`),
        ...(hasRegions ? named(regions, row => `All ${row.path ? 'in ' : ''}${ioRegionName(row)}`)
                       : [])
    ];
    const detailOf =
        ([name,
          row]) => [el('p.note.io-name', el('b', name), ': ', ioFacts(row)), ioSizesPlot(row)];
    const detail = choices.length > 0 && el('div', detailOf(choices[0]));
    const picker = choices.length > 1 && choice('Which file', choices.map(([name]) => name),
                                                index => fill(detail, detailOf(choices[index])));
    return card(
        'files', 'File I/O', picker, io.stuck && el('p.io-name', `At the end, ${io.stuck}.`),
        io.total && el('p', `The ranks ${io.total}.`),
        io.unseen.map(text => note(`Not seen: ${text}.`)), detail,
        systems.all > 0 && legend(IO_KINDS.map(([part, label]) => [part, label])),
        ioTable(systems, 'file systems', ioSystemName),
        files.withheld ? note(files.withheld) : ioTable(files, 'files', ioFileName),
        files.all > 0 && io.isOfRegions && note('The files are those of the whole run.'),
        !io.hasPaths && note('Paths were not kept, since ', el('code', 'io.paths'), ' was false.'),
        hasRegions && ioTable(regions, 'regions', ioRegionName));
}

addPart('cards', {id: 'files', name: 'Files', order: 95, draw: ioCard});
