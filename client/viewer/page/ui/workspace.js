// Which panels are open, and which tool is in hand.

import { signal } from "@preact/signals";

/** Below this width, panels take turns under the picture. `style/layout.css` has the same figure. */
const narrow = matchMedia("(max-width: 760px)");

/** @typedef {"left" | "right" | "bottom"} Side */

const usualPanels = () => ({ left: true, right: !narrow.matches, bottom: !narrow.matches });
export const panels = signal(usualPanels());
narrow.addEventListener("change", () => (panels.value = usualPanels()));

export const tabs = { right: signal("Inspector"), bottom: signal("Assets") };

/** @type {(side: Side, isOpen: boolean) => void} */
export function setPanel(side, isOpen) {
  const others = narrow.matches ? { left: false, right: false, bottom: false } : panels.value;
  panels.value = { ...others, [side]: isOpen };
}

/** @type {(side: "right" | "bottom", tab: string) => void} */
export function showTab(side, tab) {
  tabs[side].value = tab;
  setPanel(side, true);
}

/** Focuses an element once the panel that holds it has been drawn. @param {string} id */
export const focusSoon = (id) => setTimeout(() => document.getElementById(id)?.focus());

export const tool = signal(/** @type {"move" | "turn" | "scale" | "box"} */ ("move"));
/** Whether handles follow the active entity's axes, and not the world's. */
export const usesOwnAxes = signal(false);
export const isSnapping = signal(false);
/** In metres, degrees and parts of the size. */
export const snapSteps = signal({ move: 0.25, turn: 15, scale: 0.1 });

/** The entity whose row in the list is a field for its name. */
export const renamed = signal(/** @type {string | null} */ (null));
export const showsHelp = signal(false);
