// Reads the page's data, lays out a step, and follows the reader's choices.

const CORE_CARDS = [
    {id: 'time', name: 'Overview', order: 0, draw: (details, step) => timeCard(step, details)},
    {id: 'ranks', name: 'Ranks', order: 10, draw: ranksSection},
    {order: 20, draw: (details, step) => insideCard(step, details)},
    {id: 'regions', name: 'Regions', order: 30, draw: regionsCard},
    {id: 'calls', name: 'MPI', order: 80, draw: callsCard},
    {id: 'messages', name: 'Messages', order: 90, draw: messagesSection},
    {id: 'facts', name: 'Job', order: 200, draw: factsCard},
];
const PLAIN_CARDS_ORDER = 75;

function addCards(views) {
    CORE_CARDS.forEach(part => addPart('cards', part));
    for (const [key, {title, isCard}] of Object.entries(views)) {
        const id = `table-${key}`, draw = ({tables}) => viewCard(id, title, tables[key], 'rows');
        if (isCard)
            addPart('cards', {id, name: title, order: PLAIN_CARDS_ORDER, draw});
    }
}

function stepSections(step) {
    const {details} = step;
    const top = [titleBlock(step, details), gapsCard(step, details)];
    if (!details)
        return [top, timeCard(step, details), efficiencyCard(step, null), outlineNotice(step)];
    const isWide = PARTS.efficiencies.some(part => part.isWide && part.draw(details, step));
    const efficiency = efficiencyCard(step, details);
    const layout = isWide || !efficiency ? 'div.single' : 'div.pair.wide-first';
    return [top, el(layout, findingsCard(details), efficiency), drawParts('cards', details, step)];
}

function showStep(report, index, go) {
    const step = report.steps[index];
    hideTip();
    document.title = `Job ${step.job}, step ${step.id} · jobprof`;
    fill(document.getElementById('report'), stepSections(step),
         report.allSteps > 1 && stepsCard(report, index, go));
    const link = ({id, name}) =>
        document.getElementById(id) && withAttributes(el('a', name), {href: `#${id}`});
    fill(document.getElementById('sections'),
         [...PARTS.cards, {id: 'steps', name: 'Steps'}].map(link));
}

// The address names the step, as in report.html#step-3, so that it can be passed on.
function followSteps(report) {
    const addressOf = step => `#step-${encodeURIComponent(step.id)}`;
    const addressed = () => report.steps.findIndex(step => addressOf(step) === location.hash);
    const [picker, select] = stepPicker(report.steps, go);
    let current = null;

    function show(index) {
        if (index < 0 || index === current)
            return;
        select.selectedIndex = current = index;
        showStep(report, index, fromList);
    }

    function go(index) {
        show(index);
        location.replace(addressOf(report.steps[index]));
    }

    function fromList(index) {
        go(index);
        scrollTo(0, 0);
        select.focus();
    }

    if (report.steps.length > 1)
        fill(document.getElementById('step-picker'), picker);
    addEventListener('hashchange', () => show(addressed()));
    show(addressed() < 0 ? report.opensAt : addressed());
}

// The system's choice holds until the button is pressed.
function followTheme() {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const toggle = document.getElementById('theme'), root = document.documentElement;
    const set = isDark => {
        root.classList.toggle('dark', isDark);
        toggle.setAttribute('aria-pressed', isDark);
        // A canvas does not follow the style sheet.
        document.querySelectorAll('.themed').forEach(area =>
                                                         area.dispatchEvent(new Event('theme')));
    };
    system.addEventListener('change', () => set(system.matches));
    toggle.addEventListener('click', () => set(!root.classList.contains('dark')));
    set(system.matches);
}

// Paper cannot be clicked, so what is folded away opens for it.
function followPrinting() {
    let opened = [];
    addEventListener('beforeprint', () => {
        opened = [...document.querySelectorAll('details:not([open]):not(.name)')];
        opened.forEach(details => details.open = true);
    });
    addEventListener('afterprint', () => opened.forEach(details => details.open = false));
}

function followSearchKey() {
    addEventListener('keydown', event => {
        const search = document.getElementById('search');
        if (event.key === '/' && search && !event.target.matches('input, select')) {
            event.preventDefault();
            search.focus();
        }
    });
}

function main() {
    const report = JSON.parse(document.getElementById('data').textContent);
    report.steps = report.steps.map(([summary, details]) => ({...summary, details}));
    report.steps.forEach(({details}) => details && readTables(report.views, details.tables));
    SPLIT_PARTS.push(...report.parts);
    addCards(report.views);
    followTheme();
    followSteps(report);
    followPrinting();
    followSearchKey();
}

main();
