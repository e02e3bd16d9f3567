// Describes elements, and brings the document in line with a description. All text gets into the
// page here, as text. What is right already is not touched, and so keeps its focus and selection.

/** @typedef {Record<string, string>} Attributes `key` tells an element from its siblings. */
/** @typedef {{tag: string, attributes: Attributes, children: Child[]}} View */
/** @typedef {View | string | null} Child A null is left out. */

const SVG = "http://www.w3.org/2000/svg";
const UNSEEN = /[\p{Cc}\p{Bidi_Control}\u2028\u2029\u200b\ufeff]/gu;

/** @type {WeakMap<Node, string>} */
const identities = new WeakMap();

/**
 * @param {string} selector A tag and its classes, such as `td.number`.
 * @param {Child[]} children
 * @param {Attributes} attributes
 * @returns {View}
 */
export function view(selector, children = [], attributes = {}) {
  const [tag, ...classes] = selector.split(".");
  const classAttribute = classes.length > 0 && { class: classes.join(" ") };
  return { tag, attributes: { ...attributes, ...classAttribute }, children };
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/**
 * Calls `act` with the value of each button of this name that is pressed within `parent`.
 * @param {HTMLElement} parent
 * @param {string} name
 * @param {(value: string) => void} act
 */
export function onPress(parent, name, act) {
  parent.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.name === name) act(button.value);
  });
}

/**
 * Spells out the characters that would be invisible, or would turn the text around.
 * @param {string} text
 */
function legible(text) {
  return text.replace(UNSEEN, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Where the selected text starts and ends. Asking forces a layout, so ask before changing much. */
export function selectionEnds() {
  const selection = getSelection();
  return selection?.type === "Range" ? [selection.anchorNode, selection.focusNode] : [];
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 * @param {(Node | null)[]} selected
 */
export function render(parent, children, selected = selectionEnds()) {
  const wanted = identify(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = identities.get(node);
    if (identity !== undefined && wanted.has(identity)) kept.set(identity, node);
    else node.remove();
  }

  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = kept.get(identity) ?? create(child);
    identities.set(node, identity);
    update(node, child, selected);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Names each child by its key, or else by its place. Nulls count, so a sibling that comes or goes
 * renames no other.
 * @param {Child[]} children
 */
function identify(children) {
  /** @type {Map<string, View | string>} */
  const named = new Map();
  for (const [place, child] of children.entries()) {
    if (child === null) continue;
    const name =
      typeof child === "string" ? `${place}` : `${child.tag} ${child.attributes.key ?? place}`;
    named.set(named.has(name) ? `${place} ${name}` : name, child);
  }
  return named;
}

/** @param {View | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  const drawn = child.tag === "svg" || child.tag === "path";
  return drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

/**
 * @param {ChildNode} node
 * @param {View | string} child
 * @param {(Node | null)[]} selected
 */
function update(node, child, selected) {
  const holdsSelection = selected.some((end) => node.contains(end));
  if (typeof child === "string") {
    const text = legible(child);
    if (node.textContent !== text && !holdsSelection) node.textContent = text;
  } else if (node instanceof Element) {
    for (const name of node.getAttributeNames()) {
      if (!(name in child.attributes)) node.removeAttribute(name);
    }
    for (const [name, value] of Object.entries(child.attributes)) {
      if (name === "key") continue;
      const text = legible(value);
      if (node.getAttribute(name) !== text) node.setAttribute(name, text);
    }
    // A list drops its oldest items, which may be the ones being copied.
    if (child.tag !== "ul" || !holdsSelection) render(node, child.children, selected);
  }
}
