// Slips, delay and outages: node adversity.js ORIEL SERVER WORLD. The world is in tests/tests/client/viewer.rs.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { relayTo } from "./relay.js";
import { hands, openWindow, until } from "./support.js";

const [program, server, world] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "oriel-"));
const run = (file, args) => promisify(execFile)(file, args, { cwd: folder });
const oriel = (...args) => run(program, [...args, "--server", server]);

const relay = await relayTo(server);
const look = "--eye 0,0,4 --target 0,0,0 --exposure 1.7 --background 336699 --tone-mapping none --no-ao".split(" ");
const viewer = spawn(program, ["view", "--world", world, "--server", relay.url, "--timeout", "5s", ...look]);
after(() => (viewer.kill(), relay.cut(), rmSync(folder, { recursive: true })));
const url = String(await once(viewer.stdout, "data")).match(/http\S+/)[0];

const context = await openWindow();
const errors = [];
context.on("weberror", (error) => errors.push(error.error().message));
const page = await context.newPage();
await page.goto(url);
const { shows, row, drag } = hands(page);

/** Where the server has an entity, read without the page. */
async function positionOf(id) {
  await oriel("export", "--world", world, "-o", "world.glb");
  const glb = readFileSync(join(folder, "world.glb"));
  const node = JSON.parse(glb.subarray(20, 20 + glb.readUInt32LE(12))).nodes.find(({ name }) => name === id);
  return node && (node.translation ?? [0, 0, 0]).join(" ");
}

const comesTo = (position, id = "cube") =>
  until(
    () => positionOf(id),
    (now) => now === position,
  );

async function editAsAColleague(...ops) {
  writeFileSync(join(folder, "ops.json"), JSON.stringify(ops));
  await oriel("edit", "ops.json", "--world", world);
}

async function type(axis, text, key = "Enter") {
  await page.fill(`#position-${axis}`, text);
  await page.keyboard.press(key);
}

const fieldComesTo = (axis, text) =>
  until(
    () => page.inputValue(`#position-${axis}`),
    (now) => now === text,
  );

async function selectCube() {
  await row("cube").click();
  await shows("#name", "cube");
}

test("a typed value is read as meant or refused, can be cancelled, and is undone from its field", async () => {
  await selectCube();
  await type("x", " 1,5");
  await comesTo("1.5 0 0");
  for (const [text, message] of [
    ["1,500", "could mean two numbers"],
    ["2 m", "is not a number"],
    ["1,2,3", "is not a number"],
  ]) {
    await type("x", text);
    await shows("#toasts p", `“${text}” ${message}`);
    await fieldComesTo("x", "1.5");
  }
  await type("x", "7", "Escape");
  await fieldComesTo("x", "1.5");
  await page.keyboard.press("Backspace");
  await type("y", "−.25", "Tab");
  await comesTo("1.5 -0.25 0");
  await page.keyboard.press("Control+z");
  await comesTo("1.5 0 0");
  await page.keyboard.press("Control+z");
  await comesTo("0 0 0");
});

test("with 150 ms of delay each way, quick inputs build on each other", async () => {
  relay.delayMs = 150;
  await type("x", "0.25", "Tab");
  await type("y", "0.5", "Tab");
  await type("z", "-0.75");
  await comesTo("0.25 0.5 -0.75");
  await page.keyboard.press("Escape");
  for (const key of ["h", "h"]) await page.keyboard.press(key);
  await type("y", "0");
  await comesTo("0.25 0 -0.75");
  await shows("#hide", "Hide");

  await page.keyboard.down("Control");
  for (const axis of ["x", "y"]) {
    const grip = await page.locator(`.arm.${axis} circle`).boundingBox();
    await drag({ x: grip.x + grip.width / 2, y: grip.y + grip.height / 2 }, ...(axis === "x" ? [-28, 0] : [0, -28]));
  }
  await page.keyboard.up("Control");
  await comesTo("0 0.25 -0.75");
  await page.click("#undo");
  await comesTo("0 0 -0.75");
});

