// What each stage did for the frame on screen.

import { painted } from "../state/picture.js";
import { Facts, count, html } from "./html.js";

const SAMPLES = 60;
/** @type {[CullCount, string][]} */
const CULL_COUNTS = [
  ["visible", "Visible"],
  ["outside", "Out of view"],
  ["unreached", "Unreached"],
  ["occluded", "Occluded"],
  ["hidden", "Hidden"],
  ["not_ready", "Not ready"],
];
/** @type {Record<string, string>} */
const FALLBACKS = {
  PORTAL_FALLBACK_NO_ROOMS: "the world has none",
  PORTAL_FALLBACK_CAMERA_OUTSIDE: "in no room",
  PORTAL_FALLBACK_SWITCHED_OFF: "portals are off",
};
const STAGES = /** @type {const} */ (["queue", "extract", "cull", "field", "draw", "encode"]);

const milliseconds = (/** @type {number} */ value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

/** @type {number[]} */
const latencies = [];
/** @type {Stats["timings"]} */
let timings;
painted.subscribe((frame) => {
  if (!frame) return;
  if (frame.latency !== null) latencies.push(frame.latency);
  if (latencies.length > SAMPLES) latencies.shift();
  // The lossless copy that follows a frame was not drawn again, so it has no timings.
  if (frame.header.images[0].encoding !== "ENCODING_PNG") timings = frame.header.stats.timings;
});

/** @typedef {[tint: string, label: string, amount: number]} Share */

/** A headline, and a bar of shares with their key. @param {{id: string, title: string, headline: string, shares: Share[], format?: (amount: number) => string, children?: unknown}} props */
function Figure({ id, title, headline, shares, format = count, children }) {
  const largest = Math.max(...shares.map((share) => share[2]));
  return html`<section id=${id} class="figure">
    <h2>${title}<output>${headline}</output></h2>
    <div class="bar">
      ${shares.map(([tint, , amount]) => amount > 0 && html`<i class=${tint} style=${{ flexGrow: (100 * amount) / largest }} />`)}
    </div>
    <ul class="key">
      ${shares.map(([tint, label, amount]) => html`<li class="${tint} ${amount ? "" : "zero"}">${label}<b>${format(amount)}</b></li>`)}
    </ul>
    ${children}
  </section>`;
}

export function Figures() {
  const { cull, lod, draw, field } = painted.value?.header.stats ?? {};
  const { composites = 0, cells_computed = 0, cells_reused = 0 } = field ?? {};
  if (!cull || !lod) return html`<p class="empty">No frame has been drawn yet.</p>`;
  const top = Math.max(...latencies) * 1.1;
  const points = latencies.map((value, at) => `${at / Math.max(latencies.length - 1, 1)},${20 - (20 * value) / top}`);
  const median = latencies.toSorted((a, b) => a - b)[latencies.length >> 1] ?? 0;
  const trace = cull.rooms_visited ? `${count(cull.rooms_visited)} · ${count(cull.portals_tested)}` : "";
  const fieldHeadline =
    cells_computed + cells_reused ? `${count(composites)} composite${composites === 1 ? "" : "s"}` : "not in use";
  return html`<${Figure}
      id="culling"
      title="Culling"
      headline=${`${count(cull.visible)} of ${count(cull.instances)}`}
      shares=${CULL_COUNTS.map(([name, label]) => [name, label, cull[name]])}
    >
      <${Facts}
        pairs=${[
          ["Camera's room", FALLBACKS[cull.fallback] ?? cull.camera_room],
          ["Rooms · portals", trace],
        ]}
      />
    <//>
    <${Figure}
      id="lod"
      title="Detail"
      headline=${`${count(lod.triangles)} triangles`}
      shares=${lod.per_level.map((entities, level) => [`tint-${level % 6}`, `Level ${level}`, entities])}
    >
      <${Facts} pairs=${[["Clusters · draws", `${count(lod.clusters)} · ${count(draw?.draw_calls ?? 0)}`]]} />
    <//>
    <${Figure}
      id="field"
      title="Distance field"
      headline=${fieldHeadline}
      shares=${[
        ["tint-3", "Computed", cells_computed],
        ["tint-1", "Reused", cells_reused],
      ]}
    />
    <${Figure}
      id="latency"
      title="Latency"
      headline=${`${milliseconds(median)} median`}
      format=${milliseconds}
      shares=${STAGES.map((stage, at) => [`tint-${at}`, stage[0].toUpperCase() + stage.slice(1), timings?.[`${stage}_ms`] ?? 0])}
    >
      <svg class="spark" viewBox="0 0 1 20" preserveAspectRatio="none"><polyline points=${points.join(" ")} /></svg>
    <//>`;
}
