// Figures as people read them, in the units of the text report. null is "n/a", never zero.

const NOT_MEASURED = 'n/a';

// Three digits of the first [name, size, too many] that holds the value.
function scaled(value, units) {
    if (!Number.isFinite(value))
        return NOT_MEASURED;
    const unit = units.find(([, size, until]) => !(value / size >= until - 0.5));
    const number = value / unit[1];
    const decimals = unit === units[0] || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    return `${number.toFixed(decimals)} ${unit[0]}`;
}

const TIME_UNITS = [
    ['ns', 1e-9, 1000], ['µs', 1e-6, 1000], ['ms', 1e-3, 1000], ['s', 1, 600], ['min', 60, 600],
    ['h', 3600]
];

function unitsOf(names, base) {
    return names.map((name, i) => [name, base ** i, i + 1 < names.length ? base : undefined]);
}

function seconds(value) {
    return value === 0 ? '0' : scaled(value, TIME_UNITS);
}

function bytes(value) {
    return scaled(value, unitsOf(['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'], 1024));
}

function bandwidth(value) {
    return scaled(value, unitsOf(['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s'], 1000));
}

function count(value) {
    if (Number.isFinite(value) && value < 1e7)
        return String(value).replace(/\B(?=(\d{3})+$)/g, ',');
    return scaled(value, unitsOf(['', 'k', 'M', 'G', 'T', 'P'], 1000));
}

function percent(share, decimals = 1) {
    return Number.isFinite(share) ? `${(100 * share).toFixed(decimals)}%` : NOT_MEASURED;
}

function threeDigits(value) {
    return value == null ? NOT_MEASURED : String(Number(value.toPrecision(3)));
}

function counted(value, noun) {
    return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function rankNumber(rank) {
    return rank == null ? NOT_MEASURED : String(rank);
}

// A chart's bins hold the ranks from `first` to `last`, and have edges at multiples of `width`.
function binCount({first, last, width}) {
    return Math.floor(last / width) - Math.floor(first / width) + 1;
}

function binEnds({first, last, width}, bin) {
    const edge = (Math.floor(first / width) + bin) * width;
    return [Math.max(edge, first), Math.min(edge + width - 1, last)];
}

// Without the ranks that a filter left out.
function binSize(chart, bin) {
    const [first, last] = binEnds(chart, bin);
    return chart.selected?.[bin] ?? last - first + 1;
}

// "rank 3" or "ranks 512–1023".
function binName(chart, bin) {
    const [first, last] = binEnds(chart, bin);
    return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}

function ranksOfBin({width, selected}) {
    return selected ? `those selected among ${count(width)} ranks` : `${count(width)} ranks`;
}

// A row of a tooltip, where a filter left out any of the bin's ranks.
function selectionRow(chart, bin) {
    const [first, last] = binEnds(chart, bin), size = binSize(chart, bin);
    return size <= last - first && ['Selected', size ? counted(size, 'rank') : 'none'];
}

function capital(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

function sum(values) {
    return values.reduce((total, value) => total + value, 0);
}

function largest(values) {
    return values.reduce((most, value) => value > most ? value : most, 0);
}
