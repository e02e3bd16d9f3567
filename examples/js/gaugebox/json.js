// Holds the config and the state, which are JSON, to the shape of their defaults.

import { kindOf } from "./values.js";

/**
 * Checks parsed JSON against the types of the defaults, and fills in what is missing. A default of
 * null takes any value, and an empty array or object any contents.
 * @param {any} defaults @param {any} value @param {string} key @param {boolean} strict
 * @returns {any}
 */
export function conform(defaults, value, key, strict) {
  if (defaults == null) return value;
  if (kindOf(value) !== kindOf(defaults)) {
    throw new TypeError(`${key} must be of type ${kindOf(defaults)}, not ${kindOf(value)}`);
  }
  if (Array.isArray(value)) {
    return value.map((item, i) => conform(defaults[0], item, `${key}[${i}]`, strict));
  }
  if (kindOf(value) !== "object") return value;
  const known = Object.keys(defaults);
  const entries = Object.entries(value).map(([name, item]) => {
    if (known.includes(name))
      return [name, conform(defaults[name], item, `${key}.${name}`, strict)];
    if (!strict || (known.length === 0 && key !== "config")) return [name, item];
    throw new TypeError(`${key}.${name} is unknown; the keys are ${JSON.stringify(known)}`);
  });
  return { ...defaults, ...Object.fromEntries(entries) };
}

/** Refuses what JSON would silently change, such as a Map, a Date or NaN. @param {unknown} state */
export function stateToJson(state) {
  return JSON.stringify(state, function (key, value) {
    const kind = kindOf(this[key]);
    if (/^(object|array|string|boolean|null|undefined)$/.test(kind) || Number.isFinite(value)) {
      return value;
    }
    const what = kind === "number" ? value : `of type ${kind}`;
    throw new TypeError(`state is held as JSON, so ${key} cannot be ${what}`);
  });
}
