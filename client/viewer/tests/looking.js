// Finding one's way in a world, and finding out why something is not drawn.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Person, until } from "./person.js";
import {
  MARKUP,
  START,
  browser,
  comesNear,
  comesTo,
  editAsAColleague,
  entity,
  pageAt,
  startViewer,
  world,
  server,
} from "./stage.js";

const { url } = await startViewer("--world", world, "--server", server, ...START);
const me = await Person.open(browser, url);
const middle = await pageAt(me, [0, 0, 0]);
const seesCube = async () =>
  await me.colorAt(await me.middleOf("#picture")).then(([red, green]) => red > 200 && green < 80);
const eye = async () => (await me.camera()).eye;

async function goHome() {
  await me.click("#home");
  await me.sees("#camera", "--eye 0,0,4 --target 0,0,0 ");
}

test("the picture comes with its figures, and is lossless at rest", async () => {
  await until(seesCube);
  await me.openTab("Figures");
  await me.sees("#culling output", "2 of 2");
  await me.sees("#culling dd", "near");
  await me.sees("#lod output", "24 triangles");
  await me.sees("#latency output", /\d ms/);
  await me.sees("#frame", "PNG");
  await me.sees("#field output", "not in use");
  await me.click("#ambient-occlusion");
  await me.sees("#field output", "1 composite");
  await me.click("#ambient-occlusion");
  await me.openTab("Inspector");
});

test("orbiting keeps the target, and flying keeps the eye until a key moves it", async () => {
  await me.click("#orbit");
  await me.dragBy(middle, -100, 0);
  await comesNear(eye, [4 * Math.sin(0.5), 0, 4 * Math.cos(0.5)], 0.01);
  assert.ok(Math.hypot(...(await me.camera()).target) < 1e-3);
  await goHome();
  await me.click("#fly");
  await me.dragBy(middle, 100, 0);
  assert.deepEqual(
    (
      await until(
        () => me.camera(),
        ({ target }) => target[0] > 1.9,
      )
    ).eye,
    [0, 0, 4],
  );
  await me.holding(["s"], () => until(eye, ([, , z]) => z > 4.05));
  await goHome();
});

test("zooming stops before the surface, and before the world is a speck", async () => {
  await me.click("#orbit");
  await me.page.mouse.move(middle.x, middle.y);
  for (let turn = 0; turn < 12; turn++) await me.page.mouse.wheel({ deltaY: -500 });
  await until(eye, ([, , z]) => z > 0.5 && z < 0.8);
  await until(seesCube);
  for (let turn = 0; turn < 40; turn++) await me.page.mouse.wheel({ deltaY: 500 });
  await me.sees("#frame", "PNG");
  assert.ok((await until(eye, ([, , z]) => z > 20))[2] < 60);
  await until(seesCube);
  await goHome();
});

test("each debug view changes the picture, and has a legend", async () => {
  const views = await me.page.$$eval("#debug-view option", (options) => options.map(({ value }) => value));
  const legends = new Set();
  for (const view of views.slice(1)) {
    await me.choose("#debug-view", view);
    await me.sees("#camera", `--debug-view ${view.replace("DEBUG_VIEW_", "").toLowerCase()}`);
    legends.add((await me.read("#legend"))[0]);
  }
  assert.ok(legends.size === 6 && !legends.has(undefined));
  await me.choose("#debug-view", "DEBUG_VIEW_LEVELS");
  const hue = ([red, green, blue]) => Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue);
  const swatch = await me.page.$eval("#legend i", (swatch) => getComputedStyle(swatch).backgroundColor);
  await comesNear(async () => [hue(await me.colorAt(middle))], [hue(swatch.match(/\d+/g).map(Number))], 0.1);
  await me.choose("#debug-view", "");
  await until(seesCube);
});

test("the page names the portals on the way to what is not drawn, and shows the one that stops the view", async () => {
  const box = (near, far) => ({
    points: [-9, 9].flatMap((x) => [-3, 3].flatMap((y) => [near, far].map((z) => ({ x, y, z })))),
  });
  const door = (z) => ({ points: [[1, -1], [-1, -1], [-1, 1], [1, 1]].map(([x, y]) => ({ x, y, z })) }); // prettier-ignore
  await editAsAColleague(
    { spawn: { id: "vault", room: box(-9, -12) } },
    { spawn: { id: "safe", room: box(-12, -15) } },
    { spawn: { id: "gate", parent: "far", portal: { ...door(-9), linkedRoom: "vault" } } },
    { spawn: { id: "lid", parent: "vault", portal: door(-12) } },
    {
      spawn: {
        id: "e7",
        name: "Gold bar",
        parent: "safe",
        instance: { mesh: "cube" },
        transform: { translation: { z: -14 } },
      },
    },
  );
  await me.type("#filter", "gate", null);
  await me.seesExactly("[role=treeitem]", "far", "gate");
  await me.clickRow("gate");
  await me.click("[title='Close the portal']");
  await me.type("#filter", "GOLD", null);
  await me.seesExactly("[role=treeitem]", "safe", "Gold bar");
  await me.press("Enter");
  await me.sees("#verdict", "its room is not reached");
  await me.seesExactly("#way span", "near › door", "far › gate", "vault › lid");
  await me.seesExactly("#way .stop span", "far › gate");
  const [drawn, corner] = [await me.boxOf(".doorway.stop polygon"), await pageAt(me, [-1, 1, -9])];
  assert.ok(Math.hypot(drawn.x - corner.x, drawn.y - corner.y) < 3, JSON.stringify([drawn, corner]));
  await me.type("#filter", "", "Escape");
  await editAsAColleague({ despawn: "vault" }, { despawn: "safe" }, { despawn: "gate" });
});

