// Zoom, search and details. Only the boxes that can be seen are elements; shares come from the
// whole tree.
"use strict";

/**
 * @typedef {object} Settings
 * @property {string} unit
 * @property {boolean} inverted
 * @property {number | null} fullChange In a differential graph, what gets the strongest colour.
 * @property {string[]} changeFills
 * @property {string} sharedFill
 * @property {number} margin
 * @property {number} header
 * @property {number} row
 * @property {number} column
 * @property {number} padding
 * @property {number} narrowest
 * @property {number} widestShared
 * @property {number} faintest
 */

/**
 * @typedef {object} Data
 * @property {Settings} settings
 * @property {[kind: string, fill: string, forms: string[]][]} labels
 * @property {number[][]} stacks Each is the number of frames shared with the one before, its
 *   weight, samples and earlier weight, and then the labels of its other frames.
 */

/**
 * The nodes from `first` up to `end`: some siblings, with their descendants.
 * @typedef {{first: number, end: number}} Span
 * @typedef {Span & {role: "frame" | "shared" | "ancestor", x: number, width: number}} Tile
 */

/** Nodes are numbers. Each is followed by its descendants. */
class Tree {
  /** @param {number[][]} stacks */
  constructor(stacks) {
    this.size = stacks.reduce((size, stack) => size + stack.length - 4, 0);
    this.label = new Uint32Array(this.size);
    this.depth = new Uint32Array(this.size);
    this.parent = new Uint32Array(this.size);
    /** The node after each one's last descendant. */
    this.end = new Uint32Array(this.size);
    // Running sums over the nodes before each, which give any span's total by one subtraction.
    this.weights = new Float64Array(this.size + 1);
    this.samples = new Float64Array(this.size + 1);
    this.befores = new Float64Array(this.size + 1);

    const sums = [this.weights, this.samples, this.befores];
    /** @type {number[]} */
    const path = [];
    let node = 0;
    for (const stack of stacks) {
      for (const closed of path.splice(stack[0])) this.end[closed] = node;
      for (let at = 4; at < stack.length; at++, node++) {
        this.label[node] = stack[at];
        this.depth[node] = path.length;
        this.parent[node] = path.length > 0 ? path[path.length - 1] : 0;
        path.push(node);
        for (const sum of sums) sum[node + 1] = sum[node];
      }
      sums.forEach((sum, column) => (sum[node] += stack[1 + column]));
    }
    for (const closed of path) this.end[closed] = node;

    /** The weight to the left of each node. */
    this.offset = new Float64Array(this.size);
    for (node = 1; node < this.size; node++) {
      const parent = this.parent[node];
      this.offset[node] = this.offset[parent] + this.weights[node] - this.weights[parent + 1];
    }
  }

  /** @param {number} node @returns {Span} */
  span(node) {
    return { first: node, end: this.end[node] };
  }

  /** @param {Span} span */
  weight(span, sums = this.weights) {
    return sums[span.end] - sums[span.first];
  }

  /**
   * The weight of the stacks in `span` that have a marked label, each counted once.
   * @param {Span} span @param {boolean[]} marks
   */
  marked(span, marks) {
    for (let node = span.first; node > 0; ) {
      node = this.parent[node];
      if (marks[this.label[node]]) return this.weight(span);
    }
    return this.markedWithin(span, marks);
  }

  /**
   * The same, whatever the span's ancestors are.
   * @param {Span} span @param {boolean[]} marks
   */
  markedWithin(span, marks) {
    let weight = 0;
    for (let node = span.first; node < span.end; ) {
      const isMarked = marks[this.label[node]];
      if (isMarked) weight += this.weight(this.span(node));
      node = isMarked ? this.end[node] : node + 1;
    }
    return weight;
  }
}

/**
 * The boxes that show `zoom` in `width` pixels.
 * @param {Span} zoom @param {number} width
 */
function layOut(zoom, width) {
  const scale = width / Math.max(tree.weight(zoom), 1);
  const isNarrow = (/** @type {number} */ node) =>
    tree.weight(tree.span(node)) * scale < settings.narrowest;
  /** @type {Tile[]} */
  const tiles = [];
  for (let node = zoom.first; node > 0; ) {
    node = tree.parent[node];
    tiles.push({ ...tree.span(node), role: "ancestor", x: settings.margin, width });
  }
  for (let node = zoom.first; node < zoom.end; ) {
    const span = tree.span(node);
    const isShared = isNarrow(node);
    while (
      isShared &&
      span.end < zoom.end &&
      tree.depth[span.end] === tree.depth[node] &&
      isNarrow(span.end) &&
      tree.weight(span) * scale < settings.widestShared
    ) {
      span.end = tree.end[span.end];
    }
    const x = settings.margin + (tree.offset[node] - tree.offset[zoom.first]) * scale;
    const pixels = tree.weight(span) * scale;
    if (pixels >= settings.faintest) {
      tiles.push({ ...span, role: isShared ? "shared" : "frame", x, width: pixels });
    }
    node = isShared ? span.end : node + 1;
  }
  return tiles;
}

