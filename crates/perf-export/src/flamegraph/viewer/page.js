// The page: its choices, its tabs, and the views that they show.

import { aboutPanel } from "./about.js";
import { Address } from "./address.js";
import { callTables } from "./calls.js";
import { codeSections } from "./code.js";
import { data, labels } from "./data.js";
import { aboutFunction } from "./details.js";
import { button, html } from "./dom.js";
import { choiceChanges, isComparison } from "./model.js";
import { NO_SELECTION, PageModel } from "./selection.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";
import { NO_ZOOM } from "./zoom.js";

/** Where the table has no room beside the other views, it is a tab. `page.css` has the same width. */
const narrowWindow = matchMedia("(max-width: 899px)");

const address = new Address(showPage);
const model = new PageModel(address);
const viewer = new Viewer(model);
const timeline = new Timeline(model);
const table = new FunctionTable(model, chooseFunction);
const functionPanel = html("div", { id: "function" });

/** @type {Record<string, [heading: string, panel: HTMLElement]>} By their names in the address. */
const tabs = {
  "": ["Flame graph", viewer.graph.element],
  table: ["Table", table.element],
  function: ["Calls and code", functionPanel],
  about: ["About", aboutPanel()],
};
const tabButtons = Object.entries(tabs).map(([tab, [heading]]) =>
  button(heading, () => address.go({ tab }), { role: "tab", "data-tab": tab }),
);

const events = data.profiles[0].events.map(({ name }) => [name, name]);
const eventChoice = choice("event", "Event", events, { scroll: "" });
const sides = [
  ["", "The change"],
  ["before", "Before"],
  ["after", "After"],
];
const sideChoice = choice("side", "Profile", sides, { ...NO_SELECTION, scroll: "" });
const directions = [
  ["top-down", "Top-down"],
  ["bottom-up", "Bottom-up"],
];
const directionChoice = choice("direction", "Direction", directions, NO_ZOOM);
const recursionBox = html("input", { id: "recursion", type: "checkbox" });
recursionBox.addEventListener("change", () =>
  address.go({ recursion: recursionBox.checked ? "folded" : "", path: "", among: "", scroll: "" }),
);

/**
 * @param {string} name In the address.
 * @param {string} heading
 * @param {string[][]} options Each one's value and text.
 * @param {import("./address.js").Changes} outdated What a new choice makes meaningless.
 */
function choice(name, heading, options, outdated) {
  const items = options.map(([value, text]) => html("option", { value }, text));
  const select = html("select", { id: name, "aria-label": heading }, ...items);
  select.addEventListener("change", () => address.go({ ...outdated, [name]: select.value }));
  return select;
}

/** @param {number} label */
function chooseFunction(label) {
  const isAgain = label === model.chosen;
  address.go({
    ...choiceChanges(label),
    ...(isAgain || currentTab() !== "" ? { tab: "function" } : {}),
  });
}

function currentTab() {
  const tab = address.get("tab");
  return Object.keys(tabs).includes(tab) && (tab !== "table" || narrowWindow.matches) ? tab : "";
}

function showFunction() {
  const label = model.chosen || model.hottest;
  if (label === 0) return functionPanel.replaceChildren(html("p", {}, "No samples are selected."));
  const hadFocus = functionPanel.contains(document.activeElement);
  const heading = html("h2", { tabindex: "-1" }, labels[label].name);
  const later = model.earlier
    ? [html("p", {}, "Its calls and code are those after the change.")]
    : [];
  const parts = [callTables(model, label, chooseFunction), ...codeSections(model, label)];
  functionPanel.replaceChildren(
    heading,
    html("p", {}, aboutFunction(model, label)),
    ...later,
    ...parts,
  );
  if (hadFocus) heading.focus();
}

function showPage() {
  const current = currentTab();
  for (const control of tabButtons)
    control.setAttribute("aria-selected", String(control.dataset.tab === current));
  for (const [tab, [, panel]] of Object.entries(tabs)) {
    panel.hidden = tab !== current && (tab !== "table" || narrowWindow.matches);
  }
  eventChoice.value = model.event.name;
  sideChoice.value = address.get("side");
  directionChoice.value = model.isBottomUp ? "bottom-up" : "top-down";
  recursionBox.checked = address.get("recursion") !== "";
  timeline.show();
  if (!table.element.hidden) table.show();
  if (current === "function") model.cached("function", [model.amounts, model.chosen], showFunction);
  viewer.show();
}

eventChoice.hidden = events.length < 2;
sideChoice.hidden = !isComparison;
const recursion = html("label", {}, recursionBox, " Fold recursion");
const choices = html("div", { id: "choices" }, sideChoice, eventChoice, directionChoice, recursion);
const toolbar = html(
  "nav",
  {},
  html("div", { id: "tabs", role: "tablist" }, ...tabButtons),
  choices,
);
const panels = html("main", {}, viewer.graph.element, functionPanel, tabs.about[1], table.element);
const topBar = html("div", { id: "top" }, viewer.header.element, viewer.searchBar);
document.body.append(html("div", { id: "viewer" }, topBar, timeline.element, toolbar, panels));
narrowWindow.addEventListener("change", showPage);
showPage();
