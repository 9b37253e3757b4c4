// One function's source lines and instructions, with their shares of its own samples.

import { labels } from "./data.js";
import { html } from "./dom.js";
import { shareCell } from "./table.js";
import { sumOf, sumRows } from "./weights.js";

/** @typedef {import("./data.js").CodeRow} CodeRow */

/** @param {import("./model.js").Model} model @param {number} label */
export function codeSections(model, label) {
  const all = model.profile.listings;
  const listings = all.filter((listing) => listing.label === label);
  if (listings.length === 0) {
    const reason = labels[label].isInlined
      ? "Its code is shown with the functions that it was inlined in."
      : "Only the functions with the most samples of their own have their code here.";
    return labels[label].isWait ? [] : [html("p", {}, reason)];
  }
  const last = all[all.length - 1];
  const weights = sumRows(model.event.code, last.first + last.rows.length, model.filter).weight;
  return listings.flatMap(({ first, rows, notes }) => {
    const own = weights.subarray(first, first + rows.length);
    const total = Math.max(sumOf(own), 1);
    const shares = own.map((weight) => weight / total);
    return [
      ...notes.map((note) => html("p", {}, note)),
      ...lineTable(rows, shares),
      ...instructionTable(rows, shares),
    ];
  });
}

/** @param {CodeRow[]} rows @param {Float64Array} shares */
function lineTable(rows, shares) {
  /** @type {Map<string, {row: CodeRow, share: number}>} */
  const lines = new Map();
  rows.forEach((row, at) => {
    const place = placeOf(row);
    if (place && shares[at] > 0)
      lines.set(place, { row, share: shares[at] + (lines.get(place)?.share ?? 0) });
  });
  if (lines.size === 0) return [];
  const ordered = [...lines].sort(([one], [other]) =>
    one.localeCompare(other, "en", { numeric: true }),
  );
  const cells = ordered.map(([place, { row, share }]) =>
    html(
      "tr",
      {},
      shareCell(share),
      html("td", { class: "place" }, place),
      html("td", {}, row.source ?? ""),
    ),
  );
  const hint = rows.some((row) => row.source !== null)
    ? ""
    : "A page has the text of lines if it is made with --source.";
  return [
    html("h3", {}, "Lines"),
    html("table", { id: "lines", class: "code" }, ...cells),
    html("p", {}, hint),
  ];
}

/** @param {CodeRow[]} rows @param {Float64Array} shares */
function instructionTable(rows, shares) {
  if (!rows.some((row) => row.instruction)) return [];
  let lastOrigin = "";
  const cells = rows.map((row, at) => {
    const origin = [placeOf(row), row.inlined].filter(Boolean).join(", ");
    const shown = origin === lastOrigin ? "" : origin;
    lastOrigin = origin;
    const texts = [
      html("td", { class: "place" }, row.address ?? ""),
      html("td", {}, row.instruction ?? ""),
    ];
    const attributes = { class: row.followsGap ? "after-gap" : "" };
    return html(
      "tr",
      attributes,
      shareCell(shares[at]),
      ...texts,
      html("td", { class: "place" }, shown),
    );
  });
  return [
    html("h3", {}, "Instructions"),
    html("table", { id: "instructions", class: "code" }, ...cells),
  ];
}

/** @param {CodeRow} row */
function placeOf({ file, line }) {
  return file === null ? "" : `${file}:${line}`;
}
