// The bar above the picture: menus, how the view is drawn, and the panels.

import { hello } from "../state/bridge.js";
import { redos, undos } from "../state/history.js";
import { options, setOptions, shadows } from "../state/picture.js";
import { setVariant, variants } from "../state/playback.js";
import { isFile, isUnsaved } from "../state/saving.js";
import { isFlying } from "../state/steering.js";
import { ADD_COMMANDS, COMMANDS, titleOf } from "./commands.js";
import { IconButton, html } from "./html.js";
import { Select } from "./inputs.js";
import { DEBUG_VIEWS } from "./legend.js";
import { Menu } from "./widgets.js";
import { panels } from "./workspace.js";

const VIEWS = [
  { value: "", label: "Shaded" },
  ...Object.entries(DEBUG_VIEWS).map(([value, { title }]) => ({ value, label: title })),
];

/** @type {(id: string, label: string, title: string, isOn: unknown, set: (isOn: boolean) => unknown) => unknown} */
const toggle = (id, label, title, isOn, set) =>
  html`<button id=${id} title=${title} aria-pressed=${Boolean(isOn)} onClick=${() => set(!isOn)}>${label}</button>`;

/** @type {(name: keyof typeof COMMANDS, props?: object) => unknown} */
const commandButton = (name, props) =>
  html`<${IconButton}
    id=${name}
    icon=${name}
    title=${titleOf(COMMANDS[name])}
    onClick=${COMMANDS[name].run}
    ...${props}
  />`;

/** The view's own sun and ground are there for their shadows, and so go with them. @param {boolean} isOn */
const setShadows = (isOn) =>
  setOptions(isOn ? { shadows: "SHADOWS_SHARP" } : { shadows: "SHADOWS_NONE", sun: undefined, ground: false });

function VariantMenu() {
  const { names, roots } = variants.value;
  if (roots.length === 0) return null;
  const choices = [{ value: "", label: "No variant" }, ...names.map((name) => ({ value: name, label: name }))];
  return html`<${Select}
    id="variant"
    aria-label="Material variant"
    title="The material variant of every model that has any"
    value=${roots[0].variant}
    choices=${choices}
    commit=${setVariant}
  />`;
}

function ViewControls() {
  const { ambientOcclusion, antialias, debugView = "" } = options.value;
  /** @param {string} view */
  function showView(view) {
    setOptions({ debugView: view || undefined });
  }
  return html`<nav aria-label="View">
    <div class="joined">
      ${toggle("orbit", "Orbit", "Dragging circles a point", !isFlying.value, () => (isFlying.value = false))}
      ${toggle("fly", "Fly", "Dragging turns on the spot", isFlying.value, () => (isFlying.value = true))}
    </div>
    ${commandButton("home")}
    <${Select} id="debug-view" aria-label="Debug view" value=${debugView} choices=${VIEWS} commit=${showView} />
    <div class="joined">
      ${toggle("ambient-occlusion", "Occlusion", "Ambient occlusion", ambientOcclusion, (isOn) => setOptions({ ambientOcclusion: isOn }))}
      ${toggle("shadows", "Shadows", "Sharp shadows. The View tab also has soft ones", shadows.value !== "SHADOWS_NONE", setShadows)}
      ${toggle("antialias", "Smooth", "Anti-aliasing", antialias, (isOn) => setOptions({ antialias: isOn }))}
    </div>
    <${VariantMenu} />
  </nav>`;
}

export function Toolbar() {
  const { save, version, download, undo, redo, duplicate, group, rename, hide, remove, focus, find, deselect } =
    COMMANDS;
  const fileItems = [...(isFile.value ? [save] : []), version, download, null, COMMANDS.import];
  return html`<header>
    <h1><img src="logo.svg" alt="Oriel" /><span id="title">${hello.value?.title}</span></h1>

    <div class="menus">
      <${Menu} id="file-menu" label="File" items=${fileItems} />
      <${Menu}
        id="edit-menu"
        label="Edit"
        items=${[undo, redo, null, duplicate, group, rename, hide, remove, null, find, focus, deselect]}
      />
      <${Menu} id="add-menu" label="Add" items=${ADD_COMMANDS} />
    </div>
    ${isFile.value && html`<button id="unsaved" title=${isUnsaved.value ? `There are unsaved edits. ${titleOf(save)}` : "There are no unsaved edits"} disabled=${!isUnsaved.value} onClick=${save.run}>Save</button>`}
    <${ViewControls} />
    <div class="ends">
      <div class="joined">
        ${commandButton("undo", { disabled: undos.value.length === 0 })}${commandButton("redo", { disabled: redos.value.length === 0 })}
      </div>
      <div class="joined">
        ${/** @type {const} */ (["left", "bottom", "right"]).map((side) => commandButton(side, { id: `fold-${side}`, "aria-pressed": panels.value[side] }))}
      </div>
      ${commandButton("help")}
    </div>
  </header>`;
}
