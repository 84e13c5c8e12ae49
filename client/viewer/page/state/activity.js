// Who changed what, since the page was opened.

import { signal } from "@preact/signals";
import { digest } from "./bridge.js";

const ENTRIES_KEPT = 300;
/** Edits that say the same within this time, as those of a drag do, make one entry. */
const JOIN_MS = 3000;

/** @typedef {{revision: number, time: Date, author: string, text: string, entities: string[]}} ActivityEntry */

/** The latest comes first. */
export const activity = signal(/** @type {ActivityEntry[]} */ ([]));

/** @param {OpSummary} op */
function phrase({ verb, kind, label, fields }) {
  if (kind === "settings") return "changed the world's settings";
  if (kind !== "entity") return `${verb} the ${kind} ${label}`;
  if (verb !== "changed" || fields.length === 0) return `${verb} ${label}`;
  return `changed the ${fields[0].replace(/[._]/g, " ")} of ${label}`;
}

digest.subscribe((latest) => {
  if (!latest?.edits.length) return;
  const entries = [...activity.value];
  for (const { revision, author, ops, op_count } of latest.edits.filter(({ ops }) => ops.length > 0)) {
    const distinct = ops.filter(
      (op, index) => ops.findIndex(({ id, kind }) => id === op.id && kind === op.kind) === index,
    );
    const more = op_count > ops.length ? `, and ${(op_count - ops.length).toLocaleString()} more` : "";
    const entities = distinct.filter(({ kind }) => kind === "entity").map(({ id }) => id);
    const entry = { revision, time: new Date(), author, text: distinct.map(phrase).join(", ") + more, entities };
    const last = entries.findIndex((other) => other.author === author);
    if (entries[last]?.text === entry.text && +entry.time - +entries[last].time < JOIN_MS) entries.splice(last, 1);
    entries.unshift(entry);
  }
  activity.value = entries.slice(0, ENTRIES_KEPT);
});