/**
 * The longest form of a name that fits.
 * @param {string[]} forms @param {number} width
 */
function fitted(forms, width) {
  const columns = Math.floor((width - 2 * settings.padding) / settings.column);
  if (columns < 3) return "";
  const widthOf = (/** @type {string} */ character) => (character < "\u1100" ? 1 : 2);
  const whole = forms.find((form) => [...form].reduce((sum, c) => sum + widthOf(c), 0) <= columns);
  if (whole !== undefined) return whole;
  let used = 0;
  return [...forms[forms.length - 1]].filter((c) => (used += widthOf(c)) < columns).join("") + "…";
}

/** @param {Tile} tile */
function fillOf(tile) {
  if (tile.role === "shared") return settings.sharedFill;
  if (settings.fullChange === null) return labels[tree.label[tile.first]][1];
  const change = tree.weight(tile) - tree.weight(tile, tree.befores);
  const middle = settings.changeFills.length >> 1;
  const strength = Math.sqrt(Math.min(Math.abs(change) / settings.fullChange, 1));
  return settings.changeFills[middle + Math.sign(change) * Math.round(strength * middle)];
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return `${share > 0 && share < 0.01 ? share.toPrecision(1) : share.toFixed(2)}%`;
}

/** @param {number} weight */
function amount(weight) {
  if (settings.unit !== "ns") return `${weight.toLocaleString("en")} ${settings.unit}`.trim();
  return weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} s` : `${(weight / 1e6).toFixed(2)} ms`;
}

/**
 * A name, and lines about it.
 * @param {Tile} tile
 */
function describe(tile) {
  const [kind, , [name]] = labels[tree.label[tile.first]];
  const weight = tree.weight(tile);
  const total = tree.weight(all);
  const samples = tree.weight(tile, tree.samples);
  const count = `${samples.toLocaleString("en")} sample${samples === 1 ? "" : "s"}`;
  const lines = [`${percent(weight, total)} of all · ${amount(weight)}`];
  if (samples > 0) lines[0] += ` · ${count}`;
  if (zoom.first > 0 && tile.role !== "ancestor") {
    lines.push(`${percent(weight, tree.weight(zoom))} of this view`);
  }
  if (settings.fullChange !== null) {
    const before = tree.weight(tile, tree.befores);
    const change = `${weight < before ? "−" : "+"}${percent(Math.abs(weight - before), before)}`;
    lines.push(before > 0 ? `${change} from ${amount(before)}` : "new");
  }
  if (tile.role === "shared") return ["Narrow frames: click to see them", ...lines];
  const own = tree.weight({ first: tile.first, end: tile.first + 1 });
  if (tile.first > 0) lines.push(`${kind} · ${percent(own, total)} of all ends here`);
  return [name, ...lines];
}

/**
 * Marks the labels that hold `text`, or match it as a regular expression. Case counts only if
 * there is a capital in it.
 * @param {string} text
 */
function search(text) {
  const hasCapital = text !== text.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;
  const names = labels.map(([, , [name]]) => name);
  const holds = names.map((name) => (hasCapital ? name : name.toLowerCase()).includes(text));
  // As an expression, a name such as `[unknown]` would match nearly everything.
  if (!holds.includes(true)) {
    try {
      pattern = new RegExp(text, hasCapital ? "" : "i");
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  // The first label is the root's, which is no frame of any stack.
  return names.map((name, label) => label > 0 && (pattern ? pattern.test(name) : holds[label]));
}

/** @param {Element} parent @param {string} tag @param {Record<string, string | number>} values */
function addSvg(parent, tag, values) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in values) element.setAttribute(name, String(values[name]));
  return parent.appendChild(element);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addHtml(parent, tag, properties) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  parent.append(Object.assign(element, properties));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} id */
function byId(id) {
  return /** @type {Element} */ (document.getElementById(id));
}

/** @type {Data} */
const { settings, labels, stacks } = JSON.parse(byId("data").textContent || "");
const tree = new Tree(stacks);
const all = tree.span(0);
const svg = document.documentElement;
const boxes = byId("frames");
const overlay = addSvg(byId("header"), "foreignObject", { width: "100%", height: "100%" });
const controls = addHtml(overlay, "div", { id: "controls" });
const resetButton = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom" });
const searchField = addHtml(controls, "input", {
  id: "search",
  type: "search",
  placeholder: "Search names, or a regex ( / )",
  spellcheck: false,
});
const statusLine = addHtml(controls, "div", { id: "status" });
const details = addHtml(overlay, "div", { id: "details", hidden: true });
const detailsName = addHtml(details, "div", { id: "name" });
const detailsLines = addHtml(details, "div", {});

let zoom = all;
/** The graph never gets lower, so that a click leaves its box where it was. */
let rows = 0;
/** @type {Map<EventTarget | null, Tile>} */
const drawn = new Map();

function draw() {
  const { header, row, margin, padding, inverted } = settings;
  const tiles = layOut(zoom, Math.max(svg.clientWidth - 2 * margin, 100));
  const oldRows = rows;
  rows = tiles.reduce((most, tile) => Math.max(most, tree.depth[tile.first] + 1), rows);
  svg.setAttribute("height", String(header + rows * row + margin));
  // Controls and details need room below a low graph.
  svg.style.minHeight = "100vh";

  boxes.replaceChildren();
  drawn.clear();
  for (const tile of tiles) {
    const { x, width } = tile;
    const depth = tree.depth[tile.first];
    const y = header + (inverted ? depth : rows - 1 - depth) * row;
    const values = { x, y, width, height: row - 1, fill: fillOf(tile), class: tile.role };
    drawn.set(addSvg(boxes, "rect", values), tile);
    const text = tile.role === "shared" ? "" : fitted(labels[tree.label[tile.first]][2], width);
    if (text) addSvg(boxes, "text", { x: x + padding, y: y + row - 5.5 }).textContent = text;
  }
  if (!inverted) scrollBy(0, (rows - oldRows) * row);
  resetButton.hidden = zoom.first === 0;
  details.hidden = true;
  highlight();
}

function highlight() {
  const text = searchField.value.trim();
  svg.classList.toggle("searching", text !== "");
  statusLine.textContent = "Click to zoom, Esc to reset";
  if (text === "") return;
  const marks = search(text);
  for (const [box, tile] of drawn) {
    const { classList } = /** @type {Element} */ (box);
    const isShared = tile.role === "shared";
    classList.toggle("match", !isShared && marks[tree.label[tile.first]]);
    classList.toggle("holds-match", isShared && tree.markedWithin(tile, marks) > 0);
  }
  const share = (/** @type {Span} */ span) => percent(tree.marked(span, marks), tree.weight(span));
  const inView = zoom.first > 0 ? `, ${share(zoom)} of this view` : "";
  statusLine.textContent = `Matched ${share(all)} of all${inView}`;
}

/** The address holds the view, so that Back undoes a zoom and a link shows what its sender saw. */
function address() {
  const view = new URLSearchParams();
  if (zoom.first > 0) view.set("zoom", `${zoom.first}-${zoom.end}`);
  if (searchField.value) view.set("search", searchField.value);
  return `#${view}`;
}

function showAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  const [first, end] = (view.get("zoom") || "").split("-").map(Number);
  // The link may be to an earlier graph of the same name.
  let next = first;
  while (next < end && tree.depth[next] === tree.depth[first]) next = tree.end[next];
  zoom = first < end && next === end ? { first, end } : all;
  searchField.value = view.get("search") || "";
  draw();
}

/** @param {Span} span */
function zoomTo({ first, end }) {
  if (first === zoom.first && end === zoom.end) return;
  zoom = { first, end };
  draw();
  history.pushState(null, "", address());
}

function searchChanged() {
  highlight();
  history.replaceState(null, "", address());
}

/** @param {MouseEvent} event */
function showDetails({ target, clientX, clientY }) {
  const tile = drawn.get(target);
  details.hidden = !tile;
  if (!tile) return;
  const [name, ...lines] = describe(tile);
  detailsName.textContent = name;
  detailsLines.textContent = lines.join("\n");
  const { offsetWidth, offsetHeight } = details;
  const top = clientY + 18 + offsetHeight < innerHeight ? clientY + 18 : clientY - 12 - offsetHeight;
  details.style.left = `${Math.max(Math.min(clientX + 12, svg.clientWidth - offsetWidth - 4), 0)}px`;
  details.style.top = `${Math.max(top, 0)}px`;
}

addEventListener("click", ({ target }) => {
  const span = target === resetButton ? all : drawn.get(target);
  if (span) zoomTo(span);
});
addEventListener("keydown", (event) => {
  const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (isFind || (event.key === "/" && event.target !== searchField)) {
    event.preventDefault();
    searchField.focus();
    searchField.select();
  } else if (event.key === "Escape" && searchField.value) {
    searchField.value = "";
    searchChanged();
  } else if (event.key === "Escape") {
    zoomTo(all);
  }
});
searchField.addEventListener("input", searchChanged);
addEventListener("mousemove", showDetails);
svg.addEventListener("mouseleave", () => (details.hidden = true));
addEventListener("scroll", () => byId("header").setAttribute("transform", `translate(0 ${scrollY})`));
addEventListener("resize", draw);
addEventListener("popstate", showAddress);

svg.classList.add("live");
svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
showAddress();
