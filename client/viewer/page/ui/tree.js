// The list of entities. The bridge works out its rows, and only those on screen exist.

import { computed, signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { only, rename, reparent, toggleHidden, togglePortal } from "../state/arranging.js";
import { ask, changes, digest } from "../state/bridge.js";
import { complain } from "../state/notices.js";
import { remote } from "../state/remote.js";
import { active, captureSelection, select, selectedIds } from "../state/selection.js";
import { COMMANDS } from "./commands.js";
import { Icon, IconButton, count, html } from "./html.js";
import { TextInput } from "./inputs.js";
import { carried, carry } from "./pointer.js";
import { renamed } from "./workspace.js";

/** `style/panels.css` has the same height. */
const ROW_PIXELS = 24;
/** Rows are loaded in blocks of this many, with one to spare on each side. */
const BLOCK = 20;
const MOST_IN_A_RANGE = 5000;

const [open, filter] = [signal(/** @type {string[]} */ ([])), signal("")];
const [firstBlock, blocks] = [signal(0), signal(4)];
const selected = computed(() => new Set(selectedIds.value));
const activeId = computed(() => active.value?.entity.id);
/** The entity whose row is being dragged over, or "" for the top level. */
const dropTarget = computed(() => carried.value?.over?.closest("[data-entity]")?.getAttribute("data-entity"));
const isCarryingRow = signal(false);

/** @type {(start: number, count: number, locate?: string) => Promise<Answers["rows"][1]>} */
const askRows = (start, count, locate) =>
  ask("rows", { open: open.peek(), filter: filter.peek(), start, count, locate });

let isFirstLoad = true;
const page = remote(
  [changes.rows, open, filter, firstBlock, blocks],
  async () => {
    const start = firstBlock.value * BLOCK;
    const { total, rows } = await askRows(start, blocks.value * BLOCK);
    // A lone root, as an imported file has, starts open.
    if (isFirstLoad && total === 1) setOpen([rows[0].id], true);
    isFirstLoad = false;
    return { start, total, rows };
  },
  null,
);

/** @type {(ids: string[], isOpen: boolean) => void} */
function setOpen(ids, isOpen) {
  open.value = [...open.value.filter((id) => !ids.includes(id)), ...(isOpen ? ids : [])];
}

/** @param {string | undefined} id */
const indexOf = async (id) => (id === undefined ? null : (await askRows(0, 0, id)).located);

/** Opens the way to the active entity, and scrolls to it. @param {HTMLElement} list */
async function reveal(list) {
  if (!active.value) return;
  setOpen(active.value.ancestors, true);
  const [index] = await Promise.all([indexOf(activeId.value), page.refresh()]);
  if (index === null) return;
  // The list has its new height once it has been drawn.
  await new Promise(requestAnimationFrame);
  const top = index * ROW_PIXELS;
  if (top < list.scrollTop - 4 * ROW_PIXELS || top > list.scrollTop + list.clientHeight + 4 * ROW_PIXELS)
    list.scrollTop = top - list.clientHeight / 2;
  else list.scrollTop = Math.max(Math.min(list.scrollTop, top), top + ROW_PIXELS - list.clientHeight);
}

/** The ids from the active row to this one, which comes last. @param {number} to */
async function rangeTo(to) {
  const from = (await indexOf(selectedIds.value.at(-1))) ?? to;
  const length = Math.abs(to - from) + 1;
  if (length > MOST_IN_A_RANGE)
    throw new Error(`A range holds up to ${count(MOST_IN_A_RANGE)} rows. Select their parent instead.`);
  const ids = (await askRows(Math.min(from, to), length)).rows.map(({ id }) => id);
  return to < from ? ids.reverse() : ids;
}

/** @type {(down: PointerEvent, row: Row, index: number) => void} */
function press(down, { id, kind, label }, index) {
  if (down.target instanceof Element && down.target.closest("button, input")) return;
  const many = selected.value.has(id) && selected.value.size > 1;
  const subjects = many ? captureSelection() : only(id);
  isCarryingRow.value = true;
  carry(down, {
    icon: kind,
    label: many ? `${count(selected.value.size)} entities` : label,
    click: () =>
      down.shiftKey ? select(rangeTo(index), "add") : select([id], down.ctrlKey || down.metaKey ? "toggle" : "replace"),
    drop(over) {
      const parent = over.closest("[data-entity]")?.getAttribute("data-entity");
      if (typeof parent !== "string" || parent === id) return;
      void reparent(subjects, parent).then(() => setOpen([parent], true));
    },
  });
}
carried.subscribe((what) => what || (isCarryingRow.value = false));

/** How far each key moves in the list. @type {Record<string, number>} */
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: BLOCK, PageUp: -BLOCK, Home: -Infinity, End: Infinity };

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const { key, shiftKey } = event;
  if (event.target !== event.currentTarget || !(key in KEY_STEPS || key === "ArrowLeft" || key === "ArrowRight"))
    return;
  event.preventDefault();
  const before = captureSelection().ids;
  async function next() {
    const ids = await before;
    const { total, located } = await askRows(0, 0, ids.at(-1));
    if (key in KEY_STEPS) {
      const index = Math.max(0, Math.min((located ?? -1) + KEY_STEPS[key], total - 1));
      const reached = (await askRows(index, 1)).rows.map(({ id }) => id);
      return shiftKey ? [...ids.filter((id) => id !== reached[0]), ...reached] : reached;
    }
    const [[row], [description]] = await Promise.all([
      askRows(located ?? 0, 1).then(({ rows }) => rows),
      only(ids.at(-1) ?? "")(),
    ]);
    if (located === null) return ids;
    if (key === "ArrowLeft" && !row.open) return description.entity.parent ? [description.entity.parent] : ids;
    setOpen([row.id], key === "ArrowRight");
    return ids;
  }
  select(next());
}

