// Drags. They all use pointer events, so a mouse, a pen and a finger act alike.

import { signal } from "@preact/signals";

const CLICK_PIXELS = 4;

/**
 * Follows a press to its end. It is a click unless it has moved a few pixels, and Esc cancels it.
 * @param {PointerEvent} down
 * @param {{move: (event: PointerEvent) => unknown, end?: (event: PointerEvent) => unknown, click?: () => unknown, cancel?: () => unknown}} on
 */
export function track(down, on) {
  const listening = new AbortController();
  let hasMoved = false;
  // What was pressed can vanish in mid-drag, so the rest is heard from the window.
  /** @type {(type: string, listener: (event: any) => unknown) => void} */
  const listen = (type, listener) =>
    addEventListener(type, listener, { signal: listening.signal, capture: type === "keydown" });
  const cancel = () => (listening.abort(), on.cancel?.());
  listen("pointermove", (event) => {
    if (event.pointerId !== down.pointerId) return;
    hasMoved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= CLICK_PIXELS;
    if (hasMoved) on.move(event);
  });
  listen("pointerup", (event) => (listening.abort(), hasMoved ? on.end?.(event) : on.click?.()));
  listen("keydown", (event) => event.key === "Escape" && (event.stopPropagation(), cancel()));
  listen("pointercancel", cancel);
  listen("blur", cancel);
}

/** What is being dragged from a panel, and the element that it is over. */
export const carried = signal(
  /** @type {{icon: string, label: string, x: number, y: number, over: Element | null} | null} */ (null),
);

/**
 * Drags something out of a panel.
 * @param {PointerEvent} down
 * @param {{icon: string, label: string, drop: (over: Element, event: PointerEvent) => unknown, click: () => unknown}} what
 */
export function carry(down, { icon, label, drop, click }) {
  if (down.button !== 0) return;
  track(down, {
    click,
    move: ({ clientX: x, clientY: y }) =>
      (carried.value = { icon, label, x, y, over: document.elementFromPoint(x, y) }),
    cancel: () => (carried.value = null),
    end(event) {
      const over = document.elementFromPoint(event.clientX, event.clientY);
      carried.value = null;
      if (over) drop(over, event);
    },
  });
}

/** Where an event is in the picture. @type {(event: MouseEvent) => Pixel} */
export function inPicture({ clientX, clientY }) {
  const { left = 0, top = 0 } = document.getElementById("picture")?.getBoundingClientRect() ?? {};
  return { x: clientX - left, y: clientY - top };
}

/** Whether a key is meant for a field. @param {KeyboardEvent} event */
export const isTyping = ({ target }) =>
  target instanceof HTMLSelectElement ||
  (target instanceof HTMLInputElement && (target.type === "text" || target.type === "search"));
