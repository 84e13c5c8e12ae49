/** @import { Bridge } from "./bridge.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Selection } from "./selection.js" */
import { element, find, icon, oneAtATime } from "./dom.js";

/** @typedef {Extract<Row, {row: "entity"}>} EntityRow */

/** The list of entities. The bridge works out its rows. */
export class Tree {
  #list = find("tree", HTMLElement);
  #filter = find("filter", HTMLInputElement);
  /** @type {Map<string, number>} How many children each open entity shows at least. */
  #open = new Map();
  /** @type {EntityRow[]} */
  #rows = [];
  #drawn = "";
  #scrollToSelection = false;

  /** @param {Bridge} bridge @param {Selection} selection @param {Editor} editor */
  constructor(bridge, selection, editor) {
    this.bridge = bridge;
    this.selection = selection;
    this.editor = editor;
    bridge.changed.listen(this.#reload);
    selection.changed.listen(({ fresh }) => fresh && this.#reveal());
    this.#filter.addEventListener("input", this.#reload);
    this.#list.addEventListener("keydown", (event) => this.#key(event));
  }

  #reveal() {
    for (const id of this.selection.current?.ancestors ?? []) this.#open.set(id, this.#open.get(id) ?? 0);
    this.#scrollToSelection = true;
    return this.#reload();
  }

  #reload = oneAtATime(async () => {
    const query = { open: Object.fromEntries(this.#open), filter: this.#filter.value, reveal: this.selection.id };
    const rows = await this.bridge.ask("rows", query);
    // A lone root, as an imported file has, starts open.
    if (!this.#drawn && rows.length === 1 && !this.#open.has(rows[0].id)) return void this.#setOpen(rows[0].id, 0);
    // Rows that stay the same are left alone, so that a click is not lost while someone else edits.
    const drawn = JSON.stringify([rows, query]);
    if (drawn !== this.#drawn) this.#draw(rows);
    this.#drawn = drawn;
  });

  /** @param {Row[]} rows */
  #draw(rows) {
    this.#rows = rows.filter((row) => row.row === "entity");
    const items = rows.map((row) => {
      const item = row.row === "entity" ? this.#entityItem(row) : this.#moreItem(row);
      item.style.setProperty("--depth", String(row.depth));
      return item;
    });
    const nothing = this.#filter.value ? "No entity matches." : "The world is empty.";
    this.#list.replaceChildren(...(items.length ? items : [element("li", { className: "empty" }, nothing)]));
    const selected = this.#list.querySelector("[aria-selected=true]");
    if (this.#scrollToSelection && selected) {
      selected.scrollIntoView({ block: "nearest" });
      this.#scrollToSelection = false;
    }
  }

  /** @param {EntityRow} row */
  #entityItem({ id, label, kind, depth, parent, hidden, closed }) {
    const open = this.#open.has(id);
    const item = element(
      "li",
      {
        role: "treeitem",
        className: hidden ? "hidden" : "",
        title: id,
        ariaLevel: String(depth + 1),
        ariaSelected: String(id === this.selection.id),
        ariaExpanded: parent ? String(open) : null,
        onclick: ({ detail }) => (detail > 1 ? this.selection.focus() : this.selection.select(id)),
      },
      parent ? action("twist", open ? "Collapse" : "Expand", () => this.#setOpen(id, open ? null : 0)) : element("i"),
      icon(kind),
      element("span", {}, label),
    );
    if (kind === "portal") {
      const toggle = () => this.editor.togglePortal(id);
      item.append(closed ? action("closed", "Open the portal", toggle) : action("open", "Close the portal", toggle));
    }
    item.append(action(hidden ? "unseen" : "seen", hidden ? "Show" : "Hide", () => this.editor.toggleHidden(id)));
    return item;
  }

  /** @param {Extract<Row, {row: "more"}>} row */
  #moreItem({ id, count, next }) {
    const onclick = () => this.#setOpen(id, next);
    return element(
      "li",
      { role: "treeitem", className: "more", onclick },
      element("i"),
      `${count.toLocaleString()} more…`,
    );
  }

  /** @param {string} id @param {number | null} children */
  #setOpen(id, children) {
    if (children === null) this.#open.delete(id);
    else this.#open.set(id, children);
    return this.#reload();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const index = this.#rows.findIndex(({ id }) => id === this.selection.wanted);
    const row = this.#rows[index + Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp")];
    if (!row) return;
    if (row.id !== this.selection.wanted) this.selection.select(row.id);
    else if (event.key === "ArrowRight") this.#setOpen(row.id, 0);
    else if (event.key === "ArrowLeft") this.#setOpen(row.id, null);
  }
}

/** A button within a row. @type {(name: string, title: string, act: () => unknown) => HTMLElement} */
function action(name, title, act) {
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    act();
  };
  return element("button", { className: name, title, tabIndex: -1, onclick }, icon(name));
}
