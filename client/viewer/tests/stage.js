// What the browser tests share. Each runs as `node TEST.js ORIEL SERVER WORLD`, on the world that
// tests/tests/client/viewer.rs makes, and asks the server itself what the page's edits left.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { on } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { promisify } from "node:util";
import { launchBrowser } from "./browser.js";
import { until } from "./person.js";

export const [program, server, world] = process.argv.slice(2);
export const MARKUP = "<img src=x onerror=alert(1)>";
/** The camera is 4 m before the cube. */
export const START = "--eye 0,0,4 --target 0,0,0 --no-ao".split(" ");

export const folder = mkdtempSync(join(tmpdir(), "oriel-"));
export const browser = await launchBrowser();
const viewers = [];
after(async () => {
  for (const viewer of viewers) viewer.kill();
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const run = async (file, args) => (await promisify(execFile)(file, args, { cwd: folder })).stdout;
export const oriel = (...args) => run(program, [...args, "--server", server]);

/** Runs `oriel view` until the tests end. */
export const startViewer = (...args) => viewerOf(spawn(program, ["view", ...args], { cwd: folder }));

/** Killing its process closes the terminal. */
export function startViewerInTerminal(...args) {
  const command = [program, "view", "--no-open", ...args].map((word) => `'${word}'`).join(" ");
  return viewerOf(spawn("script", ["--quiet", "--command", `exec ${command}`, "/dev/null"], { cwd: folder }));
}

async function viewerOf(process) {
  viewers.push(process);
  const viewer = { process, log: "" };
  process.stderr.on("data", (data) => (viewer.log += data));
  // In a terminal, a spinner comes before the address.
  for await (const [data] of on(process.stdout, "data")) {
    const url = String(data).match(/http\S+/)?.[0];
    if (url) return Object.assign(viewer, { url });
  }
}

export async function editAsAColleague(...ops) {
  writeFileSync(join(folder, "ops.json"), JSON.stringify(ops));
  await oriel("edit", "ops.json", "--world", world, "--author", "A script");
}

export const entities = async () => JSON.parse(await oriel("query", "--world", world, "--json"));
export const entity = async (id) => (await entities()).find((entity) => entity.id === id);

/** The JSON of a .glb in the folder. */
export function readGlb(name) {
  const glb = readFileSync(join(folder, name));
  return JSON.parse(glb.subarray(20, 20 + glb.readUInt32LE(12)));
}

/** Waits until numbers are within a tolerance of those wanted. */
export const comesNear = (read, wanted, tolerance = 1e-4) =>
  until(
    read,
    Object.assign((values) => wanted.every((value, index) => Math.abs(values?.[index] - value) <= tolerance), {
      toString: () => String(wanted),
    }),
  );

const UNSET = { translation: [0, 0, 0], rotation: [0, 0, 0, 1], scale: [1, 1, 1] };

/** A part of an entity's transform, as an array. It is undefined if there is no such entity. */
export async function partOf(id, part) {
  const found = await entity(id);
  const value = found?.transform?.[part];
  return found && (value ? [value.x, value.y, value.z, value.w].slice(0, UNSET[part].length) : UNSET[part]);
}

export const comesTo = (id, part, wanted, tolerance) => comesNear(() => partOf(id, part), wanted, tolerance);

/** Where a point of the world shows on the page, from the camera of START. It is worked out without the page. */
export async function pageAt(person, [x, y, z]) {
  const box = await person.boxOf("#picture");
  const pixelsAMetre = box.height / (2 * (4 - z) * Math.tan(Math.PI / 6));
  return { x: box.x + box.width / 2 + x * pixelsAMetre, y: box.y + box.height / 2 - y * pixelsAMetre };
}

/** `oriel render` draws what is on screen, given `source` and the flags that the page copies. */
export async function assertFlagsGiveThePicture(me, source) {
  await me.page.evaluate(() => (navigator.clipboard.writeText = async (text) => (globalThis.copied = text)));
  await me.click("#camera");
  const flags = await until(() => me.page.evaluate(() => globalThis.copied));
  await run("sh", ["-c", `"$0" render ${source} -o copy.png ${flags}`, program]);
  const compare = async (base64) => {
    const pixels = (image) => {
      const copy = new OffscreenCanvas(image.width, image.height).getContext("2d");
      copy.drawImage(image, 0, 0);
      return copy.getImageData(0, 0, image.width, image.height).data;
    };
    const shown = pixels(document.querySelector("#picture"));
    const rendered = pixels(await createImageBitmap(new Blob([Uint8Array.fromBase64(base64)])));
    return [shown.length - rendered.length, shown.filter((value, at) => Math.abs(value - rendered[at]) > 1).length];
  };
  assert.deepEqual(await me.page.evaluate(compare, readFileSync(join(folder, "copy.png"), "base64")), [0, 0], flags);
}
