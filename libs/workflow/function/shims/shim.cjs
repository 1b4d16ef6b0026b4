// Serves the calls of the function beside this file. The protocol is described in frame.go.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const url = require("node:url");
const util = require("node:util");
const vm = require("node:vm");

/** @typedef {(params: unknown) => unknown} Handler */

const CALLS = 3;
const REPLIES = 4;
const HEADER_BYTES = 9;
const ECHO = "E".charCodeAt(0);

/** @type {Handler} */
const echo = (params) => params;

// JSON.parse rounds integers beyond 2^53, and JSON.stringify refuses a BigInt. So those pass
// through both as strings with a mark that no data has.
const MARK = `bigint-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * @param {string} text
 * @returns {unknown}
 */
function parse(text) {
  if (!/[^\d.]\d{16}/.test(text)) {
    return JSON.parse(text);
  }
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** @param {unknown} result */
function stringify(result) {
  try {
    return JSON.stringify(result) ?? "null";
  } catch {
    const marked = JSON.stringify(result, (_, value) => (typeof value === "bigint" ? MARK + value : value));
    return marked.replace(MARKED, "$1");
  }
}

/** @returns {Promise<Handler>} */
async function load() {
  const commonJS = path.join(__dirname, "function.cjs");
  const exported = isESModule(commonJS)
    ? await import(url.pathToFileURL(path.join(__dirname, "function.mjs")).href)
    : require(commonJS);
  const candidates = [exported?.handler, exported?.default?.handler, exported?.default, exported];
  const handler = candidates.find((candidate) => typeof candidate === "function");
  if (!handler) {
    throw new TypeError("the code has to export handler(params)");
  }
  return handler;
}

/**
 * Tells by compiling alone, so that no top-level code runs twice.
 * @param {string} filename
 */
function isESModule(filename) {
  const code = fs.readFileSync(filename, "utf8");
  try {
    vm.compileFunction(code, ["exports", "require", "module", "__filename", "__dirname"], { filename });
    return false;
  } catch (error) {
    // Any other mistake is left to require, whose error has a line number.
    return /\b(import|export|await)\b/.test(String(error)) || /^\s*(import|export)\s/m.test(code);
  }
}

/**
 * Logs an error's stack, and returns its gist.
 * @param {unknown} error
 */
function describe(error) {
  console.error(error);
  if (!(error instanceof Error)) {
    return `threw ${util.inspect(error, { breakLength: Infinity }).slice(0, 1800)}`;
  }
  const line = /function\.[cm]js:(\d+)/.exec(String(error.stack))?.[1];
  const cause = error.cause instanceof Error ? `: ${error.cause.message}` : "";
  return `${error}${cause}`.slice(0, 1800) + (line ? ` (function.js, line ${line})` : "");
}

const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH", "UND_ERR_CONNECT_TIMEOUT"];

/**
 * Whether a request was never sent, or was turned away with 429 or 503. fetch has the code in its error's cause.
 * @param {any} error
 */
function isAway(error) {
  return [error, error?.cause, error?.cause?.cause].some(
    (cause) => NEVER_SENT.includes(cause?.code) || [429, 503].includes(cause?.status),
  );
}

/**
 * @param {number} number
 * @param {"R" | "V" | "F" | "A"} kind
 * @param {string} text
 */
function send(number, kind, text) {
  const size = Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + size);
  frame[0] = kind.charCodeAt(0);
  frame.writeUInt32BE(number, 1);
  frame.writeUInt32BE(size, 5);
  frame.write(text, HEADER_BYTES);
  for (let sent = 0; sent < frame.length; ) {
    sent += fs.writeSync(REPLIES, frame, sent);
  }
}

/**
 * @param {number} number
 * @param {Handler} handler
 * @param {string} params
 */
async function call(number, handler, params) {
  let result;
  try {
    result = await handler(parse(params));
  } catch (error) {
    return send(number, isAway(error) ? "A" : "F", describe(error));
  }
  try {
    send(number, "V", stringify(result));
  } catch (error) {
    send(number, "F", `returned something that is not JSON: ${error}`);
  }
}

/**
 * Reads on the event loop, so that timers and kept-alive connections are served between calls.
 * @param {Handler} handler
 */
function serve(handler) {
  /** @type {Buffer[]} */
  let chunks = [];
  let received = 0;
  const calls = new net.Socket({ fd: CALLS, readable: true, writable: false });
  calls.on("close", () => process.exit());
  calls.on("data", (/** @type {Buffer} */ chunk) => {
    chunks.push(chunk);
    received += chunk.length;
    // A call is written at once, and only after the last was answered: its first chunk has its header.
    if (received === HEADER_BYTES + chunks[0].readUInt32BE(5)) {
      const frame = chunks.length === 1 ? chunk : Buffer.concat(chunks);
      chunks = [];
      received = 0;
      call(frame.readUInt32BE(1), frame[0] === ECHO ? echo : handler, frame.toString("utf8", HEADER_BYTES));
    }
  });
}

process.on("uncaughtException", (error) => {
  console.error(`fatal error: uncaught ${describe(error)}`);
  process.exit(1);
});

load().then(
  (handler) => {
    serve(handler);
    send(0, "R", "");
  },
  (error) => send(0, "F", describe(error)),
);
