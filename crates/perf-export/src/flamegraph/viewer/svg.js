// In a browser, the viewer takes the place of an SVG's finished picture.

import { Address } from "./address.js";
import { html, shape } from "./dom.js";
import { Model } from "./model.js";
import { Viewer } from "./viewer.js";

/** Another page may size its frame for the graph by this height. */
const LEAST_EMBEDDED_HEIGHT = 480;

/** @type {Viewer} */
const viewer = new Viewer(new Model(new Address(() => viewer.show())));
const root = document.documentElement;
const topBar = html("div", { id: "top" }, viewer.header.element, viewer.searchBar);
// Without this, a phone would lay it out for a desktop and then shrink it.
const viewport = html("meta", { name: "viewport", content: "width=device-width, initial-scale=1" });
const body = html("div", { id: "viewer" }, viewport, topBar, viewer.graph.element);

document
  .getElementById("picture")
  ?.replaceWith(shape("foreignObject", { width: "100%", height: "100%" }, body));
root.removeAttribute("viewBox");
root.setAttribute("width", "100%");
const height = Math.max(Number(root.getAttribute("height")), LEAST_EMBEDDED_HEIGHT);
root.setAttribute("height", window.parent === window ? "100%" : String(height));
root.classList.add("live");
viewer.show();
