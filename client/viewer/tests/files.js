// Working on a file: importing into it, saving it, and not losing it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Person, until } from "./person.js";
import {
  START,
  assertFlagsGiveThePicture,
  browser,
  comesNear,
  folder,
  oriel,
  pageAt,
  readGlb,
  server,
  startViewer,
  startViewerInTerminal,
  world,
} from "./stage.js";

await oriel("export", "--world", world, "-o", "level.glb");
const original = readFileSync(join(folder, "level.glb"));
const viewer = await startViewer("level.glb", "--server", server, ...START);
const me = await Person.open(browser, viewer.url);

const BUFFER = ["mur carré.bin", new Uint8Array(new Float32Array([0, 0, 0, 1, 0, 0, 0, 1, 0]).buffer)];
const model = (node) => [
  "sign.gltf",
  JSON.stringify({
    asset: { version: "2.0" },
    scenes: [{ nodes: [0] }],
    nodes: [{ name: node, mesh: 0 }],
    meshes: [{ primitives: [{ attributes: { POSITION: 0 } }] }],
    accessors: [{ bufferView: 0, componentType: 5126, count: 3, type: "VEC3", min: [0, 0, 0], max: [1, 1, 0] }],
    bufferViews: [{ buffer: 0, byteLength: 36 }],
    buffers: [{ uri: "parts/mur%20carré.bin", byteLength: 36 }],
  }),
];

const objectsToClosing = () => me.page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
const nodeOf = (file, name) => readGlb(file).nodes.find((node) => node.name === name);

test("a dropped model stands where it was dropped, and what cannot be imported says why", async () => {
  assert.equal(await objectsToClosing(), false);
  const onCube = await pageAt(me, [0.25, 0.25, 0.5]);
  await me.drop(onCube, [["chair.fbx", "Kaydara"]]);
  await me.sees("#toasts", "“chair.fbx” is neither glTF nor an image");
  await me.drop(onCube, [model("Arrow")]);
  await me.sees("#toasts", "needs parts/mur%20carré.bin");
  await me.drop(onCube, [model("Arrow"), BUFFER]);
  await me.seesExactly("#name", "sign");
  await comesNear(() => me.read("[id^=position-]"), [0.25, 0.25, 0.5], 0.02);
  await me.drop(onCube, [model("Other"), BUFFER]);
  await me.click("dialog button", "Add another");
  await me.seesExactly("#name", "sign 2");
});

test("closing the page or pressing Ctrl+C warns of unsaved edits, and saving leaves the opened file alone", async () => {
  await until(objectsToClosing);
  viewer.process.kill("SIGINT");
  await until(() => viewer.log.includes("level.glb has unsaved edits"));
  // What is still in a field is part of what is saved.
  await me.type("#position-y", "2", "Control+s");
  await me.sees("#toasts", "Saved to level.edited.glb");
  await until(objectsToClosing, false);
  assert.ok(nodeOf("level.edited.glb", "sign/Arrow") && nodeOf("level.edited.glb", "sign 2/Other"));
  assert.equal(nodeOf("level.edited.glb", "sign 2").translation[1], 2);
  assert.ok(readFileSync(join(folder, "level.glb")).equals(original));
  await me.type("#position-y", "3");
  await me.click("#unsaved");
  await until(() => nodeOf("level.edited.glb", "sign 2").translation[1], 3);
  assert.equal(existsSync(join(folder, "level.edited-2.glb")), false);
});

test("a download is the world as it is", async () => {
  await me.type("#position-y", "4");
  await me.page.evaluate(() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (blob) => create((globalThis.downloaded = blob));
    HTMLAnchorElement.prototype.click = function () {
      globalThis.downloadName = this.download;
    };
  });
  await me.chooseFromMenu("file", "Download as .glb");
  await until(() => me.page.evaluate(() => globalThis.downloadName), "level.glb");
  const bytes = await me.page.evaluate(async () => (await globalThis.downloaded.bytes()).toBase64());
  writeFileSync(join(folder, "download.glb"), Buffer.from(bytes, "base64"));
  assert.equal(nodeOf("download.glb", "sign 2").translation[1], 4);
  assert.deepEqual(me.complaints, []);
});

