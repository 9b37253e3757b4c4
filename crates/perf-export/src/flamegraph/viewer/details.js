// The bar under the graph, which tells of the box that is pointed at. Its height is fixed, so its
// figures are in the window however long the name is.

import { sumBoxes } from "./boxes.js";
import { labels } from "./data.js";
import { button, html } from "./dom.js";
import { amount, counted, nameWithin, percent, points } from "./format.js";
import { storedFigures } from "./weights.js";

/** @typedef {import("./boxes.js").Box} Box */
/** @typedef {import("./model.js").Model} Model */

export class Details {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.element = html("div", { id: "details", "aria-live": "polite" });
  }

  /** @param {Box[] | null} pointed One box, or some narrow siblings. */
  show(pointed) {
    const model = this.model;
    const boxes = pointed ?? (model.isZoomed ? model.subject.boxes : null);
    const label = boxes ? boxes[0].label : model.chosen || model.hottest;
    const isOne = !boxes || boxes.length === 1;
    const name = isOne ? labels[label].name : counted(boxes.length, "narrow frame");
    const lines = [boxes ? aboutBoxes(model, boxes) : model.chosen ? "" : "The hottest function"];
    if (isOne && labels[label].isFunction) lines.push(aboutFunction(model, label));
    const heading = html("div", { id: "name", title: name }, isOne ? nameWithin(label, 170) : name);
    const figures = html("div", { id: "figures" }, ...lines.map((line) => html("div", {}, line)));
    if (!boxes && label > 0 && !model.matches) {
      const find = () => model.address.amend({ search: name });
      figures.firstChild?.appendChild(button("Show its boxes", find, { class: "link" }));
    }
    this.element.replaceChildren(...(boxes || label > 0 ? [heading, figures] : []));
  }
}

/** @param {Model} model @param {Box[]} boxes */
function aboutBoxes(model, boxes) {
  const { all, event, earlier } = model;
  const weight = sumBoxes(boxes, (box) => box.weight);
  const parts = [];
  if (earlier) {
    const before = sumBoxes(boxes, (box) => box.before);
    parts.push(`before ${amount(before, earlier)} (${percent(before, all.before)})`);
    parts.push(`after ${amount(weight, event)} (${percent(weight, all.weight)})`);
    parts.push(`${points(model.change(before, weight))} points`);
  } else {
    parts.push(`${percent(weight, all.weight)} of all`, amount(weight, event));
    parts.push(
      counted(
        sumBoxes(boxes, (box) => box.samples),
        "sample",
      ),
    );
  }
  const subject = model.subject.boxes;
  if (model.isZoomed && boxes[0].depth >= subject[0].depth && boxes !== subject) {
    parts.push(
      `${percent(
        weight,
        sumBoxes(subject, (box) => box.weight),
      )} of this view`,
    );
  }
  if (boxes.length === 1 && boxes[0].parent && !model.isBottomUp && !earlier) {
    const inner = sumBoxes(model.boxes.childrenOf(boxes[0]), (box) => box.weight);
    parts.push(`${percent(weight - inner, all.weight)} of all ends here`);
  }
  return `This box: ${parts.join(" · ")}`;
}

/**
 * A function's shares in all of its boxes.
 * @param {Model} model @param {number} label
 */
export function aboutFunction(model, label) {
  const { all, figures, earlier } = model;
  const share = (/** @type {"self" | "total"} */ figure) => {
    const before = earlier
      ? `${percent(storedFigures(earlier)[figure][label], all.before)} → `
      : "";
    return `${before}${percent(figures[figure][label], all.weight)} ${figure}`;
  };
  const { kind, library, isInlined } = labels[label];
  // An inlined function's own time counts for the one that it is in.
  const shares = isInlined ? [share("total")] : [share("self"), share("total")];
  return `In all its boxes: ${[...shares, kind, library].filter(Boolean).join(" · ")}`;
}
