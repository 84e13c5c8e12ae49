// Everything that a menu or a key can do.

import { ADDITIONS, add } from "../state/adding.js";
import { duplicate, group, remove, toggleHidden } from "../state/arranging.js";
import { redo, undo } from "../state/history.js";
import { importFiles } from "../state/importing.js";
import { complain } from "../state/notices.js";
import { isPlaying } from "../state/playback.js";
import { download, isFile, saveFile } from "../state/saving.js";
import { captureSelection, select } from "../state/selection.js";
import { focus, goHome } from "../state/steering.js";
import { isTyping } from "./pointer.js";
import {
  focusSoon,
  isSnapping,
  panels,
  renamed,
  setPanel,
  showTab,
  showsHelp,
  tabs,
  tool,
  usesOwnAxes,
} from "./workspace.js";

/** @typedef {{label: string, keys?: string[], icon?: string, needsSelection?: boolean, run: () => unknown}} Command */

function chooseFiles() {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => importFiles([...(input.files ?? [])]);
  input.click();
}

const nameVersion = () => (showTab("bottom", "Versions"), focusSoon("version-name"));

async function startRenaming() {
  const id = (await captureSelection().ids).at(-1);
  if (id !== undefined) setPanel("left", true);
  renamed.value = id ?? null;
}

/** @type {(side: import("./workspace.js").Side) => () => void} */
const fold = (side) => () => setPanel(side, !panels.value[side]);

/** @satisfies {Record<string, Command>} */
export const COMMANDS = {
  // Edits to a world on a server are kept as they are made, so what is left to save there is a version.
  save: { label: "Save", keys: ["Ctrl+S"], run: () => (isFile.value ? saveFile() : nameVersion()) },
  version: { label: "Save a version…", run: nameVersion },
  download: { label: "Download as .glb", keys: ["Ctrl+Shift+S"], run: download },
  import: { label: "Import…", keys: ["Ctrl+O"], run: chooseFiles },
  undo: { label: "Undo", keys: ["Ctrl+Z"], run: undo },
  redo: { label: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], run: redo },
  duplicate: { label: "Duplicate", keys: ["Ctrl+D"], needsSelection: true, run: duplicate },
  group: { label: "Group", keys: ["Ctrl+G"], needsSelection: true, run: group },
  rename: { label: "Rename", keys: ["F2"], needsSelection: true, run: startRenaming },
  hide: { label: "Hide or show", keys: ["H"], needsSelection: true, run: () => toggleHidden() },
  remove: { label: "Delete", keys: ["Delete"], needsSelection: true, run: remove },
  deselect: { label: "Select nothing", keys: ["Escape"], needsSelection: true, run: () => select([]) },
  focus: { label: "Go to the selection", keys: ["F"], needsSelection: true, run: () => focus().catch(complain) },
  home: { label: "Go back to the start", keys: ["Home"], run: goHome },
  find: { label: "Find", keys: ["/"], run: () => (setPanel("left", true), focusSoon("filter")) },
  add: { label: "Add…", keys: ["N"], run: () => document.getElementById("add-menu")?.click() },
  move: { label: "Move", keys: ["G"], run: () => (tool.value = "move") },
  turn: { label: "Turn", keys: ["R"], run: () => (tool.value = "turn") },
  scale: { label: "Scale", keys: ["T"], run: () => (tool.value = "scale") },
  box: { label: "Select by a box", keys: ["B"], run: () => (tool.value = "box") },
  axes: { label: "Use the entity's own axes", keys: ["L"], run: () => (usesOwnAxes.value = !usesOwnAxes.value) },
  snap: { label: "Snap", keys: ["Y"], run: () => (isSnapping.value = !isSnapping.value) },
  play: { label: "Play or pause", keys: ["P"], run: () => (isPlaying.value = !isPlaying.value) },
  left: { label: "Entities", keys: ["1"], run: fold("left") },
  bottom: { label: "Assets and history", keys: ["2"], run: fold("bottom") },
  right: { label: "Inspector", keys: ["3"], run: fold("right") },
  help: { label: "Keys and mouse", keys: ["?"], run: () => (showsHelp.value = true) },
};

/** @type {Command[]} */
export const ADD_COMMANDS = Object.entries(ADDITIONS).map(([label, { icon }]) => ({
  label,
  icon,
  run: () => add(label).then(() => (tabs.right.value = "Inspector")),
}));

/** A command's name with its key, for a tooltip. @param {Command} command */
export const titleOf = ({ label, keys }) => (keys ? `${label} (${keys[0]})` : label);

/** @type {Map<string, Command>} */
const BY_KEY = new Map(
  Object.values(COMMANDS).flatMap((/** @type {Command} */ command) =>
    (command.keys ?? []).map((key) => [key, command]),
  ),
);

/** @param {KeyboardEvent} event */
export function runShortcut(event) {
  const { target, key = "" } = event;
  if (event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
  const hasCtrl = event.ctrlKey || event.metaKey;
  // A layout without Latin letters goes by the keys' places.
  const letter = /^\P{ASCII}$/u.test(key) ? event.code.replace(/^Key/, "") : key;
  const name = letter.length === 1 ? letter.toUpperCase() : letter;
  // On some layouts a sign or a digit is typed with Shift, which is then no part of the shortcut.
  const hasShift = event.shiftKey && /^[A-Z]/.test(name);
  const command = BY_KEY.get(`${hasCtrl ? "Ctrl+" : ""}${hasShift ? "Shift+" : ""}${name}`);
  if (isTyping(event) && target instanceof HTMLElement) {
    if (key === "Escape") return target.blur();
    if (!hasCtrl || !command) return;
    // In a field with something typed in it, Ctrl+Z is about the text. Any other command first commits that text.
    const isDirty = target instanceof HTMLInputElement && target.dataset.settled === undefined;
    if (isDirty && (command === COMMANDS.undo || command === COMMANDS.redo)) return;
    if (isDirty) target.blur();
  }
  if (!command || (event.repeat && !hasCtrl)) return;
  event.preventDefault();
  command.run();
}
