import { explanation } from "../state/explanation.js";
import { select } from "../state/selection.js";
import { Facts, Icon, html } from "./html.js";

/** @type {Record<string, string>} */
const VERDICTS = {
  visible: "Drawn",
  hidden: "Not drawn: hidden",
  not_ready: "Not drawn: not ready",
  unreached: "Not drawn: its room is not reached",
  outside: "Not drawn: out of view",
  occluded: "Not drawn: behind an occluder",
};

/** Says why the active entity is drawn or is not. Its portals have the numbers that they have in the picture. */
export function Verdict() {
  if (!explanation.value) return html`<div id="why"><strong>…</strong></div>`;
  const { verdict, detail, rooms, level, way, stop } = explanation.value;
  const name = verdict.replace("VERDICT_", "").toLowerCase();
  /** @type {(portal: Explanation["way"][0], index: number) => unknown} */
  const step = ({ id, label }, index) =>
    html`<li class=${stateOfPortal(explanation.value, index)}>
      <button title="Select ${id}" onClick=${() => select([id])}>
        <b>${index + 1}</b><${Icon} name="portal" /><span>${label}</span>${id === stop && html`<em>stops the view</em>`}
      </button>
    </li>`;
  const isPlain = name === "visible";
  return html`<div id="why" class=${name} title=${isPlain ? detail : undefined}>
    <strong id="verdict"
      >${VERDICTS[name] ?? name}${isPlain && level > 0 && html`<small>${`level ${level}`}</small>`}</strong
    >
    ${!isPlain && html`<p id="detail">${detail}</p>`}
    <${Facts} pairs=${[[rooms.length > 1 ? "Rooms" : "Room", rooms.join(", ")]]} />
    ${
      way.length > 0 &&
      html`<ol id="way" aria-label="Portals on the way">
        ${way.map(step)}
      </ol>`
    }
  </div>`;
}

/** @type {(explanation: Explanation | null, index: number) => "passed" | "stop" | "beyond"} */
export function stateOfPortal(explanation, index) {
  const stop = explanation?.way.findIndex(({ id }) => id === explanation.stop) ?? -1;
  return stop < 0 || index < stop ? "passed" : index === stop ? "stop" : "beyond";
}