/** @param {{row: Row}} props */
function NameField({ row }) {
  useLayoutEffect(() => /** @type {HTMLInputElement | null} */ (document.getElementById("new-name"))?.select(), []);
  function done() {
    if (document.activeElement === document.body || document.activeElement?.id === "new-name")
      document.getElementById("tree")?.focus();
    renamed.value = null;
  }
  useLayoutEffect(() => document.getElementById("new-name")?.focus(), []);
  return html`<${TextInput}
    id="new-name"
    aria-label="New name"
    value=${row.label}
    done=${done}
    commit=${(/** @type {string} */ name) => rename(row.id, name).then(page.refresh)}
  />`;
}

/** @param {{row: Row, index: number}} props */
function TreeRow({ row, index }) {
  const { id, label, kind, depth, hidden, closed } = row;
  /** @type {(icon: string, title: string, onClick: () => unknown) => unknown} */
  const action = (icon, title, onClick) =>
    html`<${IconButton} class=${icon} tabindex="-1" ...${{ icon, title, onClick }} />`;
  const classes = [hidden && "hidden", !row.hit && "context", dropTarget.value === id && "drop"]
    .filter(Boolean)
    .join(" ");
  return html`<li
    id="row-${index}"
    role="treeitem"
    class=${classes}
    title=${id}
    data-entity=${id}
    aria-level=${depth + 1}
    aria-selected=${selected.value.has(id)}
    aria-expanded=${row.open ?? undefined}
    style=${{ top: `${index * ROW_PIXELS}px`, "--depth": depth }}
    onPointerDown=${(/** @type {PointerEvent} */ down) => press(down, row, index)}
    onDblClick=${(/** @type {any} */ { target }) => target.closest("button, input") || COMMANDS.focus.run()}
  >
    ${row.open === null ? html`<i />` : action("twist", row.open ? "Collapse" : "Expand", () => setOpen([id], !row.open))}
    <${Icon} name=${kind} />
    ${renamed.value === id ? html`<${NameField} row=${row} />` : html`<span>${label}</span>`}
    ${kind === "portal" && action(closed ? "closed" : "open", closed ? "Open the portal" : "Close the portal", () => togglePortal(id))}
    ${action(hidden ? "unseen" : "seen", hidden ? "Show" : "Hide", () => toggleHidden(only(id)))}
  </li>`;
}

const EntityCount = () => html`<output id="entity-count">${count(digest.value?.entities ?? 0)}</output>`;

export function Tree() {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  function measure() {
    const { scrollTop = 0, clientHeight = 0 } = list.current ?? {};
    firstBlock.value = Math.max(0, Math.floor(scrollTop / ROW_PIXELS / BLOCK) - 1);
    blocks.value = Math.ceil(clientHeight / ROW_PIXELS / BLOCK) + 3;
  }
  useEffect(() => {
    const observer = new ResizeObserver(measure);
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, []);
  const isSearching = filter.value.trim() !== "";
  useEffect(
    () => void (list.current && reveal(list.current).catch(complain)),
    [activeId.value, renamed.value, isSearching],
  );

  /** @param {{target: HTMLInputElement}} event */
  const onInput = ({ target }) => ((filter.value = target.value), list.current?.scrollTo(0, 0));
  /** @param {KeyboardEvent} event */
  function onSearchKey({ key }) {
    if (key !== "Enter" && key !== "ArrowDown") return;
    select(
      askRows(0, 200).then(({ rows }) =>
        rows
          .filter(({ hit }) => hit)
          .slice(0, 1)
          .map(({ id }) => id),
      ),
    );
    list.current?.focus();
  }
  const { start = 0, total = 0, rows = [] } = page.value ?? {};
  const activeRow = rows.findIndex(({ id }) => id === activeId.value);
  return html`<h2>Entities<${EntityCount} /></h2>
    <input
      id="filter"
      type="search"
      placeholder="Find by name or id"
      aria-label="Find entities"
      spellcheck=${false}
      value=${filter.value}
      onInput=${onInput}
      onKeyDown=${onSearchKey}
    />
    <div
      id="tree"
      ref=${list}
      role="tree"
      tabindex="0"
      aria-label="Entities"
      aria-multiselectable="true"
      aria-activedescendant=${activeRow < 0 ? undefined : `row-${start + activeRow}`}
      onScroll=${measure}
      onKeyDown=${onKeyDown}
    >
      <ul role="none" style=${{ height: `${total * ROW_PIXELS}px` }}>
        ${rows.map((row, offset) => html`<${TreeRow} key=${row.id} row=${row} index=${start + offset} />`)}
      </ul>
      ${page.value?.total === 0 && html`<p class="empty">${isSearching ? "No entity matches." : "The world is empty."}</p>`}
    </div>
    <${TopLevelTarget} />`;
}

const TopLevelTarget = () =>
  carried.value &&
  isCarryingRow.value &&
  html`<p id="top-level" data-entity="" class=${dropTarget.value === "" ? "drop" : ""}>Move to the top level</p>`;
