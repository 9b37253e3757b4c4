// The tracks of the threads, on which a range of time and a set of threads are selected.

import { TRACK_HEIGHT, activityOf, drawActivity, hasSumTrack } from "./activity.js";
import { button, html, refill } from "./dom.js";
import { NO_SELECTION, secondsAfter, timeFlag, trackName } from "./selection.js";

/** A shorter drag, in pixels, is a click, which selects all time again. */
const LEAST_DRAG = 4;

export class Timeline {
  /** @param {import("./model.js").Model} model */
  constructor(model) {
    this.model = model;
    this.names = html("div", { id: "threads" });
    this.canvas = html("canvas", { "aria-hidden": "true" });
    this.range = html("div", { id: "range" });
    this.plot = html("div", { id: "plot" }, this.canvas, this.range);
    this.from = this.newField("from");
    this.to = this.newField("to");
    this.flag = html("code", { id: "time-flag", title: "Gives other commands the same range" });
    this.clear = button("Select all", () => model.address.go(NO_SELECTION), {
      id: "clear",
      class: "link",
    });
    this.fields = html(
      "span",
      {},
      html("label", {}, "From ", this.from),
      html("label", {}, " to ", this.to, " s"),
    );
    this.hint = html(
      "span",
      { class: "hint" },
      "Drag to select a time, and press a name to select a thread",
    );
    const controls = html(
      "div",
      { id: "time-controls" },
      this.fields,
      this.clear,
      this.flag,
      this.hint,
    );
    const tracks = html("div", { id: "tracks" }, this.names, this.plot);
    this.element = html("section", { id: "timeline", "aria-label": "Timeline" }, tracks, controls);

    /** @type {number | null} Where on the plot a drag began. */
    this.dragStart = null;
    this.plot.addEventListener("pointerdown", (event) => {
      this.dragStart = event.clientX - this.plot.getBoundingClientRect().left;
      this.plot.setPointerCapture(event.pointerId);
    });
    this.plot.addEventListener("pointermove", (event) => this.drag(event, false));
    this.plot.addEventListener("pointerup", (event) => this.drag(event, true));
    this.plot.addEventListener("pointercancel", () => {
      this.dragStart = null;
      this.show();
    });
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  show() {
    const { filter, profile, earlier } = this.model;
    const { timeline } = profile;
    this.element.hidden = earlier !== null;
    if (earlier) return;
    const isTimed = filter !== null && filter.first > 0;
    const [first, last] = isTimed ? [filter.first, filter.last] : [1, timeline.slices];
    this.from.value = secondsAfter(timeline, first - 1);
    this.to.value = secondsAfter(timeline, last);
    this.from.step = this.to.step = secondsAfter(timeline, 1);
    this.fields.hidden = this.plot.hidden = timeline.slices === 0;
    this.flag.textContent = isTimed ? timeFlag(timeline, filter) : "";
    [this.clear.hidden, this.hint.hidden] = [!filter, filter !== null];
    this.mark(first, last);

    const control = (/** @type {string} */ name, /** @type {number} */ track) => {
      const isChosen = filter !== null && filter.tracks.has(track);
      const attributes = {
        title: name,
        "data-key": String(track),
        "aria-pressed": String(isChosen),
      };
      return button(name, () => this.toggle(track), {
        ...attributes,
        style: `height: ${TRACK_HEIGHT}px`,
      });
    };
    const all = button("all threads", () => this.model.address.go({ thread: "" }), {
      "data-key": "all",
      style: `height: ${TRACK_HEIGHT}px`,
    });
    all.hidden = !hasSumTrack(timeline);
    this.model.cached("threads", [timeline, filter], () =>
      refill(this.names, all, ...timeline.tracks.map(trackName).map(control)),
    );
    this.draw();
  }

  draw() {
    const { model, canvas } = this;
    const { profile, event } = model;
    if (model.earlier || profile.timeline.slices === 0) return;
    const activity = model.cached("activity", [event], () => activityOf(profile, event));
    model.cached("tracks", [activity, canvas.clientWidth], () =>
      drawActivity(canvas, profile.timeline, activity),
    );
  }

  /** @param {number} first @param {number} last */
  mark(first, last) {
    const slices = this.model.profile.timeline.slices;
    this.range.hidden = first === 1 && last === slices;
    this.range.style.left = `${(100 * (first - 1)) / slices}%`;
    this.range.style.width = `${(100 * (last - first + 1)) / slices}%`;
  }

  /** @param {PointerEvent} event @param {boolean} isDone */
  drag(event, isDone) {
    if (this.dragStart === null) return;
    const { timeline } = this.model.profile;
    const { left, width } = this.plot.getBoundingClientRect();
    const ends = [this.dragStart, event.clientX - left].sort((one, other) => one - other);
    const sliceAt = (/** @type {number} */ x) =>
      Math.min(Math.max(Math.ceil((x / width) * timeline.slices), 1), timeline.slices);
    const [first, last] = ends.map(sliceAt);
    this.mark(first, last);
    if (!isDone) return;
    this.dragStart = null;
    const range = { from: secondsAfter(timeline, first - 1), to: secondsAfter(timeline, last) };
    this.model.address.go({
      ...(ends[1] - ends[0] < LEAST_DRAG ? { from: "", to: "" } : range),
      scroll: "",
    });
  }

  /** @param {number} track */
  toggle(track) {
    const chosen = new Set(this.model.filter?.tracks);
    if (!chosen.delete(track)) chosen.add(track);
    const tracks = this.model.profile.timeline.tracks;
    this.model.address.go({ thread: [...chosen].map((it) => trackName(tracks[it])), scroll: "" });
  }

  /** @param {"from" | "to"} name */
  newField(name) {
    const field = html("input", { id: name, type: "number", min: "0" });
    field.addEventListener("change", () =>
      this.model.address.go({ [name]: field.value, scroll: "" }),
    );
    return field;
  }
}
