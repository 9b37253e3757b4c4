// Runs a real browser for `browser.rs`. Each line of input is a method of Puppeteer's page and its
// arguments, and each line of output says what is then in the window.
"use strict";

/* global globalThis */
/** @type {any} The checker has no types of Node.js's, or of Puppeteer's. */
const node = globalThis;
const { process } = node;
const [library, launchOptions, viewport] = process.argv.slice(2);

/** Runs in the page. Only what a user could see counts. */
function look() {
  const find = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)];
  const centre = (/** @type {Element} */ element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  };
  const isOnTop = (/** @type {Element} */ element) => {
    const { x, y } = centre(element);
    return element.contains(document.elementFromPoint(x, y));
  };
  const textOf = (/** @type {string} */ selector) =>
    find(selector)
      .filter(isOnTop)
      .map((element) => element.textContent)
      .join("\n");
  const rowsOf = (/** @type {string} */ selector) =>
    find(`${selector} tr`).map((row) =>
      [...row.children].map(
        (cell) => cell.querySelector("[title]")?.getAttribute("title") ?? cell.textContent,
      ),
    );
  const boxes = find("#frames rect")
    .filter(isOnTop)
    .map((box) => {
      const next = box.nextElementSibling;
      const width = Math.round(Number(box.getAttribute("width")));
      const text = next?.tagName === "text" ? next.textContent : "";
      return { ...centre(box), width, text, classes: [...box.classList], fill: box.getAttribute("fill") };
    });
  const parts =
    "h1, #summary, #notes, #search, #next, #tracks, #tabs, #choices, #status-bar, #graph, #details";
  const areas = find(parts)
    .map((part) => part.getBoundingClientRect())
    .filter((area) => area.width > 0);
  const overlap = (/** @type {DOMRect} */ a, /** @type {DOMRect} */ b) =>
    a !== b &&
    a.left < b.right - 1 &&
    b.left < a.right - 1 &&
    a.top < b.bottom - 1 &&
    b.top < a.bottom - 1;
  const isOutside = (/** @type {DOMRect} */ area) =>
    area.right > innerWidth + 1 || area.bottom > innerHeight + 1;
  const [graph] = find("#graph");
  const [plot] = find("#plot").map((element) => element.getBoundingClientRect().toJSON());
  return {
    address: location.href,
    boxes,
    elements: find("#frames *").length,
    isTall: graph && graph.scrollHeight > graph.clientHeight,
    isTidy: !areas.some((a) => isOutside(a) || areas.some((b) => overlap(a, b))),
    windowWidth: innerWidth,
    background: find("#viewer").map((viewer) => getComputedStyle(viewer).backgroundColor)[0],
    search: find("input#search").map((field) => /** @type {HTMLInputElement} */ (field).value)[0],
    plot,
    ...Object.fromEntries(
      ["summary", "notes", "status", "name", "time-flag", "about"].map((id) => [
        id,
        textOf(`#${id}`),
      ]),
    ),
    title: textOf("h1"),
    figures: textOf("#figures > div"),
    threads: find("#threads [aria-pressed]").map((thread) => thread.textContent),
    ...Object.fromEntries(
      ["functions", "callers", "callees", "lines", "instructions"].map((id) => [
        id,
        rowsOf(`#${id}`),
      ]),
    ),
  };
}

/** Runs in the page, until it has been drawn and has saved its address. */
function settle() {
  return new Promise((done) =>
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, 110))),
  );
}

async function main() {
  const browser = await process.mainModule.require(library).launch(JSON.parse(launchOptions));
  const lines = process.mainModule.require("readline").createInterface({ input: process.stdin });
  const commands = lines[Symbol.asyncIterator]();
  try {
    const page = await browser.newPage();
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (/** @type {Error} */ error) => errors.push(error.message));
    page.on("dialog", (/** @type {any} */ dialog) => errors.push("a dialog") && dialog.dismiss());
    await page.setViewport(JSON.parse(viewport));
    for await (const line of commands) {
      const [path, ...values] = JSON.parse(line);
      const [first, second] = path.split(".");
      const result = await (second ? page[first][second](...values) : page[first](...values));
      await page.evaluate(settle);
      const seen = {
        ...(await page.evaluate(look)),
        errors,
        result: first === "evaluate" ? result : null,
      };
      process.stdout.write(`${JSON.stringify(seen)}\n`);
    }
  } finally {
    await browser.close();
  }
}

main();