test("focus ends with the object in sight, and not behind a wall", async () => {
  const wall = { translation: { z: 1.2 }, scale: { x: 12, y: 12, z: 0.1 } };
  await editAsAColleague({ spawn: { id: "wall", instance: { mesh: "cube" }, transform: wall } });
  await until(seesCube, false);
  await me.select("cube");
  await me.press("f");
  await until(seesCube);
  await editAsAColleague({ despawn: "wall" });
  await goHome();
});

test("a list of thousands holds only the rows on screen, and reaches the last", async () => {
  const crowd = Array.from({ length: 5000 }, (_, index) => ({ spawn: { id: `p${1000 + index}`, parent: "people" } }));
  await editAsAColleague({ spawn: { id: "people" } }, ...crowd);
  await me.select("people");
  await me.press("ArrowRight", "End");
  await me.seesExactly("[role=treeitem][aria-selected=true]", "p5999");
  assert.ok((await me.read("[role=treeitem]")).length < 200);
  await me.press("ArrowLeft", "ArrowLeft", "Delete");
  await until(
    () => entity("people").catch(() => true),
    (found) => !found,
  );
});

test("a name that looks like markup stays text", async () => {
  await me.select(MARKUP);
  await me.press("Control+d");
  await me.seesExactly("#name", `${MARKUP} 2`);
  await me.openTab("Activity");
  await me.sees("#activity", `added ${MARKUP} 2`);
  assert.deepEqual(await me.read("img[src=x]"), []);
});

test("the keyboard alone finds, moves, adds and renames", async () => {
  await me.press("Escape", "/");
  await until(() => me.page.evaluate(() => document.activeElement.id), "filter");
  await me.page.keyboard.type("statue");
  await me.press("Enter");
  await me.seesExactly("#name", "statue");
  await until(async () => (await me.press("Tab"), me.page.evaluate(() => document.activeElement.id)), "position-y");
  await me.page.keyboard.type("2");
  await me.press("Enter", "Escape", "n");
  await comesTo("statue", "translation", [1.5, 2, -5]);
  await me.press("ArrowUp", "Enter");
  await me.seesExactly("#name", "Empty");
  await me.type("#filter", "", "Escape");
  await me.press("F2");
  await me.sees("#new-name", "Empty");
  await me.page.keyboard.type("Anchor");
  await me.press("Enter");
  await until(async () => (await entity("Empty")).name, "Anchor");
});

test("at 1000 and at 400 pixels wide every control can be reached", async () => {
  const unreachable = () =>
    [...document.querySelectorAll("button, input, select")]
      .filter((control) => {
        control.scrollIntoView({ block: "center" });
        const { x, y, width, height, right } = control.getBoundingClientRect();
        const isReached = control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        return (
          !control.closest("#tree") && !(isReached && x >= 0 && right <= innerWidth && width >= 14 && scrollX === 0)
        );
      })
      .map((control) => control.outerHTML);
  await me.select("cube");
  for (const width of [1000, 400]) {
    await me.page.setViewport({ width, height: 720 });
    await me.seesExactly("#fold-right[aria-pressed=true]", ...(width > 400 ? [""] : []));
    const panels = {
      left: [],
      right: ["Inspector", "World", "View", "Figures"],
      bottom: ["Assets", "Timeline", "Versions", "Activity"],
    };
    for (const [side, tabs] of Object.entries(panels)) {
      if ((await me.read(`#${side}`)).length === 0) await me.click(`#fold-${side}`);
      for (const tab of [null, ...tabs]) {
        if (tab) await me.openTab(tab);
        await until(() => me.page.evaluate(unreachable), []);
      }
    }
  }
  const { height } = await me.boxOf("#picture");
  await me.click("#fold-bottom");
  await until(
    () => me.boxOf("#picture"),
    (box) => box.height > height + 200,
  );
});

test("nothing went wrong, and nothing came from elsewhere", async () => {
  assert.deepEqual([...me.complaints, ...(await me.read("#toasts .problem"))], []);
});
