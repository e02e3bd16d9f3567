// Usage: node build.js OUTPUT.wasm
//
// Bundles the working directory's plugin.js or plugin.ts, and makes a component of it.

import fs from "node:fs";
import { isBuiltin } from "node:module";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

import { TraceMap, eachMapping } from "@jridgewell/trace-mapping";
import { componentize } from "componentize-qjs";
import esbuild from "esbuild";

import { BUNDLE, mapStack } from "./engine/stack.js";

/** @import { Places } from "./engine/stack.js" */

const helper = path.dirname(fileURLToPath(import.meta.url));

try {
  const { code, map } = await bundle(findPluginFile());
  fs.writeFileSync(process.argv[2], await makeComponent(code, placesOf(map)));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}

function findPluginFile() {
  const found = ["plugin.js", "plugin.ts"].filter((name) => fs.existsSync(name));
  if (found.length !== 1) throw new Error("there must be a plugin.js or a plugin.ts, and not both");
  return found[0];
}

/** @param {string} pluginFile */
async function bundle(pluginFile) {
  const building = esbuild.build({
    entryPoints: [path.join(helper, "engine/exports.js")],
    alias: { "the-plugin": `./${pluginFile}` },
    external: ["gaugebox:*", "wasi:*"],
    bundle: true,
    format: "esm",
    platform: "browser",
    conditions: ["worker", "module"],
    define: { global: "globalThis" },
    target: "es2024",
    // Nothing runs the engine's own promise jobs in a synchronous export: see event-loop.js.
    supported: { "async-await": false },
    sourcemap: "external",
    sourcesContent: false,
    outfile: BUNDLE,
    write: false,
    logLevel: "silent",
  });
  const { outputFiles, warnings } = await building.catch((failure) => {
    if (!failure.errors) throw failure;
    throw new Error(format("error", failure.errors.map(explain)));
  });
  process.stderr.write(format("warning", warnings));
  const [map, code] = outputFiles.map((file) => file.text);
  return { code, map };
}

/** @param {"error" | "warning"} kind @param {esbuild.Message[]} messages */
function format(kind, messages) {
  return esbuild.formatMessagesSync(messages, { kind, color: process.stderr.isTTY }).join("");
}

/**
 * esbuild's advice is about its options, which are not the author's.
 * @param {esbuild.Message} error
 */
function explain(error) {
  const [, name] = error.text.match(/^Could not resolve "(.+)"/) ?? [];
  if (name && isBuiltin(name)) {
    const text = `"${name}" is built into Node, and a plugin does not run on Node`;
    const advice = "Use fetch, what ./gaugebox.js exports, or a package that works in a browser.";
    return { ...error, text, notes: [{ text: advice, location: null }] };
  }
  if (name) return { ...error, notes: error.notes.filter(({ text }) => !/as external/.test(text)) };
  if (error.text.startsWith("Top-level await")) {
    return { ...error, text: "Top-level code cannot await: move this into `start`" };
  }
  return error;
}

/**
 * Keeps of a source map just where the file or the line changes, outside the helper.
 * @param {string} map
 */
function placesOf(map) {
  /** @type {Places} */
  const places = { files: [], starts: [] };
  const helperPrefix = path.relative(".", helper) + "/";
  let last = "";
  eachMapping(new TraceMap(map), ({ generatedLine, generatedColumn, source, originalLine }) => {
    const file = decodeURIComponent(source ?? helperPrefix);
    const isHidden = file.startsWith(helperPrefix);
    const place = isHidden ? "" : `${file}:${originalLine}`;
    if (place === last) return;
    last = place;
    if (!isHidden && !places.files.includes(file)) places.files.push(file);
    const fileIndex = places.files.indexOf(file);
    places.starts.push([generatedLine, generatedColumn + 1, fileIndex, originalLine ?? 0]);
  });
  return places;
}

/** @param {string} code @param {Places} places */
async function makeComponent(code, places) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "gaugebox-"));
  const witPath = path.join(folder, "wit");
  const jsPath = path.join(folder, BUNDLE);

  /** @param {boolean} hasEvents */
  async function attempt(hasEvents) {
    // It comes last, so as to move no line, and is a function, so as to be there from the start.
    const facts = { hasEvents, placesJson: JSON.stringify(places) };
    const jsSource = `${code}function buildFacts() { return ${JSON.stringify(facts)}; }\n`;
    fs.writeFileSync(jsPath, jsSource);
    const world = hasEvents ? "js-event-plugin" : "js-plugin";
    const options = { witPath, world, jsSource, jsPath, moduleRoot: folder, sync: true };
    return (await componentize(options)).component;
  }

  try {
    fs.mkdirSync(path.join(witPath, "deps"), { recursive: true });
    for (const [from, to] of [
      ["engine/world.wit", "world.wit"],
      ["../wit/metrics.wit", "deps/metrics.wit"],
      ["../wit/system/system.wit", "deps/system.wit"],
    ]) {
      fs.copyFileSync(path.join(helper, from), path.join(witPath, to));
    }
    // Only running the plugin's top-level code tells whether it has an `onEvent`.
    return await attempt(false).catch((error) => {
      if (error.message.includes("WANTS_EVENTS")) return attempt(true);
      throw error;
    });
  } catch (/** @type {any} */ error) {
    const message = error.message.replace(
      /^.*Failed to finish JavaScript module evaluation: /s,
      "",
    );
    throw new Error(mapStack(message, places), { cause: error });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
