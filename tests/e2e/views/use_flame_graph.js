// Uses graph.svg as a person would, and leaves what it saw in the page as JSON. The address gives a
// frame to point at, click and search for.
"use strict";

addEventListener("load", () => {
  const name = decodeURIComponent(location.hash.slice(1));
  const graph = /** @type {Document} */ (document.getElementsByTagName("iframe")[0].contentDocument);
  const text = (/** @type {string} */ selector) => graph.querySelectorAll(selector)[0].textContent;
  const labels = () => Array.from(graph.querySelectorAll("#frames text"));
  const label = () => labels().filter((it) => it.textContent === name).reverse()[0];
  const box = () => /** @type {Element} */ (label().previousElementSibling);
  const width = () => box().getBoundingClientRect().width / graph.documentElement.clientWidth;
  const mouse = (/** @type {string} */ type) => {
    const { x, y } = box().getBoundingClientRect();
    const place = { clientX: x + 2, clientY: y + 2, bubbles: true };
    graph.elementsFromPoint(x + 2, y + 2)[0].dispatchEvent(new MouseEvent(type, place));
  };

  /** @type {Record<string, unknown>} */
  const seen = { labels: labels().map((it) => it.textContent), width: width() };
  seen.isBelowRoot = box().getBoundingClientRect().y > labels()[0].getBoundingClientRect().y;
  mouse("mousemove");
  seen.details = text("#details");
  mouse("click");
  seen.zoomedWidth = width();
  graph.documentElement.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
  seen.resetWidth = width();
  const field = /** @type {HTMLInputElement} */ (graph.getElementById("search"));
  field.value = name;
  field.dispatchEvent(new Event("input"));
  seen.status = text("#status");
  seen.elements = graph.querySelectorAll("*").length;
  document.body.textContent = `seen=${encodeURIComponent(JSON.stringify(seen))}\n`;
});
