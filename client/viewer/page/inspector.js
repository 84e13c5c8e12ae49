/** @import { Bridge } from "./bridge.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Selection } from "./selection.js" */
import { element, facts, find, icon, oneAtATime } from "./dom.js";
import { NumberField } from "./field.js";
import { fromPoint } from "./vector.js";

const EXPLAIN_PAUSE_MS = 200;
const WARNINGS_PAUSE_MS = 1000;
/** @type {Record<string, string>} */
const VERDICTS = {
  visible: "Drawn",
  hidden: "Not drawn: hidden",
  not_ready: "Not drawn: not ready",
  unreached: "Not drawn: no portal leads to it",
  outside: "Not drawn: out of view",
  occluded: "Not drawn: behind an occluder",
  unspecified: "Nothing to draw",
};

/** Shows the selection's place and components, with buttons that change it. */
export function addInspector(/** @type {Selection} */ selection, /** @type {Editor} */ editor) {
  const field = (/** @type {string} */ name, /** @type {number} */ axis) =>
    new NumberField(find(`position-${name}`, HTMLInputElement), async (value) => {
      if (selection.id !== null) await editor.setPosition(selection.id, axis, value);
      if (editor.bridge.isLive) await selection.refresh();
    });
  const fields = ["x", "y", "z"].map(field);
  const [hide, door] = [find("hide", HTMLButtonElement), find("door", HTMLButtonElement)];

  hide.onclick = () => editor.toggleHidden(selection.chosen);
  door.onclick = () => editor.togglePortal(selection.chosen);
  find("delete", HTMLButtonElement).onclick = () => editor.remove(selection.chosen);
  find("focus", HTMLButtonElement).onclick = () => selection.focus();

  selection.changed.listen(({ fresh }) => {
    // What was being typed was meant for the entity that has gone.
    if (fresh) for (const field of fields) field.cancel();
    find("nothing", HTMLElement).hidden = selection.current !== null;
    find("entity", HTMLElement).hidden = selection.current === null;
    if (!selection.current) return;
    const { entity, kind, label } = selection.current;
    find("name", HTMLElement).replaceChildren(icon(kind), element("span", { title: entity.id }, label));
    const position = fromPoint(entity.transform?.translation);
    fields.forEach((field, axis) => field.show(position[axis]));
    hide.replaceChildren(icon(entity.hidden ? "seen" : "unseen"), entity.hidden ? "Show" : "Hide");
    door.hidden = !entity.portal;
    door.replaceChildren(icon(entity.portal?.closed ? "open" : "closed"), entity.portal?.closed ? "Open" : "Close");
    find("components", HTMLElement).textContent = JSON.stringify(entity, null, 2);
  });
}

/** Keeps asking the server why the selection is drawn in the picture on screen, or is not. */
export function addExplanation(
  /** @type {Bridge} */ bridge,
  /** @type {Picture} */ picture,
  /** @type {Selection} */ selection,
) {
  const [panel, verdict] = [find("why", HTMLElement), find("verdict", HTMLElement)];
  const explain = oneAtATime(async () => {
    const { id } = selection;
    if (id === null || !picture.shown) return;
    // The entity may have been deleted meanwhile, which is no news worth showing.
    const answer = await bridge.ask("explain", { view: picture.shown.view, id }).catch(() => null);
    if (!answer || id !== selection.id) return;
    const name = answer.verdict.replace("VERDICT_", "").toLowerCase();
    panel.className = name;
    verdict.textContent = VERDICTS[name] ?? name;
    find("detail", HTMLElement).textContent = answer.detail;
    /** @type {[string, string][]} */
    const known = [
      ["Rooms", answer.rooms.join(", ")],
      ["Through", answer.portal_path.join(" → ")],
      ["Level", name === "visible" ? String(answer.level) : ""],
    ];
    find("reasons", HTMLElement).replaceChildren(...facts(known.filter(([, value]) => value)));
    panel.hidden = false;
  }, EXPLAIN_PAUSE_MS);
  picture.painted.listen(explain);
  selection.changed.listen(({ fresh }) => {
    panel.hidden ||= fresh;
    return explain();
  });
}

/** Lists the world's warnings. Clicking one selects what it is about. */
export function addWarnings(/** @type {Bridge} */ bridge, /** @type {Selection} */ selection) {
  let drawn = "";
  const reload = oneAtATime(async () => {
    const { warnings, warning_count } = await bridge.ask("warnings", {});
    find("warnings", HTMLElement).hidden = warning_count === 0;
    find("warning-count", HTMLElement).textContent = warning_count.toLocaleString();
    if (drawn === (drawn = JSON.stringify(warnings))) return;
    const items = warnings.map(({ subject, message }) =>
      element("li", { onclick: () => selection.select(subject) }, element("b", {}, subject), message),
    );
    find("warning-list", HTMLElement).replaceChildren(...items);
  }, WARNINGS_PAUSE_MS);
  bridge.changed.listen(reload);
}
