// Draws the run that page.cc puts into the page. Everything from the run is set as textContent, so
// it stays text. Only the rows in view exist in the document.
'use strict';

/**
 * @typedef {object} Entry
 * @property {number} n Its number in the trace.
 * @property {number} t Seconds.
 * @property {string} kind
 * @property {number} node -1 for none.
 * @property {number} peer
 * @property {string} text
 * @property {string} [more]
 * @property {number} [read] When the peer read it; -1 for never.
 * @property {boolean} [behind] It led to the violation.
 */
/** @typedef {{label: string, nodes: number[], points: [number, number][]}} Series */
/**
 * @typedef {object} Run
 * @property {string} subject
 * @property {boolean} timed If not, each time is the number of a step.
 * @property {{rule: string, demand: string, detail: string} | null} violation
 * @property {string[]} nodes
 * @property {number[]} focus
 * @property {Entry[]} entries
 * @property {{title: string, series: Series[]}[]} plots
 */

const ROW = 22;
const MARGIN = 110;
const WIDE_LANE = 250;
const NARROW_LANE = 36;
const CHARACTER = 7.3;
const MOST_LANES = 60;
const MOST_CHECKBOXES = 200;
const MOST_SERIES = 6;
const MOST_FAULTS = 8;
const COLOURS = ['#3b73d9', '#d9822b', '#2e9e6b', '#b455c9', '#d4504c', '#7a8699'];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Run} */
const run = JSON.parse(String(byId('run').textContent));
const duration = run.entries.length > 0 ? run.entries[run.entries.length - 1].t : 0;
const kinds = new Set(run.entries.map((entry) => entry.kind));
const picked = new Set(run.focus.length > 0 ? run.focus : run.nodes.keys());
/** @type {Entry[]} */
let rows = [];
/** @type {Map<number, number>} The lane of each node in view. */
let lanes = new Map();
let laneWidth = WIDE_LANE;
let chosen = -1;

/**
 * @param {HTMLElement} parent
 * @param {string} tag
 * @param {string} className
 * @param {string} text
 * @param {Record<string, number>} [pixels]
 */
function add(parent, tag, className, text, pixels = {}) {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
  return element;
}

/** @param {number} node */
const laneCentre = (node) => MARGIN + laneWidth / 4 + laneWidth * (lanes.get(node) || 0);

// With one node picked, its partners show too. With more, only what passes among them.
/** @param {Entry} entry */
function isShown(entry) {
  if (!kinds.has(entry.kind)) return false;
  if (entry.node < 0) return true;
  if (entry.peer < 0) return picked.has(entry.node);
  const ends = Number(picked.has(entry.node)) + Number(picked.has(entry.peer));
  return ends >= Math.min(2, Math.max(1, picked.size));
}

function filter() {
  const selected = rows[chosen];
  rows = run.entries.filter(isShown);
  /** @type {Set<number>} */
  const inView = new Set();
  for (const entry of rows) inView.add(entry.node).add(entry.peer);
  inView.delete(-1);
  const nodes = [...inView].sort((a, b) => a - b);
  // Nodes past the limit share the last lane.
  lanes = new Map(nodes.map((node, index) => [node, Math.min(index, MOST_LANES - 1)]));
  const room = byId('diagram').clientWidth - MARGIN - 20;
  laneWidth = Math.max(NARROW_LANE, Math.min(WIDE_LANE, room / nodes.length));
  byId('lanes').replaceChildren();
  nodes.slice(0, MOST_LANES).forEach((node, index) => {
    const crowded = index === MOST_LANES - 1 && nodes.length > MOST_LANES;
    const name = crowded ? `${nodes.length - index} more nodes` : run.nodes[node];
    add(byId('lanes'), 'span', '', name,
        {left: laneCentre(node) - laneWidth / 2, width: laneWidth});
  });
  const width = `${MARGIN + laneWidth * Math.min(nodes.length, MOST_LANES)}px`;
  byId('lanes').style.width = byId('rows').style.width = width;
  byId('rows').style.height = `${(rows.length + 1) * ROW}px`;
  byId('count').textContent = `${rows.length} of ${run.entries.length} events`;
  listFaults();
  choose(selected ? rowAt(selected.t) : rows.length - 1);
}

