// A zoom by names, so that a link still finds its function in a new recording.
//
// `zoom` is the function's name. `path` has a short hash of each name on the way to it, and `among`
// those of the first and last of its children, if only some are shown.

import { DIGITS, labels } from "./data.js";

/** @typedef {import("./boxes.js").Box} Box */
/** @typedef {import("./boxes.js").Boxes} Boxes */

/**
 * One box or some siblings, and how that differs from what was asked for.
 * @typedef {{boxes: Box[], problem: string}} Subject
 */

const KEY_LENGTH = 3;
/** A function is looked for in the boxes that have at least this share. */
const LEAST_SOUGHT = 1e-4;

export const NO_ZOOM = { zoom: "", path: "", among: "", scroll: "" };

/** @param {Box[]} boxes One, or some siblings. */
export function zoomChanges(boxes) {
  const [first, last] = [boxes[0], boxes[boxes.length - 1]];
  const named = first === last ? first : first.parent;
  const keys = [];
  for (let box = named; box?.parent; box = box.parent) keys.push(keyOf(box));
  return {
    ...NO_ZOOM,
    zoom: named?.parent ? labels[named.label].name : "",
    path: keys.reverse().join(""),
    among: first === last ? "" : keyOf(first) + keyOf(last),
  };
}

/**
 * @param {Boxes} source @param {string} name @param {string} path @param {string} among
 * @returns {Subject}
 */
export function findSubject(source, name, path, among) {
  const exact = name ? follow(source, path) : source.root;
  if (name && (!exact || labels[exact.label].name !== name)) {
    const other = widestNamed(source, name);
    if (!other) return { boxes: [source.root], problem: "is not in this view" };
    return {
      boxes: [other],
      problem: path ? "has other callers here; this is its widest box" : "",
    };
  }
  const box = exact ?? source.root;
  const keys = among ? source.childrenOf(box).map(keyOf) : [];
  const first = keys.indexOf(among.slice(0, KEY_LENGTH));
  const last = keys.indexOf(among.slice(KEY_LENGTH), first);
  const boxes = first >= 0 && last >= 0 ? source.childrenOf(box).slice(first, last + 1) : [box];
  return { boxes, problem: "" };
}

/** @param {Boxes} source @param {string} path */
function follow(source, path) {
  /** @type {Box | undefined} */
  let box = source.root;
  for (let at = 0; box && at < path.length; at += KEY_LENGTH) {
    const key = path.slice(at, at + KEY_LENGTH);
    box = widest(source.childrenOf(box).filter((child) => keyOf(child) === key));
  }
  return box?.parent ? box : undefined;
}

/** @param {Boxes} source @param {string} name */
function widestNamed(source, name) {
  const found = [];
  const waiting = [source.root];
  for (let box; (box = waiting.pop());) {
    for (const child of source.childrenOf(box)) {
      if (labels[child.label].name === name) found.push(child);
      else if (child.weight >= LEAST_SOUGHT * source.root.weight) waiting.push(child);
    }
  }
  return widest(found);
}

/** @param {Box[]} boxes @returns {Box | undefined} */
function widest(boxes) {
  return boxes.reduce((most, box) => (box.weight > most.weight ? box : most), boxes[0]);
}

/** @param {Box} box FNV-1a, of its kind, name and library. */
function keyOf({ label }) {
  const text = labels[label].kind + labels[label].name + labels[label].library;
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  hash ^= hash >>> 16;
  return DIGITS[hash & 63] + DIGITS[(hash >> 6) & 63] + DIGITS[(hash >> 12) & 63];
}
