// Text only ever enters the page as text nodes and properties, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MS = 6000;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Node[]) => SVGElement} */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} name */
export const icon = (name) => shape("svg", { class: `icon ${name}` }, shape("use", { href: `icons.svg#${name}` }));

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof kind)) throw new Error(`the page has no #${id}`);
  return node;
}

/** @type {(pairs: [string, string][]) => HTMLElement[]} */
export const facts = (pairs) =>
  pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", { title: value }, value)]);

/** @param {unknown} problem */
export function toast(problem) {
  const text = problem instanceof Error ? problem.message : String(problem);
  const toasts = find("toasts", HTMLElement);
  if (toasts.lastElementChild?.textContent === text) return;
  const note = element("p", { role: "alert" }, text);
  toasts.append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** @param {KeyboardEvent} event */
export const isTyping = ({ target }) => target instanceof HTMLInputElement || target instanceof HTMLSelectElement;

/**
 * Wraps slow work so that it never overlaps itself: calls made meanwhile add up to one more run.
 * @param {() => Promise<void>} work
 */
export function oneAtATime(work, pauseMs = 0) {
  let running = false;
  let again = false;
  return async function request() {
    again = running;
    if (running) return;
    running = true;
    await work().catch(toast);
    if (pauseMs) await new Promise((resolve) => setTimeout(resolve, pauseMs));
    running = false;
    if (again) await request();
  };
}

/** @template Value */
export class Signal {
  /** @type {((value: Value) => unknown)[]} */
  #listeners = [];

  /** @param {(value: Value) => unknown} listener */
  listen(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Value} value */
  emit(value) {
    for (const listener of this.#listeners) listener(value);
  }
}
