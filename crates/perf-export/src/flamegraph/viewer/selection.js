// The threads and the range of time that narrow every view of a page.
//
// In the address, `from` and `to` are seconds on the timeline, and each `thread` is a name and a number.

import { Model } from "./model.js";
import { withoutRecursion } from "./recursion.js";
import { storedTree } from "./tree.js";

/** @typedef {import("./data.js").TimelineData} TimelineData */

export const NO_SELECTION = { from: "", to: "", thread: "" };

export class PageModel extends Model {
  /** Two profiles have no time or threads in common, so their change has no selection. */
  get filter() {
    const { timeline } = this.profile;
    const [from, to] = [this.address.get("from"), this.address.get("to")];
    const threads = this.address.values.getAll("thread");
    if (this.earlier) return null;
    return this.cached("filter", [timeline, from, to, threads.join("\n")], () => {
      const tracks = new Set(threads.flatMap((thread) => tracksCalled(timeline, thread)));
      const edge = (/** @type {string} */ seconds) =>
        Math.round((parseFloat(seconds) * 1e9) / timeline.slice);
      if (timeline.slices === 0 || (isNaN(edge(from)) && isNaN(edge(to)))) {
        return tracks.size > 0 ? { tracks, first: 0, last: Infinity } : null;
      }
      const first = Math.min(Math.max(edge(from) || 0, 0) + 1, timeline.slices);
      const last = isNaN(edge(to)) ? timeline.slices : Math.min(edge(to), timeline.slices);
      return { tracks, first, last: Math.max(last, first) };
    });
  }

  get stacks() {
    if (!this.address.get("recursion")) return super.stacks;
    return this.cached("stacks", [this.amounts], () => withoutRecursion(storedTree, this.amounts));
  }
}

/** @param {TimelineData["tracks"][number]} track */
export function trackName({ name, tid }) {
  return tid === null ? name : `${name} ${tid}`;
}

/**
 * In a new recording, threads have their old names and other numbers.
 * @param {TimelineData} timeline @param {string} thread
 */
function tracksCalled({ tracks }, thread) {
  const exact = tracks.flatMap((track, at) => (trackName(track) === thread ? [at] : []));
  const name = thread.replace(/ \d+$/, "");
  return exact.length > 0
    ? exact
    : tracks.flatMap((track, at) => (track.name === name ? [at] : []));
}

/**
 * The seconds on the timeline at which `count` slices end.
 * @param {TimelineData} timeline @param {number} count
 */
export function secondsAfter({ slice }, count) {
  return String((count * slice) / 1e9);
}

/**
 * The flag that gives other commands the same slices.
 * @param {TimelineData} timeline @param {import("./weights.js").Filter} filter
 */
export function timeFlag({ start, slice }, { first, last }) {
  const seconds = (/** @type {number} */ count, /** @type {bigint} */ less) => {
    const digits = String(BigInt(start) + BigInt(count) * BigInt(slice) - less).padStart(10, "0");
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0+$/, "");
  };
  return `--time ${seconds(first - 1, BigInt(0))},${seconds(last, BigInt(1))}`;
}
