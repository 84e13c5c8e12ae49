// What the colours of each debug view mean. They are the server's, from `debug.rs`, `palette` and `field_debug`.

import { toHex } from "../math/color.js";
import { options } from "../state/picture.js";
import { html } from "./html.js";

/** @type {(linear: number[]) => string} */
const css = ([r, g, b]) => toHex({ r, g, b });

/** Hues start at green, and step by the golden angle. @param {number} level */
function levelColor(level) {
  const hue = 1 / 3 + (level * (Math.sqrt(5) - 1)) / 2;
  return css([0, 1, 2].map((peak) => (12 + 200 * (0.5 + 0.5 * Math.cos((hue - peak / 3) * 2 * Math.PI)) ** 3) / 255));
}

/** @param {number} level */
const fieldColor = (level) => css([0, 1.2, 2.8].map((phase) => (0.62 + 0.25 * Math.cos(level * 1.3 + phase)) ** 2));

const MANY = `linear-gradient(90deg, ${[0, 1, 2, 3].map(levelColor).join()})`;
const [GREY, UNSEEN, FAULTY] = [[0.35, 0.35, 0.35], [0.15, 0.25, 0.6], [1, 0.35, 0]].map(css); // prettier-ignore

/** Each entry is a background and its meaning. @type {Record<string, {title: string, entries: string[][]}>} */
export const DEBUG_VIEWS = {
  DEBUG_VIEW_ROOMS: {
    title: "Rooms",
    entries: [
      [MANY, "Objects, by their home room"],
      [GREY, "Objects in no room"],
      ["#fff", "A room that the view enters"],
      [UNSEEN, "A room that it does not"],
      [FAULTY, "A room with a warning"],
    ],
  },
  DEBUG_VIEW_PORTALS: {
    title: "Portals",
    entries: [
      [css([0.05, 1, 0.1]), "A portal in view"],
      [UNSEEN, "A portal out of view"],
      [css([1, 0.03, 0.03]), "A closed portal"],
      [FAULTY, "A portal with a warning"],
      [css([0.8, 0.05, 1]), "An occluder"],
    ],
  },
  DEBUG_VIEW_BOUNDS: { title: "Bounds", entries: [[css([0, 0.8, 1]), "The box of an object that is drawn"]] },
  DEBUG_VIEW_LEVELS: {
    title: "Levels of detail",
    entries: [0, 1, 2, 3, 4].map((level) => [levelColor(level), level ? `Level ${level}` : "Level 0, the finest"]),
  },
  DEBUG_VIEW_CLUSTERS: {
    title: "Clusters",
    entries: [
      [MANY, "The clusters of a virtualized mesh"],
      [GREY, "A mesh that is drawn as given"],
    ],
  },
  DEBUG_VIEW_FIELD: {
    title: "Distance field",
    entries: [0, 1, 2, 3, 4].map((level) => [
      fieldColor(level),
      level ? `Cells ${2 ** level} times as large` : "The finest cells",
    ]),
  },
};

export function Legend() {
  const { debugView = "", cullingCamera } = options.value;
  if (!(debugView in DEBUG_VIEWS)) return null;
  const frustum = cullingCamera ? [[css([1, 0.9, 0]), "The frozen camera's frustum"]] : [];
  return html`<ul id="legend" aria-label="Legend">
    ${[...DEBUG_VIEWS[debugView].entries, ...frustum].map(([background, meaning]) => html`<li><i style=${{ background }} />${meaning}</li>`)}
  </ul>`;
}
