// Draws what each thread did when: its samples as bars, and its waits as bands behind them.

import { labels, settings } from "./data.js";
import { selfLabels, storedTree } from "./tree.js";
import { rowsOf } from "./weights.js";

/** @typedef {import("./data.js").EventData} EventData */
/** @typedef {import("./data.js").ProfileData} ProfileData */

export const TRACK_HEIGHT = 20;
/** More tracks than this do not fit, so one for all of them comes first. */
const MOST_WITHOUT_SUM = 4;
const RUNNING_FILL = "#f08a3c";
/** The least width of a bar, in pixels. */
const BAR_WIDTH = 3;

/** @param {import("./data.js").TimelineData} timeline */
export function hasSumTrack({ tracks }) {
  return tracks.length > MOST_WITHOUT_SUM;
}

/**
 * By kind, the weight in each slice of each track. The waits of every event are included.
 * @param {ProfileData} profile @param {EventData} chosen
 */
export function activityOf({ timeline, events }, chosen) {
  const { slice: length, slices, tracks } = timeline;
  const none = () => new Float64Array(tracks.length * slices);
  /** @type {Record<string, Float64Array>} */
  const activity = { running: none(), blocked: none(), "waiting for a CPU": none() };
  const owners = selfLabels(storedTree);
  for (const event of events.filter((event) => event === chosen || event.wait)) {
    const { cells, target, weight } = rowsOf(event.stacks);
    for (const { track, slice, start, end } of cells.filter((cell) => cell.slice > 0)) {
      const [first, own] = [track * slices, track * slices + slice - 1];
      for (let row = start; row < end; row++) {
        const owner = labels[owners[target[row]]];
        const wait = event.wait ?? (owner.isWait ? owner.kind : null);
        if (!wait) activity.running[own] += weight[row];
        // A wait is sampled when it ends.
        for (
          let at = own, left = weight[row];
          wait && left > 0 && at >= first;
          at--, left -= length
        ) {
          activity[wait][at] += Math.min(left, length);
        }
      }
    }
  }
  return activity;
}

/**
 * @param {HTMLCanvasElement} canvas @param {import("./data.js").TimelineData} timeline
 * @param {Record<string, Float64Array>} activity
 */
export function drawActivity(canvas, timeline, activity) {
  const { slice, slices, tracks } = timeline;
  const firstRow = Number(hasSumTrack(timeline));
  const [width, height] = [canvas.clientWidth, (firstRow + tracks.length) * TRACK_HEIGHT];
  canvas.style.height = `${height}px`;
  const scale = Math.min(devicePixelRatio, 2);
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const pen = canvas.getContext("2d");
  if (!pen || width === 0) return;
  pen.scale(scale, scale);
  const perBar = Math.ceil((slices * BAR_WIDTH) / width);
  const barsOf = (/** @type {Float64Array} */ weights) =>
    tracks.map((_, track) => {
      const bars = new Float64Array(Math.ceil(slices / perBar));
      for (let at = 0; at < slices; at++)
        bars[Math.floor(at / perBar)] += weights[track * slices + at];
      return bars;
    });
  const draw = (
    /** @type {Float64Array[]} */ all,
    /** @type {number} */ full,
    /** @type {string} */ fill,
    top = firstRow,
  ) => {
    const barWidth = (width * perBar) / slices;
    pen.fillStyle = fill;
    all.forEach((bars, track) =>
      bars.forEach((weight, bar) => {
        if (weight === 0) return;
        const barHeight = Math.max(Math.min(weight / full, 1) * (TRACK_HEIGHT - 3), 1);
        const [left, right] = [Math.round(bar * barWidth), Math.round((bar + 1) * barWidth)];
        pen.fillRect(
          left,
          (top + track + 1) * TRACK_HEIGHT - 1 - barHeight,
          right - left,
          barHeight,
        );
      }),
    );
  };
  draw(barsOf(activity.blocked), perBar * slice, `${settings.blockedFill}80`);
  draw(barsOf(activity["waiting for a CPU"]), perBar * slice, settings.runnableFill);
  const running = barsOf(activity.running);
  const most = running.reduce((most, bars) => Math.max(most, ...bars), 0);
  draw(running, most, RUNNING_FILL);
  if (!hasSumTrack(timeline)) return;
  const sums = running[0].map((_, bar) => running.reduce((sum, bars) => sum + bars[bar], 0));
  draw([sums], Math.max(...sums), RUNNING_FILL, 0);
}
