// The world's versions, its recent edits and its warnings.

import { useEffect, useRef } from "preact/hooks";
import { activity } from "../state/activity.js";
import { author, previewed } from "../state/bridge.js";
import { deleteVersion, isFile, preview, restore, saveVersion, versions } from "../state/saving.js";
import { select } from "../state/selection.js";
import { summary } from "../state/world.js";
import { IconButton, count, html } from "./html.js";
import { TextInput } from "./inputs.js";

/** The server does not announce a colleague's new version. */
const VERSIONS_POLL_MS = 3000;

/** Each author keeps one of the page's colours. @param {{name: string}} props */
export function Author({ name }) {
  const tint = [...name].reduce((sum, letter) => sum + (letter.codePointAt(0) ?? 0), 0) % 6;
  return html`<b class="author tint-${tint}">${name || "Someone"}</b>`;
}

export function Versions() {
  const name = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => {
    const timer = setInterval(versions.refresh, VERSIONS_POLL_MS);
    return () => clearInterval(timer);
  }, []);
  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (name.current && (await saveVersion(name.current.value))) name.current.value = "";
  }
  /** @param {Version} version */
  const row = ({ name, author, save_time, entities }) =>
    html`<li key=${name} data-version=${name}>
      <strong>${name}</strong><${Author} name=${author} />
      <span
        >${`${new Date(save_time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })} · ${count(entities)} entities`}</span
      >
      <button aria-pressed=${previewed.value === name} onClick=${() => preview(previewed.value === name ? null : name)}>
        Preview
      </button>
      <button onClick=${() => restore(name)}>Restore</button>
      <${IconButton} icon="delete" title="Delete ${name}" onClick=${() => deleteVersion(name)} />
    </li>`;
  return html`<form class="bar-of-tools" onSubmit=${onSubmit}>
      <input
        id="version-name"
        type="text"
        ref=${name}
        required
        autocomplete="off"
        placeholder="Name of the version"
        aria-label="Name of the version"
      />
      <button class="primary" disabled=${previewed.value !== null}>Save version</button>
      <span class="note"
        >${isFile.value ? "A file's versions last until the command ends." : "Edits are kept as they are made."}</span
      >
    </form>
    <ul id="versions" class="log">
      ${versions.value.toReversed().map(row)}
    </ul>`;
}

export function Activity() {
  /** @param {import("../state/activity.js").ActivityEntry} entry */
  const row = ({ revision, time, author, text, entities }) =>
    html`<li key=${revision}>
      <button class="line" onClick=${() => select(entities)}>
        <time>${time.toLocaleTimeString()}</time><${Author} name=${author} /><span>${text}</span>
      </button>
    </li>`;
  return html`<label class="bar-of-tools">
      <span class="note">Others see you as</span>
      <${TextInput}
        id="author"
        value=${author.value}
        placeholder="Someone"
        commit=${(/** @type {string} */ name) => (author.value = name.trim())}
      />
    </label>
    <ul id="activity" class="log">
      ${activity.value.map(row)}
      ${activity.value.length === 0 && html`<li class="empty">Nobody has edited the world since this page was opened.</li>`}
    </ul>`;
}

export function Warnings() {
  const { warnings = [], warning_count = 0 } = summary.value ?? {};
  /** @param {Warning} warning */
  const row = ({ subject, message }) =>
    html`<li>
      <button class="line" onClick=${() => select([subject])}>
        <strong>${subject}</strong><span>${message}</span>
      </button>
    </li>`;
  return html`<ul id="warnings" class="log">
    ${warnings.map(row)}
    ${warning_count > warnings.length && html`<li class="empty">${`And ${count(warning_count - warnings.length)} more.`}</li>`}
    ${warning_count === 0 && html`<li class="empty">The server finds nothing wrong with the world.</li>`}
  </ul>`;
}
