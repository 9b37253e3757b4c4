// What was recorded, where, and how good it is.

import { data } from "./data.js";
import { html } from "./dom.js";
import { isComparison } from "./model.js";

const KEYS = [
  [
    "Click, or arrows and Enter",
    "Zooms to a box. Backspace goes out by one, Esc to the whole, and Back to the view before.",
  ],
  ["/", "Searches for text, or else a regular expression. Enter goes to the next match."],
];

export function aboutPanel() {
  const list = (/** @type {string[][]} */ pairs) =>
    html(
      "dl",
      {},
      ...pairs.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    );
  const headings = isComparison
    ? ["The earlier recording", "The later recording"]
    : ["The recording"];
  const recordings = data.profiles.flatMap(({ facts, events }, side) => [
    html("h3", {}, headings[side]),
    list([...facts, ["Events", events.map((event) => event.name).join(", ")]]),
  ]);
  const notes =
    data.notes.length > 0 ? data.notes : ["No loss, cut stack or missing name is worth a warning."];
  const health = [html("h3", {}, "Health"), ...notes.map((note) => html("p", {}, note))];
  return html("div", { id: "about" }, ...recordings, ...health, html("h3", {}, "Keys"), list(KEYS));
}