test("Delete right after a click takes what was clicked, and not what was selected before", async () => {
  await page.fill("#filter", "statue");
  await row("statue").click();
  await shows("#name", "statue");
  await page.fill("#filter", "");
  await page.click("#picture");
  await page.keyboard.press("Delete");
  await comesTo(undefined);
  assert.equal(await positionOf("statue"), "1.5 0 -5");
  await page.keyboard.press("Control+z");
  await comesTo("0 0 -0.75");
  relay.delayMs = 0;
});

test("the copied flags give the picture on screen", async () => {
  await selectCube();
  await page.click("#freeze");
  await drag({ x: 300, y: 150 }, 37, 11);
  for (const toggle of ["#ambient-occlusion", "#antialias"]) await page.click(toggle);
  await page.selectOption("#debug-view", { label: "Bounds" });
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await shows("#camera", /--antialias.*--debug-view bounds/);
  await shows("#frame", "PNG");
  await page.click("#camera");
  const flags = await page.evaluate(() => navigator.clipboard.readText());
  await run("sh", ["-c", `"$0" render --world ${world} --server ${server} -o copy.png ${flags}`, program]);
  const compare = async (bytes) => {
    const pixels = (image) => {
      const copy = new OffscreenCanvas(image.width, image.height).getContext("2d");
      copy.drawImage(image, 0, 0);
      return copy.getImageData(0, 0, image.width, image.height).data;
    };
    const shown = pixels(document.querySelector("#picture"));
    const rendered = pixels(await createImageBitmap(new Blob([new Uint8Array(bytes)])));
    return [shown.length - rendered.length, shown.filter((value, at) => Math.abs(value - rendered[at]) > 1).length];
  };
  assert.deepEqual(await page.evaluate(compare, [...readFileSync(join(folder, "copy.png"))]), [0, 0], flags);
  for (const toggle of ["#ambient-occlusion", "#antialias", "#freeze"]) await page.click(toggle);
  await until(
    () => page.textContent("#camera"),
    (text) => !text.includes("--cull-eye"),
  );
});

test("a silent server shows as an outage", async () => {
  relay.freeze();
  await page.locator("#outage").waitFor();
  relay.restore();
  await page.locator("#outage").waitFor({ state: "hidden" });
});

test("an outage refuses edits, keeps the undo, and ends at the same camera", async () => {
  await type("z", "1");
  await comesTo("0 0 1");
  const flags = await page.textContent("#camera");
  relay.cut();
  // The page cannot know yet, so this undo is sent, and fails once the command gives up.
  await page.keyboard.press("Control+z");
  await shows("#status", "Disconnected");
  await shows("#outage", "gave up");
  await page.keyboard.press("Control+z");
  await shows("#toasts p", "Nothing was changed");
  await type("x", "9");
  await fieldComesTo("x", "0");
  await drag({ x: 300, y: 150 }, 80, 0);

  await editAsAColleague({ update: { set: { id: "statue", hidden: true } } });
  relay.restore();
  await shows("#culling .hidden b", "1");
  assert.equal(await page.locator("#outage").isVisible(), false);
  assert.deepEqual([await page.textContent("#camera"), await positionOf("cube")], [flags, "0 0 1"]);
  await page.click("#undo");
  await comesTo("0 0 -0.75");
});

test("an undo that meets a colleague's edit says so, and gives way to the next", async () => {
  await type("x", "2");
  await comesTo("2 0 -0.75");
  await row("statue").click();
  await shows("#name", "statue");
  await type("y", "0.5");
  await comesTo("1.5 0.5 -5", "statue");
  await editAsAColleague({ despawn: "far" });
  await page.click("#undo");
  await shows("#toasts p", "Cannot undo that");
  await page.click("#undo");
  await comesTo("0 0 -0.75");
});

test("a new world of the same name is followed, without the old one's undos", async () => {
  assert.ok((await page.isEnabled("#undo")) && (await page.isEnabled("#redo")));
  await oriel("worlds", "delete", world);
  await page.locator("#outage").waitFor();
  await oriel("worlds", "create", world);
  await editAsAColleague({ spawn: { id: "cube", transform: { translation: { x: 3 } } } }, { spawn: { id: "new" } });
  await row("new").waitFor();
  assert.ok((await page.isDisabled("#undo")) && (await page.isDisabled("#redo")));
  await page.keyboard.press("Control+z");
  await selectCube();
  await type("y", "1");
  await comesTo("3 1 0");
  assert.deepEqual(errors, []);
});
