// What the address stands for. Each part is worked out again only when what it depends on has changed.

import { BottomUp, TopDown } from "./boxes.js";
import { data, labels } from "./data.js";
import { search } from "./search.js";
import { storedTree } from "./tree.js";
import { figuresOf, storedFigures, sumOf, sumRows } from "./weights.js";
import { findSubject } from "./zoom.js";

/** @typedef {import("./boxes.js").Amounts} Amounts */
/** @typedef {import("./data.js").EventData} EventData */
/** @typedef {import("./tree.js").Tree} Tree */
/** @typedef {import("./weights.js").Filter} Filter */

export const isComparison = data.profiles.length > 1;

export class Model {
  /** @param {import("./address.js").Address} address */
  constructor(address) {
    this.address = address;
    /** @type {Map<string, {inputs: unknown[], value: any}>} */
    this.known = new Map();
  }

  /**
   * @template Value
   * @param {string} name @param {unknown[]} inputs @param {() => Value} compute
   * @returns {Value}
   */
  cached(name, inputs, compute) {
    const known = this.known.get(name);
    if (known?.inputs.every((input, at) => input === inputs[at])) return known.value;
    const value = compute();
    this.known.set(name, { inputs, value });
    return value;
  }

  /** The profile whose weights are the widths. */
  get profile() {
    return data.profiles[this.address.get("side") === "before" ? 0 : data.profiles.length - 1];
  }

  get event() {
    const events = this.profile.events;
    return events.find((event) => event.name === this.address.get("event")) ?? events[0];
  }

  /** The event that it is compared with, if a change is shown. */
  get earlier() {
    return isComparison && !this.address.get("side") ? data.profiles[0].events[0] : null;
  }

  /** @returns {Filter | null} */
  get filter() {
    return null;
  }

  get isBottomUp() {
    const direction = this.address.get("direction");
    return data.isTreeReversed || (direction ? direction === "bottom-up" : data.reverse);
  }

  /** @returns {Amounts} By node of the stored tree. */
  get amounts() {
    const { event, earlier, filter } = this;
    return this.cached("amounts", [event, earlier, filter], () => ({
      ...sumRows(event.stacks, storedTree.size, filter),
      before: earlier && sumRows(earlier.stacks, storedTree.size, null).weight,
    }));
  }

  get all() {
    const { weight, samples, before } = this.amounts;
    return this.cached("all", [weight], () => ({
      weight: sumOf(weight),
      samples: sumOf(samples),
      before: before ? sumOf(before) : 0,
    }));
  }

  get figures() {
    const weight = this.amounts.weight;
    if (!this.filter) return storedFigures(this.event);
    return this.cached("figures", [weight], () => figuresOf(weight));
  }

  /** The function with the most self weight. */
  get hottest() {
    const self = this.figures.self;
    const isHotter = (/** @type {number} */ label, /** @type {number} */ other) =>
      labels[label].isFunction && self[label] > self[other];
    return labels.reduce((most, _, label) => (isHotter(label, most) ? label : most), 0);
  }

  /** The label of the function that was chosen, or 0. */
  get chosen() {
    const [name, origin] = [this.address.get("function"), this.address.get("in")];
    return this.cached("chosen", [name, origin], () => {
      const named = [...labels.keys()].filter(
        (it) => labels[it].isFunction && labels[it].name === name,
      );
      return named.find((label) => originOf(label) === origin) ?? named[0] ?? 0;
    });
  }

  /** @returns {{tree: Tree, amounts: Amounts}} What the boxes are made of. */
  get stacks() {
    return { tree: storedTree, amounts: this.amounts };
  }

  get boxes() {
    const { tree, amounts } = this.stacks;
    const mustTurn = this.isBottomUp && !data.isTreeReversed;
    const make = () => new (mustTurn ? BottomUp : TopDown)(tree, amounts);
    return this.cached("boxes", [amounts, mustTurn], make);
  }

  get subject() {
    const [name, path, among] = ["zoom", "path", "among"].map((it) => this.address.get(it));
    const find = () => findSubject(this.boxes, name, path, among);
    return this.cached("subject", [this.boxes, name, path, among], find);
  }

  get isZoomed() {
    return this.subject.boxes[0] !== this.boxes.root;
  }

  get matches() {
    const text = this.address.get("search").trim();
    return this.cached("matches", [text], () => (text ? search(text) : null));
  }

  /** Gives the weight of a box's stacks that have a match. */
  get matched() {
    const { boxes, matches } = this;
    return this.cached("matched", [boxes, matches], () =>
      matches ? boxes.matcher(matches.marks) : () => 0,
    );
  }

  /**
   * The difference between two weights, as a share: of each one's own profile, or with `--absolute`
   * of the earlier.
   * @param {number} before @param {number} after
   */
  change(before, after) {
    const [earlier, later] = [Math.max(this.all.before, 1), Math.max(this.all.weight, 1)];
    return after / (data.absolute ? earlier : later) - before / earlier;
  }
}

/** @param {number} label */
export function choiceChanges(label) {
  const { name, isFunction } = labels[label];
  return isFunction ? { function: name, in: originOf(label) } : { function: "", in: "" };
}

/**
 * What tells it from other functions of its name.
 * @param {number} label
 */
function originOf(label) {
  const { library, isInlined } = labels[label];
  return isInlined ? `${library} inlined` : library;
}
