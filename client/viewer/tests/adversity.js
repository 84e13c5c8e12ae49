// Slips, delay and outages.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Person, until } from "./person.js";
import { relayTo } from "./relay.js";
import {
  START,
  assertFlagsGiveThePicture,
  browser,
  editAsAColleague,
  oriel,
  pageAt,
  partOf,
  server,
  startViewer,
  world,
} from "./stage.js";

const relay = await relayTo(server);
after(() => relay.cut());
const look = "--exposure 1.7 --background 336699 --tone-mapping none".split(" ");
const { url } = await startViewer("--world", world, "--server", relay.url, "--timeout", "5s", ...START, ...look);
const me = await Person.open(browser, url);
const sky = await pageAt(me, [-1.5, 1.5, 0]);

const positionOf = async (id) => (await partOf(id, "translation"))?.join(" ");
const comesTo = (position, id = "cube") =>
  until(
    () => positionOf(id),
    (now) => now === position,
  );
const type = (axis, text, key) => me.type(`#position-${axis}`, text, key);
const fieldComesTo = (axis, text) => me.seesExactly(`#position-${axis}`, text);
const isEnabled = async (button) => (await me.read(`${button}:enabled`)).length === 1;

test("a typed value is read as meant or refused, can be cancelled, and is undone from its field", async () => {
  await me.select("cube");
  await type("x", " 1,5");
  await comesTo("1.5 0 0");
  for (const [text, message] of [
    ["1,500", "could mean two numbers"],
    ["2 m", "is not a number"],
    ["1,2,3", "is not a number"],
  ]) {
    await type("x", text);
    await me.sees("#toasts p", `“${text}” ${message}`);
    await fieldComesTo("x", "1.5");
  }
  await type("x", "7", "Escape");
  await fieldComesTo("x", "1.5");
  await me.press("Backspace");
  await type("y", "−.25", "Tab");
  await comesTo("1.5 -0.25 0");
  await me.press("Control+z");
  await comesTo("1.5 0 0");
  await me.press("Control+z");
  await comesTo("0 0 0");
});

test("with 150 ms of delay each way, quick inputs build on each other", async () => {
  relay.delayMs = 150;
  await type("x", "0.25", "Tab");
  await type("y", "0.5", "Tab");
  await type("z", "-0.75");
  await comesTo("0.25 0.5 -0.75");
  await me.press("Escape", "h", "h");
  await type("y", "0");
  await comesTo("0.25 0 -0.75");
  await me.sees("#hide .seen");
  await me.sees("#drawn", "2 of 2");

  const [from, to] = [await pageAt(me, [0.25, 0, -0.75]), await pageAt(me, [0, 0, -0.75])];
  await until(
    () => me.middleOf(".centre"),
    ({ y }) => Math.abs(y - from.y) < 1,
  );
  await me.holding(["Control"], async () => {
    await me.dragBy(await me.middleOf(".arm.x .tip"), to.x - from.x, 0);
    await me.dragBy(await me.middleOf(".arm.y .tip"), 0, to.x - from.x);
  });
  await comesTo("0 0.25 -0.75");
  await me.click("#undo");
  await comesTo("0 0 -0.75");
});

test("Delete right after a click takes what was clicked, and after a duplicate it takes the copy", async () => {
  await me.type("#filter", "statue", null);
  await me.seesExactly("[role=treeitem]", "far", "statue");
  await me.select("statue");
  await me.type("#filter", "", null);
  await me.clickAt(await pageAt(me, [-0.3, -0.3, -0.25]));
  await me.press("Delete");
  await comesTo(undefined);
  assert.equal(await positionOf("statue"), "1.5 0 -5");
  await me.press("Control+z", "Control+d", "Control+d", "Delete");
  await comesTo("0 0 -0.75", "cube 2");
  await me.press("Control+z");
  await comesTo("0 0 -0.75", "cube 3");
  await me.press("Control+z", "Control+z");
  await comesTo(undefined, "cube 2");
  await comesTo("0 0 -0.75");
  relay.delayMs = 0;
});

test("the copied flags give the picture on screen", async () => {
  await me.select("cube");
  await me.openTab("View");
  await me.click("#freeze");
  await me.type("[aria-label='Ambient occlusion radius']", "0.5");
  await me.click("input[aria-label=Sun]");
  await me.type("[aria-label=Azimuth]", "-70");
  await me.click("[aria-label=Ground]");
  await me.dragBy(sky, 37, 11);
  const toggles = ["#ambient-occlusion", "#antialias"];
  for (const toggle of toggles) await me.click(toggle);
  await me.choose("#debug-view", "DEBUG_VIEW_BOUNDS");
  await me.sees("#camera", /--shadows --sun .* --ground --antialias.*--debug-view bounds/);
  await me.sees("#frame", "PNG");
  await assertFlagsGiveThePicture(me, `--world ${world} --server ${server}`);
  for (const toggle of [...toggles, "#shadows", "#freeze"]) await me.click(toggle);
  await me.sees("#camera", /^(?!.*--cull-eye)/);
  await me.openTab("Inspector");
});

test("a silent server shows as an outage", async () => {
  relay.freeze();
  await me.sees("#outage");
  relay.restore();
  await me.seesExactly("#outage");
});

test("an outage refuses edits, keeps the undo, and ends at the same camera", async () => {
  await type("z", "1");
  await comesTo("0 0 1");
  const flags = await me.read("#camera");
  relay.cut();
  // The page cannot know yet, so this undo is sent, and fails once the command gives up.
  await me.press("Control+z");
  await me.sees("#status", "Disconnected");
  await me.sees("#outage", "gave up");
  await me.press("Control+z");
  await me.sees("#toasts p", "Nothing was changed");
  await type("x", "9");
  await fieldComesTo("x", "0");
  await me.dragBy(sky, 80, 0);

  await editAsAColleague({ update: { set: { id: "statue", hidden: true } } });
  relay.restore();
  await me.sees("#drawn", "1 of 2");
  assert.deepEqual(
    [await me.read("#outage"), await me.read("#camera"), await positionOf("cube")],
    [[], flags, "0 0 1"],
  );
  await me.click("#undo");
  await comesTo("0 0 -0.75");
});

test("an undo that meets a colleague's edit says so, and gives way to the next", async () => {
  await type("x", "2");
  await comesTo("2 0 -0.75");
  await me.select("statue");
  await type("y", "0.5");
  await comesTo("1.5 0.5 -5", "statue");
  await editAsAColleague({ despawn: "far" });
  await me.click("#undo");
  await me.sees("#toasts p", "Cannot undo that");
  await me.click("#undo");
  await comesTo("0 0 -0.75");
});

test("a new world of the same name is followed, without the old one's undos", async () => {
  await until(async () => (await isEnabled("#undo")) && isEnabled("#redo"));
  await oriel("worlds", "delete", world);
  await me.sees("#outage");
  await oriel("worlds", "create", world);
  await editAsAColleague({ spawn: { id: "cube", transform: { translation: { x: 3 } } } }, { spawn: { id: "new" } });
  await me.boxOf("[role=treeitem]", "new");
  assert.ok(!(await isEnabled("#undo")) && !(await isEnabled("#redo")));
  await me.press("Control+z");
  await me.select("cube");
  await type("y", "1");
  await comesTo("3 1 0");
  assert.deepEqual(me.complaints, []);
});
