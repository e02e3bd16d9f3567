// Writes to the source's log.

import { getStderr } from "wasi:cli/stderr@0.2.12";

import { hasHost } from "../host.js";
import { encode } from "../utf8.js";
import { show } from "../values.js";
import { mapStack } from "./stack.js";

const MOST_WRITE_BYTES = 4096;

/** @type {ReturnType<typeof getStderr> | undefined} */
let stderr;

/** @param {unknown[]} values */
export function log(...values) {
  if (!hasHost()) return;
  stderr ??= getStderr();
  const words = values.map((value) => [show(value), stackOf(value)].filter(Boolean).join("\n"));
  const bytes = encode(words.join(" ") + "\n");
  for (let at = 0; at < bytes.length; at += MOST_WRITE_BYTES) {
    stderr.blockingWriteAndFlush(bytes.slice(at, at + MOST_WRITE_BYTES));
  }
}

/** In the author's files and lines, or empty for what is no error. @param {unknown} value */
export function stackOf(value) {
  if (!(value instanceof Error)) return "";
  return mapStack(String(value.stack ?? ""), JSON.parse(buildFacts().placesJson)).trimEnd();
}

export const console = { log, info: log, warn: log, error: log, debug: log, trace: log };
