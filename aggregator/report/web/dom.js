// Builds elements. Text only ever becomes text nodes, so no name in a profile can become markup.
'use strict';

// `spec` is a tag with classes, as in "p.note". Children may be nested in arrays; null and false
// are skipped.
function el(spec, ...children) {
    const [tag, ...classes] = spec.split('.');
    const element = document.createElement(tag);
    element.classList.add(...classes);
    fill(element, children);
    return element;
}

function fill(element, ...children) {
    element.replaceChildren(...children.flat(Infinity).filter(c => c != null && c !== false));
}

function withAttributes(element, attributes) {
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, value);
    return element;
}

// Sets lengths as shares of the parent, as in {left: 0.5}.
function placed(element, shares) {
    for (const [name, share] of Object.entries(shares))
        element.style[name] = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
    return element;
}

function svg(tag, attributes, ...children) {
    const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
    element.append(...children);
    return withAttributes(element, attributes);
}

function button(spec, label, onClick) {
    const element = withAttributes(el(spec, label), {type: 'button'});
    element.addEventListener('click', onClick);
    return element;
}

// `onChange` gets the index of the chosen label.
function choice(name, labels, onChange) {
    const select = el('select', labels.map(label => el('option', label)));
    select.addEventListener('change', () => onChange(select.selectedIndex));
    return withAttributes(select, {'aria-label': name});
}

function card(id, title, controls, ...content) {
    const head = el('div.head', el('h2', title), controls && el('div.controls', controls));
    return withAttributes(el('section.card', head, content), {id});
}

function note(...content) {
    return el('p.note', content);
}

function nothing(text) {
    return el('p.nothing', text);
}

// Says so if the page has only the first rows of a table.
function leftOut(table, what) {
    const more = table.all - table.rows.length;
    return more > 0 && el('p.note.left-out', `Left out of this page: ${count(more)} more ${what}. `,
                          el('code', 'jobprof report --format json'), ' has them all.');
}
