/** @import { ComponentChildren } from "preact" */
/** @import { Signal } from "@preact/signals" */
/** @import { Command } from "./commands.js" */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { selectedIds } from "../state/selection.js";
import { Icon, html } from "./html.js";

/** Moves the focus among a container's buttons by the keys in `steps`. @type {(event: KeyboardEvent, steps: Record<string, number>) => HTMLElement | undefined} */
export function roveFocus(event, steps) {
  if (!(event.key in steps) || !(event.currentTarget instanceof HTMLElement)) return;
  event.preventDefault();
  const buttons = [...event.currentTarget.querySelectorAll("button")].filter((button) => !button.disabled);
  const index = buttons.findIndex((button) => button === document.activeElement);
  const next = buttons.at((index + steps[event.key]) % buttons.length);
  next?.focus();
  return next;
}

/** A menu of commands, in which null is a dividing line. @param {{id: string, label: string, items: (Command | null)[]}} props */
export function Menu({ id, label, items }) {
  const [isOpen, setOpen] = useState(false);
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  const close = () => (setOpen(false), root.current?.querySelector("button")?.focus());
  useLayoutEffect(() => {
    /** @type {HTMLElement | null | undefined} */ (root.current?.querySelector("[role=menuitem]:enabled"))?.focus();
  }, [isOpen]);

  /** @param {Command | null} command */
  const item = (command) =>
    command
      ? html`<button
          role="menuitem"
          tabindex="-1"
          disabled=${command.needsSelection && selectedIds.value.length === 0}
          onClick=${() => (close(), command.run())}
        >
          ${command.icon && html`<${Icon} name=${command.icon} />`}<span>${command.label}</span>
          ${command.keys && html`<small>${command.keys[0]}</small>`}
        </button>`
      : html`<hr />`;
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    roveFocus(event, { ArrowDown: 1, ArrowUp: -1 });
    if (event.key !== "Escape") return;
    event.preventDefault();
    close();
  }
  /** @param {FocusEvent} event */
  const onFocusOut = ({ relatedTarget }) =>
    (relatedTarget instanceof Node && root.current?.contains(relatedTarget)) || setOpen(false);
  // Safari gives a button no focus when it is pressed, which would close the menu before the click.
  return html`<div
    class="menu"
    ref=${root}
    onfocusout=${onFocusOut}
    onMouseDown=${(/** @type {Event} */ event) => event.preventDefault()}
  >
    <button id=${id} aria-haspopup="menu" aria-expanded=${isOpen} onClick=${() => (isOpen ? close() : setOpen(true))}>
      ${label}
    </button>
    ${isOpen && html`<div role="menu" aria-label=${label} onKeyDown=${onKeyDown}>${items.map(item)}</div>`}
  </div>`;
}

/** @param {{current: Signal<string>, pages: Record<string, () => unknown>}} props */
export function Tabs({ current, pages }) {
  /** @param {string} name */
  const tab = (name) =>
    html`<button
      role="tab"
      aria-selected=${name === current.value}
      tabindex=${name === current.value ? 0 : -1}
      onClick=${() => (current.value = name)}
    >
      ${name}
    </button>`;
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => roveFocus(event, { ArrowRight: 1, ArrowLeft: -1 })?.click();
  return html`<div role="tablist" onKeyDown=${onKeyDown}>${Object.keys(pages).map(tab)}</div>
    <div role="tabpanel" aria-label=${current.value} key=${current.value}><${pages[current.value]} /></div>`;
}

/** The sections that have been folded or unfolded, so that they stay so from one entity to the next. @type {Map<string, boolean>} */
const folds = new Map();

/** A part of a panel that folds. @param {{title: string, name?: string, startsOpen?: boolean, hint?: string, tools?: unknown, children: ComponentChildren}} props */
export function Section({ title, name = title, startsOpen = true, hint, tools, children }) {
  const [isOpen, setOpen] = useState(folds.get(name) ?? startsOpen);
  const toggle = () => (folds.set(name, !isOpen), setOpen(!isOpen));
  return html`<section class="fold" aria-label=${title}>
    <h3>
      <button aria-expanded=${isOpen} title=${hint} onClick=${toggle}><${Icon} name="twist" />${title}</button>${tools}
    </h3>
    ${isOpen && html`<div>${children}</div>`}
  </section>`;
}

/** A modal dialog. `onClose` gets the value of the button that closed it. @param {{title: string, onClose: (value: string) => unknown, buttons: string[], cancel: string, children: ComponentChildren}} props */
export function Dialog({ title, onClose, buttons, cancel, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${() => onClose(dialog.current?.returnValue ?? "")}>
    <h2>${title}</h2>
    ${children}
    <div class="actions">
      <button onClick=${() => dialog.current?.close("")}>${cancel}</button>
      ${buttons.map((name) => html`<button class="primary" onClick=${() => dialog.current?.close(name)}>${name}</button>`)}
    </div>
  </dialog>`;
}