test("Ctrl+C warns again of later edits, and ends the command when it has nothing new to warn of", async () => {
  viewer.process.kill("SIGINT");
  await until(() => viewer.log.match(/has unsaved edits/g).length, 2);
  const untouched = await startViewer("level.edited.glb", "--server", server);
  await Person.open(browser, untouched.url);
  for (const { process } of [viewer, untouched]) {
    process.kill("SIGINT");
    assert.deepEqual(await once(process, "exit"), [0, null]);
  }
  await me.sees("#outage", "oriel view has stopped");
});

test("a saved file opens with its ids, and closing the terminal puts its unsaved edits in a new file", async () => {
  const again = await startViewerInTerminal("level.edited.glb", "--server", server, ...START);
  const ana = await Person.open(browser, again.url);
  await ana.drop(await pageAt(ana, [0.25, 0.25, 0.5]), [["late.gltf", model("Late")[1]], BUFFER]);
  await ana.seesExactly("#name", "late");
  again.process.kill("SIGKILL");
  await until(() => existsSync(join(folder, "level.edited-2.glb")));
  assert.ok(nodeOf("level.edited-2.glb", "late/Late") && nodeOf("level.edited-2.glb", "sign 2"));
  assert.equal(nodeOf("level.edited.glb", "late/Late"), undefined);
});

test("a clip is chosen, scrubbed and played, a variant is chosen, and the flags carry both", async () => {
  // The triangle slides from 0 to 2 along X in two seconds.
  const floats = Buffer.from(new Float32Array([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 2, 0, 0]).buffer);
  const unlit = (color) => ({
    pbrMetallicRoughness: { baseColorFactor: color },
    extensions: { KHR_materials_unlit: {} },
  });
  const gltf = JSON.parse(model("Arrow")[1]);
  gltf.buffers = [{ uri: `data:application/octet-stream;base64,${floats.toString("base64")}`, byteLength: 68 }];
  gltf.bufferViews.push({ buffer: 0, byteOffset: 36, byteLength: 32 });
  gltf.accessors.push(
    { bufferView: 1, componentType: 5126, count: 2, type: "SCALAR", min: [0], max: [2] },
    { bufferView: 1, byteOffset: 8, componentType: 5126, count: 2, type: "VEC3" },
  );
  const slide = {
    samplers: [{ input: 1, output: 2 }],
    channels: [{ sampler: 0, target: { node: 0, path: "translation" } }],
  };
  gltf.animations = [{ name: "Slide", ...slide }];
  gltf.materials = [unlit([1, 0, 0, 1]), unlit([0, 1, 0, 1])];
  gltf.extensionsUsed = ["KHR_materials_unlit", "KHR_materials_variants"];
  gltf.extensions = { KHR_materials_variants: { variants: [{ name: "Lime green" }] } };
  Object.assign(gltf.meshes[0].primitives[0], {
    material: 0,
    extensions: { KHR_materials_variants: { mappings: [{ material: 1, variants: [0] }] } },
  });
  writeFileSync(join(folder, "moving.gltf"), JSON.stringify(gltf));
  const you = await Person.open(browser, (await startViewer("moving.gltf", "--server", server, ...START)).url);
  const showsAt = (x, channel) =>
    until(
      async () => you.colorAt(await pageAt(you, [x, 0.2, 0])),
      (color) => color[channel] > 200,
    );

  await showsAt(0.2, 0);
  await you.openTab("Timeline");
  await you.choose("#tracks select", "moving/0");
  await you.sees("#transport", "of 2 s");
  await you.type("#time", "1,25");
  await showsAt(1.45, 0);
  await you.clickAt(await pageAt(you, [1.45, 0.2, 0]));
  await you.seesExactly("#name", "Arrow");
  await you.choose("#variant", "Lime green");
  await showsAt(1.45, 1);
  await you.sees("#camera", /--time 1.25 .*--variant/);
  await you.sees("#frame", "PNG");
  await assertFlagsGiveThePicture(you, `moving.gltf --server ${server}`);

  const revision = await you.read("#revision");
  await you.press("p");
  await showsAt(0.7, 1);
  await you.press("p");
  assert.deepEqual([await you.read("#revision"), you.complaints], [revision, []]);
});
