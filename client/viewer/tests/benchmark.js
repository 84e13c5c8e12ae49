// Times the page on a private server: node benchmark.js ORIEL. It exits with 1 if a target is missed.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser } from "./browser.js";
import { Person, until } from "./person.js";

const program = process.argv[2];
const folder = mkdtempSync(join(tmpdir(), "oriel-"));
const env = { ...process.env, ORIEL_SERVER: "", ORIEL_ADAPTER: "native" };
const browser = await launchBrowser();

const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)];

function report(name, value, unit, target = "", isMet = true) {
  console.log(`${name.padEnd(44)}${value.toFixed(1).padStart(8)} ${unit.padEnd(9)}${target}${isMet ? "" : "  MISSED"}`);
  if (!isMet) process.exitCode = 1;
}

async function withViewer(args, use) {
  const viewer = spawn(program, ["view", ...args], { env });
  try {
    const url = String(await once(viewer.stdout, "data")).match(/http\S+/)[0];
    const me = await Person.open(browser, url, { width: 1440, height: 860 });
    await me.sees("#frame", "PNG");
    await use(me);
    await me.close();
  } finally {
    viewer.kill();
  }
}

/** Notes each frame as it is put on the canvas, and each pointer move with the revision that its edit made. */
function instrument() {
  const log = (globalThis.log = { frames: [], moves: [] });
  const canvas = document.querySelector("#picture");
  const note = () =>
    log.frames.push({ time: performance.now(), revision: Number(canvas.dataset.revision), width: canvas.width });
  new MutationObserver(note).observe(canvas, { attributeFilter: ["data-revision"] });
  addEventListener("pointermove", (event) => event.buttons && log.moves.push({ time: event.timeStamp }), true);
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (text) {
    const { type, call } = JSON.parse(text);
    // An edit stands for every move since the edit before it.
    if (type === "edit") for (const move of log.moves) move.call ??= call;
    this.isHeard ??= !this.addEventListener("message", ({ data }) => {
      const answer = typeof data === "string" && JSON.parse(data);
      for (const move of log.moves)
        if (answer.call && move.call === answer.call) move.revision = Number(answer.result.revision);
    });
    send.call(this, text);
  };
}

const takeLog = (me) =>
  me.page.evaluate(() => ({ frames: globalThis.log.frames.splice(0), moves: globalThis.log.moves.splice(0) }));

const museum = join(folder, "museum.glb");
execFileSync(program, ["demo", "--size", "64x64", "-o", join(folder, "demo.png"), "--level", museum], { env });
await withViewer([museum, "--eye", "30,1.7,64", "--target", "30,1.7,61"], async (me) => {
  await me.boxOf("#shelf img");
  await sleep(2000);
  await me.page.evaluate(instrument);

  // It walks through two doorways, at 2.1 m a second.
  const WALK_SECONDS = 8;
  await me.holding(["w"], () => sleep(WALK_SECONDS * 1000));
  const walk = (await takeLog(me)).frames;
  const rate = walk.length / WALK_SECONDS;
  report("Walking the demo", rate, "frames/s", "at least 15", rate >= 15);
  report(
    "  the median frame's share of the full width",
    (100 *
      percentile(
        walk.map(({ width }) => width),
        0.5,
      )) /
      (await me.boxOf("#picture")).width,
    "%",
  );

  await me.press("Home");
  await me.type("#filter", "hall D7/north sculpture");
  await me.sees("#verdict", /^Drawn/);
  await sleep(2000);
  const grip = await me.middleOf(".arm.x .tip");
  await me.page.mouse.move(grip.x, grip.y);
  await me.page.mouse.down();
  for (let step = 1; step <= 150; step++)
    await Promise.all([me.page.mouse.move(grip.x - 10 - 60 * Math.abs(Math.sin(step / 15)), grip.y), sleep(33)]);
  await me.page.mouse.up();
  await sleep(1000);
  const { frames, moves } = await takeLog(me);
  const delays = moves.map(
    (move) => (frames.find(({ revision }) => revision >= move.revision)?.time ?? Infinity) - move.time,
  );
  const median = percentile(delays, 0.5);
  report("A drag, from the pointer to its frame: median", median, "ms", "at most 150", median <= 150);
  report("  95th percentile", percentile(delays, 0.95), "ms");
});

const crowd = join(folder, "crowd.gltf");
const nodes = Array.from({ length: 100_000 }, (_, index) => ({ name: `crate ${index}` }));
writeFileSync(crowd, JSON.stringify({ asset: { version: "2.0" }, scenes: [{ nodes: [...nodes.keys()] }], nodes }));
await withViewer([crowd], async (me) => {
  await me.boxOf("[role=treeitem]", "crate 0");
  const time = async (name, act, row) => {
    const start = performance.now();
    await act();
    await until(
      () => me.read("[role=treeitem]"),
      (rows) => rows.includes(row),
    );
    report(name, performance.now() - start, "ms");
  };
  await time(
    "100,000 entities: scrolling to the last",
    () => me.page.$eval("#tree", (list) => list.scrollTo(0, list.scrollHeight)),
    "crate 99999",
  );
  await me.click("#filter");
  await time("100,000 entities: a search", () => me.page.keyboard.sendCharacter("crate 54321"), "crate 54321");
});

await browser.close();
rmSync(folder, { recursive: true });