// The page opens at the end of the run, which may be far from the faults that led there.
function listFaults() {
  const faults = [...rows.keys()].filter((index) => rows[index].kind === 'fault');
  byId('faults').replaceChildren();
  if (faults.length === 0) return;
  const which = faults.length > MOST_FAULTS ? ` (last ${MOST_FAULTS} of ${faults.length})` : '';
  add(byId('faults'), 'h2', '', `Faults${which}`);
  for (const index of faults.slice(-MOST_FAULTS)) {
    const {t, node, text} = rows[index];
    const label = `${t.toFixed(3)} ${node < 0 ? '' : `${run.nodes[node]}: `}${text}`;
    add(byId('faults'), 'button', '', label).onclick = () => choose(index);
  }
}

/** @param {number} time */
function rowAt(time) {
  const index = rows.findIndex((entry) => entry.t >= time);
  return index < 0 ? rows.length - 1 : index;
}

/**
 * @param {Entry} entry
 * @param {number} index
 */
function drawRow(entry, index) {
  const row = add(byId('rows'), 'div', `row ${entry.kind}`, '', {top: index * ROW});
  row.classList.toggle('behind', Boolean(entry.behind));
  row.classList.toggle('chosen', index === chosen);
  row.onclick = () => choose(index);
  add(row, 'span', 'time', entry.t.toFixed(run.timed ? 6 : 0));
  let left = laneCentre(entry.node);
  if (entry.kind === 'packet') {
    const to = laneCentre(entry.peer);
    const arrow =
        add(row, 'span', 'arrow', '', {left: Math.min(left, to), width: Math.abs(to - left)});
    arrow.classList.toggle('back', to < left);
    arrow.classList.toggle('lost', entry.read === -1);
    left = Math.min(left, to) + 6;
  }
  const partner = entry.kind !== 'packet' && entry.peer >= 0 ? ` (${run.nodes[entry.peer]})` : '';
  // A narrow lane's heading is cut short, so its rows say whose they are.
  const owner = laneWidth < WIDE_LANE / 2 && entry.node >= 0 ? `${run.nodes[entry.node]}: ` : '';
  const text = owner + entry.text + partner;
  const view = byId('diagram');
  const lastFit = view.scrollLeft + view.clientWidth - CHARACTER * text.length - 14;
  add(row, 'span', 'text', text, {left: Math.max(MARGIN, Math.min(left, lastFit))});
}

function drawRows() {
  const view = byId('diagram');
  byId('rows').replaceChildren();
  for (const node of [...lanes.keys()].slice(0, MOST_LANES)) {
    add(byId('rows'), 'div', 'lifeline', '', {left: laneCentre(node)});
  }
  const first = Math.max(0, Math.floor(view.scrollTop / ROW) - 10);
  rows.slice(first, first + Math.ceil(view.clientHeight / ROW) + 20)
      .forEach((entry, offset) => drawRow(entry, first + offset));
}

/** @param {Entry} entry */
function describe(entry) {
  const when = run.timed ? `${entry.t.toFixed(6)} s` : `step ${entry.t}`;
  const lines = [entry.text, '', `${entry.kind} at ${when}`];
  if (entry.n > 0) lines.push(`event ${entry.n}`);
  const who = [entry.node, entry.peer].filter((node) => node >= 0).map((node) => run.nodes[node]);
  if (who.length > 0) lines.push(who.join(entry.kind === 'packet' ? ' to ' : ', with '));
  if (entry.read !== undefined) {
    lines.push(entry.read < 0 ? 'never read' : `read at ${entry.read.toFixed(6)} s`);
  }
  if (entry.more) lines.push('', entry.more);
  return lines.join('\n');
}

/** @param {number} index */
function choose(index) {
  chosen = Math.max(0, Math.min(index, rows.length - 1));
  const view = byId('diagram');
  const top = chosen * ROW;
  if (top < view.scrollTop || top > view.scrollTop + view.clientHeight - 3 * ROW) {
    view.scrollTop = top - view.clientHeight / 2;
  }
  byId('detail').textContent = rows.length > 0 ? describe(rows[chosen]) : 'Nothing is shown.';
  drawRows();
  drawPlots();
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Series[]} all
 */
