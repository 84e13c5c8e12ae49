// The world's assets, to drag into the picture.

import { signal } from "@preact/signals";
import { addMaterial, paint, pick, placeMesh } from "../state/adding.js";
import { only } from "../state/arranging.js";
import { openMaterial } from "../state/selection.js";
import { assets, labelOf } from "../state/world.js";
import { COMMANDS, titleOf } from "./commands.js";
import { count, html } from "./html.js";
import { carry, inPicture } from "./pointer.js";
import { Thumbnail } from "./thumbnail.js";
import { roveFocus } from "./widgets.js";
import { showTab } from "./workspace.js";

const TILES_A_PAGE = 200;
/** @type {Record<string, {title: string, hint: string}>} */
const KINDS = {
  mesh: { title: "Meshes", hint: "Drag it onto a surface, or press Enter to place it ahead." },
  material: { title: "Materials", hint: "Drag it onto an object, or click to edit it." },
  texture: { title: "Textures", hint: "Choose it in a material or in the environment." },
};

const [shownKind, filter, limit] = [signal("mesh"), signal(""), signal(TILES_A_PAGE)];

/** @param {string} id */
const editMaterial = (id) => ((openMaterial.value = id), showTab("right", "Inspector"));

/** @type {(asset: Asset, over: Element, event: PointerEvent) => unknown} */
function drop(asset, over, event) {
  const row = over.closest("[data-entity]")?.getAttribute("data-entity");
  if (asset.kind === "material" && row) return paint(asset.id, only(row));
  if (!over.closest("main")) return;
  const at = inPicture(event);
  if (asset.kind === "mesh") return placeMesh(asset, at);
  if (asset.kind === "material") return paint(asset.id, async () => only((await pick(at))?.id ?? "")());
}

/** @param {{asset: Asset, isFirst: boolean}} props */
function Tile({ asset, isFirst }) {
  const label = labelOf(asset);
  const open = () => asset.kind === "material" && editMaterial(asset.id);
  const use = () => (asset.kind === "mesh" ? placeMesh(asset) : open());
  return html`<button
    class="tile"
    tabindex=${isFirst ? 0 : -1}
    title=${`${asset.id}\n${KINDS[asset.kind].hint}`}
    data-asset=${asset.id}
    aria-pressed=${asset.kind === "material" ? openMaterial.value === asset.id : undefined}
    onPointerDown=${(/** @type {PointerEvent} */ down) => carry(down, { icon: asset.kind, label, click: open, drop: (over, up) => drop(asset, over, up) })}
    onClick=${(/** @type {MouseEvent} */ { detail }) => detail % 2 === 0 && use()}
  >
    <${Thumbnail} asset=${asset} /><span>${label}</span>
  </button>`;
}

export function Shelf() {
  const text = filter.value.trim().toLowerCase();
  const found = assets.value.filter(
    (asset) => asset.kind === shownKind.value && `${labelOf(asset)} ${asset.id}`.toLowerCase().includes(text),
  );
  /** @param {[string, {title: string}]} entry */
  const kindButton = ([kind, { title }]) =>
    html`<button aria-pressed=${shownKind.value === kind} onClick=${() => (shownKind.value = kind)}>${title}</button>`;
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => roveFocus(event, { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 });
  return html`<div class="bar-of-tools">
      <div class="joined">${Object.entries(KINDS).map(kindButton)}</div>
      <input
        type="search"
        placeholder="Find an asset"
        aria-label="Find an asset"
        value=${filter.value}
        onInput=${(/** @type {any} */ event) => (filter.value = event.target.value)}
      />
      ${shownKind.value === "material" && html`<button onClick=${() => addMaterial().then(() => showTab("right", "Inspector"))}>New material</button>`}
      <button title=${titleOf(COMMANDS.import)} onClick=${COMMANDS.import.run}>Import…</button>
    </div>
    <div id="shelf" onKeyDown=${onKeyDown}>
      ${found.slice(0, limit.value).map((asset, index) => html`<${Tile} key="${asset.kind} ${asset.id}" asset=${asset} isFirst=${index === 0} />`)}
      ${found.length > limit.value && html`<button class="tile" onClick=${() => (limit.value *= 2)}>${`${count(found.length - limit.value)} more…`}</button>`}
      ${found.length === 0 && html`<p class="empty">${text ? "No asset matches." : "There are none yet. Drop a glTF model or an image on the page."}</p>`}
    </div>`;
}
