// Uses the page as a person would: node browser.js URL. The world that it expects is in tests/tests/client/viewer.rs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { hands, openWindow, until } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const url = process.argv[2];
const context = await openWindow();

const complaints = [];
context.on("weberror", (error) => complaints.push(error.error().message));
context.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
context.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
const page = await context.newPage();
await page.goto(url);

const { shows, row, drag } = hands(page);
const picture = await page.locator("#picture").boundingBox();
const middle = { x: picture.x + picture.width / 2, y: picture.y + picture.height / 2 };
/** At the cube, 4 m from a camera of 60 degrees. */
const pixelsAMetre = picture.height / (2 * 4 * Math.tan(Math.PI / 6));

/** Whether the middle of the picture is the cube's red. */
const seesCube = () =>
  page.evaluate(() => {
    const source = document.querySelector("#picture");
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(source, source.width / 2, source.height / 2, 1, 1, 0, 0, 1, 1);
    const [red, green] = copy.getImageData(0, 0, 1, 1).data;
    return red > 200 && green < 80;
  });

async function camera() {
  const [, eye, , target] = (await page.textContent("#camera")).split(" ");
  return { eye: eye.split(",").map(Number), target: target.split(",").map(Number) };
}

async function goHome() {
  await page.click("#home");
  await shows("#camera", "--eye 0,0,4 ");
}

test("the picture comes with its figures, and is lossless at rest", async () => {
  await until(seesCube, Boolean);
  await shows("#culling output", "2 of 2");
  await shows("#culling dd", "near");
  await shows("#lod output", "24 triangles");
  await shows("#latency output", /\d ms/);
  await shows("#frame", "PNG");
  await shows("#field output", "not in use");
  await page.click("#ambient-occlusion");
  await shows("#field output", "1 composite");
  await page.click("#ambient-occlusion");
});

test("orbiting keeps the target, and flying keeps the eye until a key moves it", async () => {
  await page.click("#orbit");
  await drag(middle, -100, 0);
  const orbited = await until(camera, ({ eye }) => Math.abs(eye[0] - 4 * Math.sin(0.5)) < 0.01);
  assert.ok(Math.hypot(...orbited.target) < 1e-3);
  await goHome();
  await page.click("#fly");
  await drag(middle, 100, 0);
  assert.deepEqual((await until(camera, ({ target }) => target[0] > 1.9)).eye, [0, 0, 4]);
  await page.keyboard.down("s");
  await until(camera, ({ eye }) => eye[2] > 4.05);
  await page.keyboard.up("s");
  await goHome();
});

test("a click selects, and hiding and deleting can be undone", async () => {
  await page.mouse.click(middle.x - 20, middle.y + 20);
  await shows("#name", "cube");
  await shows("[aria-selected=true]", "cube");
  await shows("#verdict", /^Drawn/);
  for (const [key, count] of [
    ["h", "1 of 2"],
    ["Delete", "1 of 1"],
  ]) {
    await page.keyboard.press(key);
    await shows("#culling output", count);
    assert.equal(await seesCube(), false);
    await page.keyboard.press("Control+z");
    await shows("#culling output", "2 of 2");
    assert.equal(await seesCube(), true);
  }
});

test("a debug view changes the picture", async () => {
  await page.selectOption("#debug-view", { label: "Levels of detail" });
  await until(seesCube, (seen) => !seen);
  await page.selectOption("#debug-view", { label: "Shaded" });
  await until(seesCube, Boolean);
});

test("a handle follows the pointer, and the whole drag is one undo", async () => {
  const x = () => page.inputValue("#position-x").then(Number);
  const grip = await page.locator(".arm.x circle").boundingBox();
  await drag({ x: grip.x + grip.width / 2, y: grip.y + grip.height / 2 }, -pixelsAMetre, 15);
  await until(x, (value) => Math.abs(value + 1) < 0.02);
  await page.click("#undo");
  await until(x, (value) => value === 0);
  await page.click("#redo");
  await until(x, (value) => Math.abs(value + 1) < 0.02);
  await page.fill("#position-y", "0.5");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
});

test("closing a portal culls what is beyond, the page says why, and another page sees it", async () => {
  const other = await context.newPage();
  await other.goto(url);
  await shows("#culling output", "2 of 2", other);
  await page.bringToFront();
  await row("near").getByTitle("Expand").click();
  await row("door").hover();
  await row("door").getByTitle("Close the portal").click();
  await shows("#culling output", "1 of 2");
  await page.fill("#filter", "STAT");
  await row("statue").click();
  await shows("#verdict", "no portal leads to it");
  await page.fill("#filter", "");
  await other.bringToFront();
  await shows("#culling output", "1 of 2", other);
  await other.close();
});

test("a name that looks like markup stays text", async () => {
  await row(MARKUP).click();
  await shows("#name", MARKUP);
  assert.equal(await page.locator("aside img").count(), 0);
  await page.click("#delete");
  await row(MARKUP).waitFor({ state: "detached" });
});

test("nothing went wrong, and nothing came from elsewhere", async () => {
  assert.deepEqual([...complaints, ...(await page.locator("#toasts p").allTextContents())], []);
});
