// Controls for one value each.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fromHex, toHex } from "../math/color.js";
import { complain } from "../state/notices.js";
import { html } from "./html.js";

/** A slider or a colour picker that has been still for this long has made one edit. */
const SCRUB_PAUSE_MS = 700;

/**
 * Reads a number with a decimal point or a decimal comma, and throws where it could be misread.
 * @param {string} typed
 */
export function parseNumber(typed) {
  const text = typed.trim().replace("\u2212", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(`“${typed}” could mean two numbers. Type ${text.replace(",", ".")} or ${text.replace(",", "")}.`);
  const value = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!Number.isFinite(Math.fround(value))) throw new Error(`“${typed}” is not a number.`);
  return value;
}

/** Three decimals, or three digits of a small value. What is smaller still is rounding's dust. @param {number} value */
const format = (value) =>
  String(Number(Math.abs(value) < 0.01 ? Number(value.toFixed(6)).toPrecision(3) : value.toFixed(3)));

/**
 * A field that commits on Enter or when it is left, and cancels on Esc. The world's value never replaces what is being
 * typed, nor what has been committed and not yet answered. The shortcuts read `data-settled`.
 * @param {{value: string, commit: (text: string) => unknown, done?: () => unknown} & Record<string, unknown>} props
 */
export function TextInput({ value, commit, done, ...rest }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [unanswered, setUnanswered] = useState(0);
  const [, redraw] = useState({});
  const isDirty = useRef(false);
  /** @param {boolean} dirty */
  function setDirty(dirty) {
    isDirty.current = dirty;
    input.current?.toggleAttribute("data-settled", !dirty);
    redraw({});
  }
  useLayoutEffect(() => {
    if (!input.current || isDirty.current || unanswered > 0) return;
    input.current.toggleAttribute("data-settled", true);
    if (input.current.value === value) return;
    input.current.value = value;
    // What is typed next must replace the new value, and not be added to it.
    if (document.activeElement === input.current) input.current.select();
  });
  async function finish() {
    if (!isDirty.current) return done?.();
    setDirty(false);
    setUnanswered((count) => count + 1);
    try {
      await commit(input.current?.value ?? "");
    } catch (problem) {
      complain(problem);
    }
    setUnanswered((count) => count - 1);
    done?.();
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown({ key, isComposing }) {
    if (key === "Enter" && !isComposing) void finish();
    if (key === "Escape") setDirty(false);
  }
  return html`<input
    type="text"
    ref=${input}
    autocomplete="off"
    spellcheck=${false}
    ...${rest}
    onInput=${() => setDirty(true)}
    onBlur=${finish}
    onKeyDown=${onKeyDown}
  />`;
}

/** With `canClear`, an empty field commits undefined. @param {{value?: number, commit: (value: any) => unknown, canClear?: boolean} & Record<string, unknown>} props */
export const NumberInput = ({ value, commit, canClear, ...rest }) =>
  html`<${TextInput}
    class="number"
    inputmode="decimal"
    value=${value === undefined ? "" : format(value)}
    ...${rest}
    onFocus=${(/** @type {any} */ event) => event.target.select()}
    commit=${(/** @type {string} */ text) => commit(canClear && !text.trim() ? undefined : parseNumber(text))}
  />`;

/** @param {{label: string, value: Vector, commit: (axis: number, value: number) => unknown, id?: string}} props */
export const VectorInput = ({ label, value, commit, id }) =>
  html`<div class="vector">
    ${value.map((part, axis) => {
      const name = "xyz"[axis];
      return html`<label class=${name}
        >${name.toUpperCase()}<${NumberInput}
          id=${id && `${id}-${name}`}
          aria-label="${label} ${name.toUpperCase()}"
          value=${part}
          commit=${(/** @type {number} */ typed) => commit(axis, typed)}
      /></label>`;
    })}
  </div>`;

/**
 * A slider or a colour picker, whose every step shows in the world. A picker can close without a word, so a pause also
 * ends the gesture, which later edits wait for.
 * @param {{value: string, start: () => Gesture<Change>, toChange: (value: string) => Change} & Record<string, unknown>} props
 */
export function ScrubInput({ value, start, toChange, ...rest }) {
  const [draft, setDraft] = useState(/** @type {string | null} */ (null));
  const scrub = useRef({ gesture: /** @type {Gesture<Change> | null} */ (null), timer: 0 }).current;
  async function end() {
    const { gesture } = scrub;
    scrub.gesture = null;
    await gesture?.end();
    if (gesture && !scrub.gesture) setDraft(null);
  }
  /** @param {{target: HTMLInputElement}} event */
  function onInput({ target }) {
    setDraft(target.value);
    (scrub.gesture ??= start()).update(toChange(target.value));
    clearTimeout(scrub.timer);
    scrub.timer = setTimeout(end, SCRUB_PAUSE_MS);
  }
  return html`<input ...${rest} value=${draft ?? value} onInput=${onInput} onChange=${end} />`;
}

/** A light's colour may be above 1. The picker then shows its hue, and keeps its strength. @param {Color} color */
const strengthOf = ({ r = 0, g = 0, b = 0 }) => Math.max(r, g, b, 1);
/** @type {(color: Color, factor: number) => Color} */
const times = ({ r = 0, g = 0, b = 0 }, factor) => ({ r: r * factor, g: g * factor, b: b * factor });

/** @param {{label: string, value?: Color, unset: Color, path: Path, binding: Binding}} props */
export function ColorInput({ label, value, unset, path, binding }) {
  const hex = toHex(times(value ?? unset, 1 / strengthOf(value ?? unset)));
  /** @type {(hex: string) => Change} */
  function toChange(typed) {
    const color = fromHex(typed);
    return (old = {}) => ({ ...times(color, strengthOf(old)), a: old.a });
  }
  return html`<div class="color">
    <${ScrubInput}
      type="color"
      aria-label="${label} picker"
      value=${hex}
      start=${() => binding.scrub(path)}
      toChange=${toChange}
    />
    <${TextInput}
      aria-label=${label}
      value=${value ? hex : ""}
      placeholder="default"
      commit=${(/** @type {string} */ text) => binding.set(path, text.trim() ? toChange(text) : () => undefined)}
    />
  </div>`;
}

/** @param {{value: string, choices: {value: string, label: string, comment?: string}[], commit: (value: string) => unknown} & Record<string, unknown>} props */
export function Select({ value, choices, commit, ...rest }) {
  const [draft, setDraft] = useState(/** @type {string | null} */ (null));
  const isByPointer = useRef(false);
  /** @param {{target: HTMLSelectElement}} event */
  async function onChange({ target }) {
    // The next letter is meant for the camera, and must not choose another option.
    if (isByPointer.current) target.blur();
    setDraft(target.value);
    await commit(target.value);
    setDraft(null);
  }
  return html`<select
    ...${rest}
    onPointerDown=${() => (isByPointer.current = true)}
    onKeyDown=${() => (isByPointer.current = false)}
    value=${draft ?? value}
    onChange=${onChange}
  >
    ${choices.map((choice) => html`<option value=${choice.value} title=${choice.comment}>${choice.label}</option>`)}
  </select>`;
}

/** @param {{value: boolean, commit: (value: boolean) => unknown} & Record<string, unknown>} props */
export function Checkbox({ value, commit, ...rest }) {
  const [draft, setDraft] = useState(/** @type {boolean | null} */ (null));
  /** @param {{target: HTMLInputElement}} event */
  async function onChange({ target }) {
    setDraft(target.checked);
    await commit(target.checked);
    setDraft(null);
  }
  return html`<input type="checkbox" ...${rest} checked=${draft ?? value} onChange=${onChange} />`;
}
