/** @import { Editor } from "./editor.js" */
/** @import { Navigation } from "./navigation.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Selection } from "./selection.js" */
import { toMessage } from "./camera.js";
import { find, isTyping, toast } from "./dom.js";
import { toFlags } from "./flags.js";

const SHADOWS = "SHADOWS_DISTANCE_FIELD";
const button = (/** @type {string} */ id) => find(id, HTMLButtonElement);

/** @type {(id: string, on: unknown, set: (on: boolean) => void) => void} */
function toggle(id, on, set) {
  const control = button(id);
  control.ariaPressed = String(Boolean(on));
  control.onclick = () => {
    control.ariaPressed = String(control.ariaPressed !== "true");
    set(control.ariaPressed === "true");
  };
}

/** @type {(id: string, value: string | undefined, set: (value: string) => void) => void} */
function choice(id, value, set) {
  const control = find(id, HTMLSelectElement);
  if (value) control.value = value;
  control.onchange = () => {
    set(control.value);
    control.blur();
  };
}

/** Wires the controls for how the picture is drawn. @param {Picture} picture */
export function addOptions(picture) {
  const { options } = picture;
  toggle("ambient-occlusion", options.ambientOcclusion, (on) => picture.change({ ambientOcclusion: on }));
  toggle("shadows", options.shadows === SHADOWS, (on) => picture.change({ shadows: on ? SHADOWS : undefined }));
  toggle("antialias", options.antialias, (on) => picture.change({ antialias: on }));
  toggle("freeze", options.cullingCamera, (on) =>
    picture.change({ cullingCamera: on ? toMessage(picture.pose) : undefined }),
  );
  choice("debug-view", options.debugView, (debugView) => picture.change({ debugView }));
  choice("culling-mode", options.culling, (culling) => picture.change({ culling }));
}

/** Wires the controls for the camera. @param {Picture} picture @param {Navigation} navigation @param {string[]} modelFlags */
export function addCameraControls(picture, navigation, modelFlags) {
  const home = picture.pose;
  const setFly = (/** @type {boolean} */ fly) => {
    navigation.fly = fly;
    [button("fly").ariaPressed, button("orbit").ariaPressed] = [String(fly), String(!fly)];
    find("drag-hint", HTMLElement).textContent = fly ? "look" : "orbit";
  };
  setFly(navigation.fly);
  button("fly").onclick = () => setFly(true);
  button("orbit").onclick = () => setFly(false);
  button("home").onclick = () => picture.look(home);

  const flags = button("camera");
  flags.onclick = () => navigator.clipboard.writeText(flags.textContent ?? "").catch(toast);
  picture.painted.listen(() => picture.shown && (flags.textContent = toFlags(picture.shown.view, modelFlags)));
}

/** Wires undo, redo and the keyboard. @param {Editor} editor @param {Selection} selection */
export function addCommands(editor, selection) {
  button("undo").onclick = () => editor.undo();
  button("redo").onclick = () => editor.redo();
  editor.historyChanged.listen(() => {
    [button("undo").disabled, button("redo").disabled] = [editor.undos.length === 0, editor.redos.length === 0];
  });
  /** @type {Record<string, () => unknown>} */
  const shortcuts = {
    "ctrl z": () => editor.undo(),
    "ctrl shift z": () => editor.redo(),
    "ctrl y": () => editor.redo(),
    delete: () => button("delete").click(),
    h: () => button("hide").click(),
    f: () => selection.focus(),
    home: () => button("home").click(),
    escape: () => selection.select(null),
    "/": () => find("filter", HTMLInputElement).focus(),
  };
  addEventListener("keydown", (event) => {
    const { target } = event;
    const modifiers = event.ctrlKey || event.metaKey ? `ctrl ${event.shiftKey ? "shift " : ""}` : "";
    if (isTyping(event) && target instanceof HTMLElement) {
      if (event.key === "Escape") target.blur();
      // A field with nothing typed in it has no text to undo, so Ctrl+Z there is about the world.
      if (!modifiers || target.dataset.settled === undefined) return;
    }
    const shortcut = shortcuts[modifiers + event.key.toLowerCase()];
    if (!shortcut || event.altKey) return;
    event.preventDefault();
    shortcut();
  });
}
