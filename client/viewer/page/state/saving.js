// Keeping the world: in its file, in a download and in versions.

import { computed, effect } from "@preact/signals";
import { ask, author, connect, hello, digest, outage, previewed } from "./bridge.js";
import { edit, inTurn } from "./history.js";
import { busyWith, choose, complain, tell } from "./notices.js";
import { remote } from "./remote.js";

/** Whether the world was made for a file, and so lasts only as long as the command. */
export const isFile = computed(() => typeof digest.value?.saved === "number");

let wasUnsaved = false;
/** A preview's digest is of the version, so the answer from before it stands. */
export const isUnsaved = computed(() => {
  const { revision = 0, saved = null } = digest.value ?? {};
  if (previewed.peek() === null) wasUnsaved = saved !== null && revision > saved;
  return wasUnsaved;
});

export const versions = remote([hello], () => ask("versions", {}), []);

export const saveFile = () =>
  inTurn(async () => {
    const { path, warnings } = await busyWith("Saving…", () => ask("save", {}));
    tell(`Saved to ${path}`);
    if (warnings.length > 0) complain(warnings.slice(0, 3).join("\n"));
  });

export const download = () =>
  inTurn(() =>
    busyWith("Exporting…", async () => {
      const version = previewed.value;
      const response = await fetch(version === null ? "world.glb" : `world.glb?${version}`);
      if (!response.ok) throw new Error(await response.text());
      const warnings = decodeURIComponent(response.headers.get("oriel-warnings") ?? "");
      if (warnings) complain(warnings);
      const stem = hello.value?.title.replace(/\.(glb|gltf)$/i, "");
      const href = URL.createObjectURL(await response.blob());
      const link = { href, download: version === null ? `${stem}.glb` : `${stem} ${version}.glb` };
      Object.assign(document.createElement("a"), link).click();
      // The browser gives no sign when it has read the file.
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }),
  );

/** "Before the party" is saved as "before-the-party", since the server's names are plain. @param {string} typed */
export const saveVersion = (typed) =>
  inTurn(async () => {
    const name = typed.trim().toLowerCase().replace(/\s+/g, "-");
    await ask("save_version", { name, author: author.value });
    await versions.refresh();
    tell(`Saved the version “${name}”.`);
    return true;
  });

/** Shows a version, or with null the world again. It ends when the bridge has answered. @param {string | null} name */
export const preview = (name) =>
  inTurn(async () => {
    if (previewed.value === name) return;
    const before = hello.value;
    connect(name);
    await new Promise((resolve) => {
      effect(function () {
        if (hello.value === before && outage.value === null) return;
        this.dispose();
        resolve(undefined);
      });
    });
  });

/** @param {string} name */
export async function restore(name) {
  await preview(null);
  await edit(
    () => [{ restoreVersion: name }],
    () => tell(`Restored “${name}”. Undo takes that back.`),
  );
}

/** @param {string} name */
export async function deleteVersion(name) {
  if (!(await choose(`Delete the version “${name}”?`, "This cannot be undone.", ["Delete"]))) return;
  if (previewed.value === name) await preview(null);
  await inTurn(() => ask("delete_version", { name }).then(versions.refresh));
}
