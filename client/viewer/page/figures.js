/** @import { Picture } from "./picture.js" */
import { element, facts, find } from "./dom.js";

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

const count = (/** @type {number} */ value) => value.toLocaleString();
const milliseconds = (/** @type {number} */ value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

/** Shows what each stage did for the frame on screen. @param {Picture} picture */
export function addFigures(picture) {
  /** @type {number[]} */
  const latencies = [];
  picture.painted.listen(({ header, latency }) => {
    if (latency !== null) latencies.push(latency);
    if (latencies.length > SAMPLES) latencies.shift();
    // The lossless copy that follows a frame was not drawn again, so it has no timings.
    if (header.images[0].encoding !== "ENCODING_PNG") showLatency(latencies, header);
    showCulling(header.stats);
    showDetail(header.stats);
    showField(header.stats);
    const [{ encoding, size }] = header.images;
    const format = `${encoding.replace("ENCODING_", "")} ${Math.round(size / 1024)} KiB`;
    find("frame", HTMLElement).textContent = `${header.width} × ${header.height} · ${format}`;
    find("busy", HTMLElement).hidden = header.complete;
    picture.canvas.dataset.revision = String(header.revision);
  });
}

/**
 * Fills a section with its headline, a bar of parts with their key, and further facts.
 * @type {(id: string, headline: string, parts: [string, string, number, string][], more: [string, string][]) => void}
 */
function fill(id, headline, parts, more) {
  const section = find(id, HTMLElement);
  const segments = parts.map(([className, , amount]) => {
    const segment = element("i", { className, hidden: amount === 0 });
    segment.style.flexGrow = String((amount / Math.max(...parts.map((part) => part[2]), 1e-9)) * 100);
    return segment;
  });
  const key = parts.map(([className, label, amount, text]) =>
    element("li", { className: amount ? className : `${className} zero` }, label, element("b", {}, text)),
  );
  section.querySelector("output")?.replaceChildren(headline);
  section.querySelector(".bar")?.replaceChildren(...segments);
  section.querySelector(".key")?.replaceChildren(...key);
  section.querySelector("dl")?.replaceChildren(...facts(more));
}

/** @param {number[]} latencies @param {FrameHeader} header */
function showLatency(latencies, { stats: { timings } }) {
  if (!timings || latencies.length === 0) return;
  const top = Math.max(...latencies) * 1.1;
  const points = latencies.map((value, at) => `${at / Math.max(latencies.length - 1, 1)},${20 - (20 * value) / top}`);
  find("spark", SVGPolylineElement).setAttribute("points", points.join(" "));
  /** @type {[string, number][]} */
  const stages = [
    ["Queue", timings.queue_ms],
    ["Extract", timings.extract_ms],
    ["Cull", timings.cull_ms],
    ["Field", timings.field_ms],
    ["Draw", timings.draw_ms],
    ["Encode", timings.encode_ms],
  ];
  const median = latencies.toSorted((a, b) => a - b)[latencies.length >> 1];
  fill(
    "latency",
    `${milliseconds(median)} median`,
    stages.map(([label, time], at) => [`tint-${at}`, label, time, milliseconds(time)]),
    [],
  );
}

/** @param {Stats} stats */
function showCulling({ cull }) {
  if (!cull) return;
  /** @type {[string, string][]} */
  const rooms = [["Camera's room", FALLBACKS[cull.fallback] ?? cull.camera_room]];
  if (cull.rooms_visited)
    rooms.push(["Rooms · portals", `${count(cull.rooms_visited)} · ${count(cull.portals_tested)}`]);
  fill(
    "culling",
    `${count(cull.visible)} of ${count(cull.instances)}`,
    CULL_COUNTS.map(([name, label]) => [name, label, cull[name], count(cull[name])]),
    rooms,
  );
}

/** @param {Stats} stats */
function showDetail({ lod, draw }) {
  if (!lod) return;
  fill(
    "lod",
    `${count(lod.triangles)} triangles`,
    lod.per_level.map((entities, level) => [`tint-${level % 6}`, `Level ${level}`, entities, count(entities)]),
    [["Clusters · draws", `${count(lod.clusters)} · ${count(draw?.draw_calls ?? 0)}`]],
  );
}

/** @param {Stats} stats */
function showField({
  field: { composites, cells_computed, cells_reused } = { composites: 0, cells_computed: 0, cells_reused: 0 },
}) {
  fill(
    "field",
    cells_computed + cells_reused
      ? `${count(composites)} ${composites === 1 ? "composite" : "composites"}`
      : "not in use",
    [
      ["tint-3", "Computed", cells_computed, count(cells_computed)],
      ["tint-1", "Reused", cells_reused, count(cells_reused)],
    ],
    [],
  );
}
