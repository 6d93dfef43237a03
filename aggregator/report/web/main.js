// Reads the page's data, lays out a step, and follows the reader's choices.

const SECTIONS = {
    time: 'Overview',
    ranks: 'Ranks',
    regions: 'Regions',
    flames: 'Functions',
    roofline: 'Roofline',
    loops: 'Loops',
    threads: 'Threads',
    calls: 'MPI',
    messages: 'Messages',
    gpu: 'GPU',
    resources: 'Resources',
    facts: 'Job',
    steps: 'Steps',
};

function stepSections(step) {
    const {details} = step;
    const top = [titleBlock(step, details), gapsCard(step, details)];
    if (!details)
        return [top, timeCard(step, details), efficiencyCard(step, null), outlineNotice(step)];
    // With a GPU there are two trees, which take the whole width.
    const layout = details.gpu.used > 0 ? 'div.single' : 'div.pair.wide-first';
    return [
        top,
        el(layout, findingsCard(details), efficiencyCard(step, details)),
        timeCard(step, details),
        ranksSection(step, details),
        insideCard(step, details),
        regionsCard(step, details),
        flameCard(details),
        functionsCard(details),
        rooflineCard(details),
        loopsCard(details),
        threadsCard(details),
        callsCard(details),
        messagesSection(step, details),
        gpuCard(details),
        seriesCard(details),
        factsCard(step, details),
    ];
}

function showStep(report, index, go) {
    const step = report.steps[index];
    hideTip();
    document.title = `Job ${step.job}, step ${step.id} · jobprof`;
    fill(document.getElementById('report'), stepSections(step),
         report.allSteps > 1 && stepsCard(report, index, go));
    const link = ([id, name]) =>
        document.getElementById(id) && withAttributes(el('a', name), {href: `#${id}`});
    fill(document.getElementById('sections'), Object.entries(SECTIONS).map(link));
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
    followTheme();
    followSteps(report);
    followPrinting();
    followSearchKey();
}

main();
