// One function's callers and callees.

import { labels } from "./data.js";
import { html } from "./dom.js";
import { functionCell, shareCell } from "./table.js";
import { storedTree, subtreeEnds } from "./tree.js";

const MOST_LISTED = 50;

/**
 * Two tables. A stack counts once for each caller and each callee, however often it has that call.
 * @param {import("./model.js").Model} model @param {number} label @param {(label: number) => void} choose
 */
export function callTables(model, label, choose) {
  const { parent, size, label: labelOf } = storedTree;
  const [totals, ends] = [storedTree.totals(model.amounts.weight), subtreeEnds(storedTree)];
  const newSums = () => ({
    weights: new Float64Array(labels.length),
    until: new Uint32Array(labels.length),
  });
  const [callers, callees] = [newSums(), newSums()];
  const add = (
    /** @type {typeof callers} */ sums,
    /** @type {number} */ other,
    /** @type {number} */ node,
  ) => {
    if (node < sums.until[other]) return;
    sums.weights[other] += totals[node];
    sums.until[other] = ends[node];
  };
  for (let node = 1; node < size; node++) {
    if (labelOf[node] === label) add(callers, labelOf[parent[node]], node);
    if (labelOf[parent[node]] === label) add(callees, labelOf[node], node);
  }

  const table = (/** @type {string} */ heading, /** @type {Float64Array} */ weights) => {
    const listed = [...weights.keys()].filter((other) => weights[other] > 0);
    listed.sort((one, other) => weights[other] - weights[one]);
    const row = (/** @type {number} */ other) =>
      html("tr", {}, shareCell(weights[other] / model.all.weight), functionCell(other, choose));
    const rest = listed.length > MOST_LISTED ? `and ${listed.length - MOST_LISTED} more` : "";
    const rows = html("table", {}, ...listed.slice(0, MOST_LISTED).map(row));
    const note = html("p", {}, listed.length > 0 ? rest : "None");
    return html("section", { id: heading.toLowerCase() }, html("h3", {}, heading), rows, note);
  };
  return html(
    "div",
    { id: "calls" },
    table("Callers", callers.weights),
    table("Callees", callees.weights),
  );
}
