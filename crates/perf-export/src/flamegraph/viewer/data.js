// What the file holds. `data.rs` writes it.

/**
 * Samples by track, slice of time and target, which is a node or a row of code.
 * @typedef {{count: number, period: number, numbers: string}} Packed
 */

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} unit `ns` for time.
 * @property {string} measure Words to follow an amount of time.
 * @property {string | null} wait The kind of wait that all its samples are, if any.
 * @property {string} figures Each label's self and total weight.
 * @property {Packed} stacks
 * @property {Packed} code Only a page has this.
 */

/**
 * @typedef {object} TimelineData
 * @property {string} start In nanoseconds, as `slice` is.
 * @property {number} slice
 * @property {number} slices They count from 1.
 * @property {{name: string, tid: number | null}[]} tracks
 */

/**
 * @typedef {object} CodeRow
 * @property {string | null} address
 * @property {string | null} instruction
 * @property {boolean} followsGap
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} source
 * @property {string | null} inlined
 */

/** @typedef {{label: number, first: number, rows: CodeRow[], notes: string[]}} Listing */

/**
 * An SVG has only the events.
 * @typedef {object} ProfileData
 * @property {EventData[]} events
 * @property {[name: string, value: string][]} facts
 * @property {TimelineData} timeline
 * @property {Listing[]} listings
 */

/**
 * @typedef {object} Settings
 * @property {string[]} changeFills
 * @property {number} leastFullChange
 * @property {string} sharedFill
 * @property {string} blockedFill
 * @property {string} runnableFill
 * @property {number} row
 * @property {number} column
 * @property {number} padding
 * @property {number} narrowest
 * @property {number} widestShared
 * @property {number} faintest
 */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {boolean} inverted
 * @property {boolean} reverse
 * @property {boolean} absolute
 * @property {boolean} isTreeReversed
 * @property {Settings} settings
 * @property {string[]} notes
 * @property {[kind: string, fill: string, library: string, forms: string[]][]} labels
 * @property {string} nodes For each, how many before it are complete, and its label.
 * @property {ProfileData[]} profiles One, or the earlier and the later.
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent || "");
export const settings = data.settings;

/** They are in the order of drawing. The first is the root's, which is no frame of any stack. */
export const labels = data.labels.map(([kind, fill, library, forms]) => ({
  name: forms[0],
  kind,
  fill,
  library,
  /** The name, and ever shorter forms of it. */
  forms,
  isFunction: !["thread", "cut stack", "folded"].includes(kind),
  isInlined: kind.startsWith("inlined"),
  isWait: kind === "blocked" || kind === "waiting for a CPU",
}));

export const hasFoldedFrames = labels.some((label) => label.kind === "folded");

export const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const DIGIT_VALUES = new Uint8Array(128);
[...DIGITS].forEach((digit, value) => (DIGIT_VALUES[digit.charCodeAt(0)] = value));

/**
 * Reads what `packed.rs` wrote.
 * @param {string} text
 */
export function unpack(text) {
  const numbers = new Float64Array(text.length);
  let [count, factor] = [0, 1];
  for (let at = 0; at < text.length; at++) {
    const digit = DIGIT_VALUES[text.charCodeAt(at)];
    numbers[count] += (digit & 31) * factor;
    factor = digit < 32 ? 1 : factor * 32;
    if (digit < 32) count++;
  }
  return numbers.subarray(0, count);
}

/**
 * Has `compute` run once for each object.
 * @template {object} Key
 * @template Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
export function once(compute) {
  const known = new WeakMap();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}
