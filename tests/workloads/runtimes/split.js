// Splits its CPU time among three functions, and prints the nanoseconds that each took.
"use strict";

/* global globalThis */
/** @type {any} The checker has no types of Node.js's. */
const node = globalThis;
const { process } = node;
const fs = process.mainModule.require("fs");
const zlib = process.mainModule.require("zlib");

const TEXT = node.Buffer.alloc(600000, "profile");
let sink = 0;

function light() {
  for (let i = 0; i < 2000000; i++) sink = (sink * 31 + i) | 0;
}

function natively() {
  sink += zlib.deflateSync(TEXT).length;
}

function heavy() {
  const counts = new Map();
  for (let i = 0; i < 100000; i++) counts.set(`key${i % 1000}`, i);
  sink += counts.size;
}

/** The kernel brings this figure up to date only when asked for the process's. */
function threadTime() {
  process.cpuUsage();
  return parseInt(fs.readFileSync("/proc/thread-self/schedstat", "utf8"), 10);
}

/** @param {number} nanoseconds */
function run(nanoseconds) {
  const parts = [light, natively, heavy];
  const taken = [0, 0, 0];
  while (taken[0] + taken[1] + taken[2] < nanoseconds) {
    for (let i = 0; i < parts.length; i++) {
      const start = threadTime();
      parts[i]();
      taken[i] += threadTime() - start;
    }
  }
  parts.forEach((part, i) => console.log(part.name, taken[i]));
}

run(2e9);
