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

function counted(value, noun) {
    return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function rankNumber(rank) {
    return rank == null ? NOT_MEASURED : String(rank);
}

function binSize(step, width, bin) {
    return Math.min(width, step.ranks - bin * width);
}

// "rank 3" or "ranks 512–1023".
function binName(step, width, bin) {
    const first = bin * width, size = binSize(step, width, bin);
    return size === 1 ? `rank ${first}` : `ranks ${first}–${first + size - 1}`;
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
