// The picture, and all that lies over it.

import { useEffect, useRef, useState } from "preact/hooks";
import { outage, previewed, viewProblem } from "../state/bridge.js";
import { activeTask, toasts } from "../state/notices.js";
import { options, paintOn, painted, setOptions } from "../state/picture.js";
import { preview, restore } from "../state/saving.js";
import { COMMANDS, titleOf } from "./commands.js";
import { Row } from "./form.js";
import { Gizmo } from "./gizmo.js";
import { IconButton, html } from "./html.js";
import { NumberInput } from "./inputs.js";
import { Legend } from "./legend.js";
import { Markers } from "./markers.js";
import { marquee, pressPicture, turnWheel } from "./navigation.js";
import { Outlines } from "./outlines.js";
import { isSnapping, snapSteps, tool, usesOwnAxes } from "./workspace.js";

export function Viewport() {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  useEffect(() => void (canvas.current && paintOn(canvas.current)), []);
  return html`<main onWheel=${turnWheel} onContextMenu=${(/** @type {Event} */ event) => event.preventDefault()}>
    <canvas id="picture" ref=${canvas} tabindex="0" aria-label="The world" onPointerDown=${pressPicture} />
    <svg id="overlay">
      <${Outlines} />
      <${Markers} />
      <${Gizmo} />
      <${Marquee} />
    </svg>
    <${Tools} /><${Legend} /><${Modes} /><${Progress} /><${Outage} /><${Toasts} />
  </main>`;
}

function Marquee() {
  if (!marquee.value) return null;
  const { min, max } = marquee.value;
  return html`<rect class="marquee" x=${min.x} y=${min.y} width=${max.x - min.x} height=${max.y - min.y} />`;
}

function Tools() {
  const [showsSteps, setShowsSteps] = useState(false);
  /** @type {(name: keyof typeof COMMANDS, icon: string, isOn: boolean) => unknown} */
  const button = (name, icon, isOn) =>
    html`<${IconButton}
      id="tool-${name}"
      icon=${icon}
      title=${titleOf(COMMANDS[name])}
      aria-pressed=${isOn}
      onClick=${COMMANDS[name].run}
    />`;
  /** @type {(name: "move" | "turn" | "scale", label: string) => unknown} */
  const step = (name, label) => {
    /** @param {number} value */
    function commit(value) {
      if (value <= 0) throw new Error("A step must be more than 0.");
      snapSteps.value = { ...snapSteps.value, [name]: value };
    }
    return html`<${Row} label=${label}
      ><${NumberInput} aria-label=${label} value=${snapSteps.value[name]} commit=${commit}
    /><//>`;
  };
  return html`<div id="tools" role="toolbar" aria-label="Tools">
    <div>
      ${/** @type {const} */ (["move", "turn", "scale", "box"]).map((name) => button(name, name, tool.value === name))}
    </div>
    <div>
      ${button("axes", usesOwnAxes.value ? "mesh" : "world", usesOwnAxes.value)}${button("snap", "snap", isSnapping.value)}
      <${IconButton}
        icon="steps"
        title="The steps of snapping"
        aria-expanded=${showsSteps}
        onClick=${() => setShowsSteps(!showsSteps)}
      />
    </div>
    ${showsSteps && html`<section id="steps">${step("move", "Metres")}${step("turn", "Degrees")}${step("scale", "Scale")}</section>`}
  </div>`;
}

/** Says when the picture is not of the world as a player would see it now. */
function Modes() {
  const version = previewed.value;
  return html`<div id="modes">
    ${
      version !== null &&
      html`<p id="preview" role="status">
        <span>${`Previewing “${version}”`}</span>
        <button class="primary" onClick=${() => restore(version)}>Restore</button>
        <button onClick=${() => preview(null)}>Back to now</button>
      </p>`
    }
    ${
      options.value.cullingCamera &&
      html`<p>
        <span>Culling is frozen</span><button onClick=${() => setOptions({ cullingCamera: undefined })}>Thaw</button>
      </p>`
    }
  </div>`;
}

function Progress() {
  if (!painted.value)
    return html`<p id="notice" role="status">${viewProblem.value?.message ?? "Drawing the first frame…"}</p>`;
  const text = activeTask.value || (painted.value.header.complete ? "" : "Preparing…");
  return text && html`<p id="busy" role="status">${text}</p>`;
}

export const Outage = () =>
  outage.value !== null &&
  html`<div id="outage" role="alert">
    <strong>Not connected</strong>
    <p id="outage-cause">${outage.value}</p>
    <p>The picture and the figures are old, and edits are refused. Trying again…</p>
  </div>`;

const Toasts = () =>
  html`<div id="toasts">
    ${toasts.value.map(({ text, isProblem }) => html`<p key=${text} class=${isProblem ? "problem" : ""} role=${isProblem ? "alert" : "status"}>${text}</p>`)}
  </div>`;
