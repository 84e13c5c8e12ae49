import { Bridge } from "./bridge.js";
import { startingPose } from "./camera.js";
import { find, toast } from "./dom.js";
import { Editor } from "./editor.js";
import { addFigures } from "./figures.js";
import { addGizmo } from "./gizmo.js";
import { addExplanation, addInspector, addWarnings } from "./inspector.js";
import { Navigation } from "./navigation.js";
import { Picture } from "./picture.js";
import { Selection } from "./selection.js";
import { addCameraControls, addCommands, addOptions } from "./toolbar.js";
import { Tree } from "./tree.js";

const bridge = new Bridge();
const notice = find("notice", HTMLElement);
const status = find("status", HTMLElement);
const banner = find("outage", HTMLElement);
let started = false;
let adapter = "";

/** Builds the page on the first hello. After a lost connection it carries on as it was. @param {Hello} hello */
function start(hello) {
  const picture = new Picture(bridge, startingPose(hello.start), hello.options);
  const navigation = new Navigation(picture, hello.start.fly);
  const selection = new Selection(bridge, picture);
  const editor = new Editor(bridge, hello.uid);
  navigation.clicked.listen((at) => selection.pick(at).catch(toast));
  picture.painted.listen(() => (notice.hidden = true));
  void new Tree(bridge, selection, editor);
  addGizmo(picture, selection, editor);
  addInspector(selection, editor);
  addExplanation(bridge, picture, selection);
  addWarnings(bridge, selection);
  addFigures(picture);
  addOptions(picture);
  addCameraControls(picture, navigation, hello.model_flags);
  addCommands(editor, selection);
}

bridge.opened.listen((hello) => {
  document.title = `${hello.title} – Oriel`;
  find("title", HTMLElement).textContent = hello.title;
  adapter = hello.adapter?.name ?? "No adapter";
  notice.textContent = "Drawing the first frame…";
  if (!started) start(hello);
  started = true;
});
bridge.changed.listen(({ revision, entities }) => {
  find("revision", HTMLElement).textContent = `revision ${revision}`;
  find("entity-count", HTMLElement).textContent = entities.toLocaleString();
});
bridge.problem.listen((problem) => {
  // During an outage the banner gives the cause.
  if (!bridge.isLive) return;
  if (notice.hidden) toast(problem);
  else notice.textContent = problem;
});
bridge.outage.listen((outage) => {
  document.body.classList.toggle("away", outage !== null);
  Object.assign(
    status,
    outage ? { className: "", textContent: "Disconnected" } : { className: "live", textContent: adapter },
  );
  banner.hidden = outage === null;
  find("outage-cause", HTMLElement).textContent = outage;
});
bridge.connect();
