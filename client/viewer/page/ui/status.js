// The bar below the picture.

import { activity } from "../state/activity.js";
import { author, hello, isLive, digest } from "../state/bridge.js";
import { toFlags } from "../state/flags.js";
import { complain, tell } from "../state/notices.js";
import { painted, shown } from "../state/picture.js";
import { summary } from "../state/world.js";
import { Icon, count, html } from "./html.js";
import { Author } from "./logs.js";
import { showTab } from "./workspace.js";

function WorldStatus() {
  const warnings = summary.value?.warning_count ?? 0;
  const latest = activity.value.find((entry) => entry.author !== author.value);
  return html`<span id="status" class=${isLive.value ? "live" : ""}
      >${isLive.value ? (hello.value?.server.adapter?.name ?? "No adapter") : "Disconnected"}</span
    >
    <span id="revision">${`revision ${digest.value?.revision ?? 0}`}</span>
    ${warnings > 0 && html`<button id="warning-count" title="Warnings" onClick=${() => showTab("bottom", "Warnings")}><${Icon} name="warning" />${count(warnings)}</button>`}
    ${
      latest &&
      html`<button id="latest" title="The latest edit by someone else" onClick=${() => showTab("bottom", "Activity")}>
        <${Author} name=${latest.author} /><span>${latest.text}</span>
      </button>`
    }`;
}

function FrameStatus() {
  if (!painted.value || !shown.value) return null;
  const { width, height, images, stats } = painted.value.header;
  const flags = toFlags(shown.value.view);
  const copy = () =>
    navigator.clipboard.writeText(flags).then(() => tell("Copied the flags for oriel render."), complain);
  return html`<button id="camera" title="Copy these flags for oriel render" onClick=${copy}>${flags}</button>
    <button id="drawn" title="Show the figures" onClick=${() => showTab("right", "Figures")}>
      ${`${count(stats.cull?.visible ?? 0)} of ${count(stats.cull?.instances ?? 0)} drawn`}
    </button>
    <span id="frame">${`${width} × ${height} · ${images[0].encoding.replace("ENCODING_", "")}`}</span>`;
}

export const StatusBar = () => html`<footer><${WorldStatus} /><${FrameStatus} /></footer>`;
