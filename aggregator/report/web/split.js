// The time split, as every chart shows it. A split is a list of seconds, null where not measured.

// [key, name, meaning] for each place in a split, from the page's data. colours.css has the keys.
const SPLIT_PARTS = [];

// Work comes first, and communication last, so that the ranks' bars show who is waited for.
const BAR_ORDER = [
    'program', 'helpers', 'gpu_wait', 'kernel', 'file_io', 'cpu_wait', 'blocked', 'suspended',
    'unexplained', 'communication'
];

// Returns [key, seconds, name, meaning] for each part that took time.
function splitParts(split) {
    return SPLIT_PARTS.map(([key, name, meaning], i) => [key, split?.[i], name, meaning])
        .filter(([, value]) => value > 0)
        .sort(([a], [b]) => BAR_ORDER.indexOf(a) - BAR_ORDER.indexOf(b));
}

function splitTotal(split) {
    return sum(splitParts(split).map(([, value]) => value));
}

function largestFirst(parts) {
    return [...parts].sort((a, b) => b[1] - a[1]);
}

// A legend's entries for the parts that can be seen in any of the splits.
function splitLegend(splits) {
    const share = i => largest(splits.map(split => split?.[i] / splitTotal(split)));
    return splitParts(SPLIT_PARTS.map((_, i) => share(i) >= 0.002 ? 1 : 0))
        .map(([key, , name]) => [key, capital(name)]);
}

// Rows of a tooltip.
function splitRows(split, format = seconds) {
    return largestFirst(splitParts(split)).map(([key, value,
                                                 name]) => [capital(name), format(value), key]);
}
