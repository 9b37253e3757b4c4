// Finds the labels that a search means.

import { labels } from "./data.js";

/**
 * By label, whether it matches; or why none can.
 * @typedef {{marks: Uint8Array, problem: string}} Matches
 */

/**
 * Text is looked for in each form that a box may print. If no name has it, it is a regular expression.
 * Case counts only if there is a capital in it.
 * @param {string} text
 * @returns {Matches}
 */
export function search(text) {
  const hasCapital = text !== text.toLowerCase();
  const inCase = (/** @type {string} */ name) => (hasCapital ? name : name.toLowerCase());
  const start = text.length > 1 ? text.replace(/…$/, "") : text;
  // As an expression, `[gzip]` would match nearly every name. It means that file's unnamed code.
  const file = /^\[([^[\]]+)\]$/.exec(text)?.[1];
  const wanted = file ? [text, `[${file}+0x`] : [start];
  const holding = mark((form) => wanted.some((part) => inCase(form).includes(part)));
  if (file || holding.includes(1)) return { marks: holding, problem: "" };
  try {
    const pattern = new RegExp(text, hasCapital ? "" : "i");
    return { marks: mark((form) => pattern.test(form)), problem: "" };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const reason = error.message.replace(/^.*: /s, "").toLowerCase();
    return {
      marks: holding,
      problem: `No name has this, and it is no valid expression: ${reason}`,
    };
  }
}

/** @param {(form: string) => boolean} matches */
function mark(matches) {
  return Uint8Array.from(labels, ({ forms }, label) => Number(label > 0 && forms.some(matches)));
}