function drawPlot(canvas, all) {
  const [width, height, scale] = [canvas.clientWidth, canvas.clientHeight, window.devicePixelRatio];
  canvas.width = width * scale;
  canvas.height = height * scale;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(scale, scale);
  let most = 0;
  for (const series of all)
    for (const [, value] of series.points) most = Math.max(most, value);
  const x = (/** @type {number} */ time) => 2 + (time / (duration || 1)) * (width - 4);
  const y = (/** @type {number} */ value) => height - 14 - (value / (most || 1)) * (height - 28);
  all.forEach((series, index) => {
    pen.strokeStyle = pen.fillStyle = COLOURS[index];
    pen.beginPath();
    series.points.forEach(([time, value], i) => {
      pen.lineTo(x(time), y(value));
      pen.lineTo(x(i + 1 < series.points.length ? series.points[i + 1][0] : duration), y(value));
    });
    pen.stroke();
  });
  pen.fillStyle = '#8892a4';
  if (rows.length > 0) pen.fillRect(x(rows[chosen].t), 12, 1, height - 24);
  pen.fillText(String(Number(most.toPrecision(4))), 2, 9);
  pen.fillText('0', 2, height - 2);
  pen.textAlign = 'right';
  pen.fillText(`${Number(duration.toPrecision(4))} s`, width, height - 2);
  canvas.onclick = (event) => choose(rowAt((event.offsetX / width) * duration));
}

function drawPlots() {
  byId('plots').replaceChildren();
  for (const plot of run.plots) {
    const all = plot.series.filter((series) => series.nodes.every((node) => lanes.has(node)));
    if (all.length === 0) continue;
    const shown = all.slice(0, MOST_SERIES);
    add(byId('plots'), 'h2', '', plot.title);
    drawPlot(/** @type {HTMLCanvasElement} */ (add(byId('plots'), 'canvas', '', '')), shown);
    const legend = add(byId('plots'), 'div', 'legend', '');
    shown.forEach((series, index) => {
      add(legend, 'span', '', series.label).style.color = COLOURS[index];
    });
    if (all.length > shown.length) add(legend, 'span', '', `and ${all.length - shown.length} more`);
  }
}

/**
 * @template T
 * @param {HTMLElement} parent
 * @param {string} name
 * @param {Set<T>} set
 * @param {T} member
 */
function addCheckbox(parent, name, set, member) {
  const label = add(parent, 'label', '', '');
  const box = /** @type {HTMLInputElement} */ (add(label, 'input', '', ''));
  box.type = 'checkbox';
  box.checked = set.has(member);
  box.onchange = () => {
    if (!set.delete(member)) set.add(member);
    filter();
  };
  label.append(` ${name}`);
}

function nodesFound() {
  const wanted = /** @type {HTMLInputElement} */ (byId('find')).value;
  return [...run.nodes.keys()].filter((node) => run.nodes[node].includes(wanted));
}

function listNodes() {
  byId('nodes').replaceChildren();
  for (const node of nodesFound().slice(0, MOST_CHECKBOXES)) {
    addCheckbox(byId('nodes'), run.nodes[node], picked, node);
  }
}

/** @param {(node: number) => void} change */
function changeFound(change) {
  nodesFound().forEach(change);
  listNodes();
  filter();
}

function start() {
  const {violation} = run;
  byId('verdict').className = violation ? 'broken' : '';
  document.title = byId('headline').textContent =
      violation ? `Broke ${violation.rule}` : 'No rule broke';
  byId('demand').textContent = violation ? violation.demand : '';
  byId('cause').textContent = violation ? violation.detail : '';
  byId('subject').textContent = run.subject;
  for (const kind of [...kinds].sort()) addCheckbox(byId('kinds'), kind, kinds, kind);
  byId('find').oninput = listNodes;
  byId('all').onclick = () => changeFound((node) => picked.add(node));
  byId('none').onclick = () => changeFound((node) => picked.delete(node));
  byId('diagram').onscroll = window.onresize = drawRows;
  byId('diagram').onkeydown = (event) => {
    if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    choose(chosen + (event.key === 'ArrowUp' ? -1 : 1));
  };
  listNodes();
  filter();
}

start();
