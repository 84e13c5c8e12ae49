// Two people dress one world.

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
  entities,
  entity,
  oriel,
  pageAt,
  readGlb,
  server,
  startViewer,
  world,
} from "./stage.js";

const join = async (author) =>
  Person.open(browser, (await startViewer("--world", world, "--server", server, "--author", author, ...START)).url);
const [ana, ben] = [await join("Ana"), await join(MARKUP)];
const at = (point) => pageAt(ana, point);
const field = (label) => `#right [aria-label="${label}"]:is(input, select)`;
const isGone = (id) =>
  until(
    () => entity(id),
    (found) => !found,
  );
const aboutZ = (degrees) => [0, 0, Math.sin((degrees * Math.PI) / 360), Math.cos((degrees * Math.PI) / 360)];

/** The handles have come to rest where a point of the world shows. */
async function handlesAt(point) {
  const { x, y } = await at(point);
  await ana.seesExactly("#reading");
  await comesNear(async () => Object.values(await ana.middleOf("#gizmo :is(.centre, .globe)")), [x, y], 1.5);
  return { x, y };
}

async function exported() {
  await oriel("export", "--world", world, "-o", "world.glb");
  return readGlb("world.glb");
}

test("a click selects, and hiding and deleting can be undone", async () => {
  await ana.clickAt(await at([-0.3, -0.3, 0.5]));
  await ana.seesExactly("[role=treeitem][aria-selected=true]", "cube");
  await ana.sees("#verdict", /^Drawn/);
  for (const [key, count] of Object.entries({ h: "1 of 2", Delete: "1 of 1" })) {
    await ana.press(key);
    await ben.sees("#drawn", count);
    await ana.press("Control+z");
    await ben.sees("#drawn", "2 of 2");
  }
});

test("a handle follows the pointer, a whole drag is one undo, and Esc takes a drag back", async () => {
  const [origin, left] = [await handlesAt([0, 0, 0]), await at([-1, 0, 0])];
  await ana.dragBy(await ana.middleOf(".arm.x .tip"), left.x - origin.x, 15);
  await comesTo("cube", "translation", [-1, 0, 0], 0.02);
  await ana.click("#undo");
  await comesTo("cube", "translation", [0, 0, 0], 0);
  await handlesAt([0, 0, 0]);
  await ana.dragBy(await ana.middleOf(".plane.z"), origin.x - left.x, left.x - origin.x, async () => {
    await comesTo("cube", "translation", [1, 1, 0], 0.02);
    await ana.press("Escape");
  });
  await comesTo("cube", "translation", [0, 0, 0], 0);
  await ana.seesExactly("#name", "cube");
});

test("handles turn and scale in steps, and move along the entity's own axes", async () => {
  await ana.press("r", "y");
  const { x, y } = await handlesAt([0, 0, 0]);
  const onRing = (degrees) => ({
    x: x + 84 * Math.cos((degrees * Math.PI) / 180),
    y: y - 84 * Math.sin((degrees * Math.PI) / 180),
  });
  await ana.drag(onRing(40), onRing(72));
  await comesTo("cube", "rotation", aboutZ(30));
  await ana.seesExactly("#rotation-z", "30");
  await ana.press("t", "l");
  await handlesAt([0, 0, 0]);
  await ana.dragBy(await ana.middleOf(".arm.x .tip"), 42 * Math.cos(Math.PI / 6), -21);
  await comesTo("cube", "scale", [1.5, 1, 1]);
  await ana.press("g");
  await handlesAt([0, 0, 0]);
  const along = await at([Math.cos(Math.PI / 6), 0.5, 0]);
  await ana.dragBy(await ana.middleOf(".arm.x .tip"), along.x - x + 5, along.y - y);
  await comesTo("cube", "translation", [Math.cos(Math.PI / 6), 0.5, 0]);
  await ana.press("l", "y", "Control+z", "Control+z", "Control+z");
  await comesTo("cube", "rotation", aboutZ(0));
});

test("two people type into one entity, each sees who did what, and an undo spares the other's work", async () => {
  await ben.select("cube");
  await ana.type("#rotation-z", "120");
  await ben.type("#scale-y", "0,5");
  await ben.seesExactly("#rotation-z", "120");
  await comesTo("cube", "rotation", aboutZ(120));
  await ben.sees("#latest", /^Ana\s*turned cube$/);
  await ana.sees("#last-change", `Changed by ${MARKUP}`);
  await ana.press("Control+z");
  await comesTo("cube", "rotation", aboutZ(0));
  await comesTo("cube", "scale", [1, 0.5, 1]);
  await ben.press("Control+z");
  await ana.seesExactly("#scale-y", "1");
  await ana.press("Escape");
});

test("copies are boxed, grouped, placed in the world's axes and dragged to another parent", async () => {
  await ana.press("Control+d");
  await ana.seesExactly("#name", "cube 2");
  await ana.type("#position-x", "-1.5");
  await comesTo("cube 2", "translation", [-1.5, 0, 0]);
  await ana.press("Escape", "Escape");
  await ana.seesExactly("#name");
  // The box also covers a part of the statue, which must stay out.
  await ana.holding(["Shift"], async () => ana.drag(await at([-2.15, 0.8, 0.5]), await at([0.6, -0.8, 0.5])));
  await ana.seesExactly("[role=treeitem][aria-selected=true]", "cube", "cube 2");
  await ana.clickAt(await at([1.8, -0.3, -4.5]), "Shift");
  await ana.sees("#several", "3 are selected");
  await ana.clickRow("statue", "Control");
  await ana.press("Control+g");
  await ana.seesExactly("#name", "Group");
  await comesTo("Group", "translation", [-0.75, 0, 0]);
  await ana.type("#name", "Crates");
  await ana.type("#rotation-z", "90");
  await comesTo("Group", "rotation", aboutZ(90));

  await ana.clickRow("Crates");
  await ana.press("ArrowRight");
  await ana.select("cube 2");
  await ana.click("#right .joined button", "World");
  await ana.seesExactly("#position-y", "-0.75");
  await ana.type("#position-x", "0.25");
  await comesTo("cube 2", "translation", [-0.75, -1, 0]);
  await ana.click("#right .joined button", "Parent");
  await ana.drag(await ana.middleOf("[role=treeitem]", "cube 2"), await ana.middleOf("[role=treeitem]", "near"));
  await comesTo("cube 2", "translation", [0.25, -0.75, 0]);
  assert.equal((await entity("cube 2")).parent, "near");
  await ana.drag(await ana.middleOf("[role=treeitem]", "Crates"), await ana.middleOf("[role=treeitem]", "cube"));
  await ana.sees("#toasts", "“Crates” cannot go inside itself");
  await ana.select("cube 2");
  await ana.clickRow("Crates", "Control");
  await ana.press("Delete");
  await isGone("cube");
});

test("a mesh from the shelf stands on the surface that it is dropped on, and takes a material", async () => {
  const floor = { translation: { y: -1.5 }, scale: { x: 10, y: 1, z: 3 } };
  await editAsAColleague({ spawn: { id: "floor", parent: "near", instance: { mesh: "cube" }, transform: floor } });
  await ana.sees("#drawn", "2 of 2");
  await ana.boxOf("[data-asset=cube] img");
  await ana.drag(await ana.middleOf("[data-asset=cube]"), await at([-1, -1, 0]));
  await comesTo("cube", "translation", [-1, -0.5, 0], 0.05);
  assert.equal((await entity("cube")).parent, "near");
  await ana.click("#bottom button", "Materials");
  await ana.drag(await ana.middleOf("[data-asset=red]"), await at([-1.3, -0.8, 0.5]));
  await until(async () => (await entity("cube")).instance.materials, ["red"]);
});

test("a material's colour is picked and typed, and the environment has a form", async () => {
  await ana.click("[title='Edit Material']");
  await ana.type(field("Base colour"), "#00ff00");
  await until(
    async () => ben.colorAt(await at([-1.3, -0.8, 0.5])),
    ([red, green]) => red < 80 && green > 200,
  );
  await ana.page.$eval(field("Base colour picker"), (picker) => {
    for (const [value, type] of [
      ["#0000ff", "input"],
      ["#808080", "input"],
      ["#808080", "change"],
    ]) {
      picker.value = value;
      picker.dispatchEvent(new Event(type, { bubbles: true }));
    }
  });
  const color = async () =>
    (await exported()).materials.find(({ name }) => name === "red").pbrMetallicRoughness.baseColorFactor;
  // Middle grey in sRGB is 21.6% of the light.
  await comesNear(color, [0.2159, 0.2159, 0.2159]);
  await ana.click("#undo");
  await comesNear(color, [0, 1, 0]);
  await ana.openTab("World");
  await ana.choose(field("Source"), "color");
  await ana.type(field("Colour"), "f00");
  await ana.type(field("Rotation"), "90");
  await ana.type(field("Intensity"), "2");
  await until(
    async () => JSON.stringify(await exported()),
    (json) => /"intensity":2\b/.test(json) && json.includes('"rotation":1.570796') && json.includes('"color":{"r":1}'),
  );
  await ana.openTab("Inspector");
});

test("lamps, cameras, rooms, portals and occluders are added, and have forms", async () => {
  const kinds = { Camera: "camera", Portal: "portal", Occluder: "occluder", Room: "room", Lamp: "light" };
  for (const [name, component] of Object.entries(kinds)) {
    await ana.chooseFromMenu("add", name);
    await ana.seesExactly("#name", name);
    assert.ok((await entity(name))[component], name);
  }
  await comesTo("Camera", "translation", [0, 0, 4]);
  assert.equal((await entity("Portal")).parent, "near");
  await ana.choose(field("Kind"), "LIGHT_KIND_SPOT");
  await ana.type(field("Outer cone angle"), "30");
  await ana.type(field("Range"), "");
  await until(
    () => entity("Lamp"),
    ({ light }) => Math.abs(light.outer_cone_angle - Math.PI / 6) < 1e-6 && !light.range,
  );
  await ana.type(field("Intensity"), "-1");
  await ana.sees("#toasts", "intensity");
  await ana.seesExactly(field("Intensity"), "5");
  await ben.click(".marker.light");
  await ben.seesExactly("#name", "Lamp");
  await ana.click("h3 button", "User data");
  await ana.type(field("New key"), `${MARKUP}.b`);
  await ana.type(field(`${MARKUP}.b`), "7");
  await until(async () => (await entity("Lamp")).user_data, { [`${MARKUP}.b`]: 7 });
});

test("every component can be added from the inspector, and removed", async () => {
  await ana.chooseFromMenu("add", "Empty");
  await ana.seesExactly("#name", "Empty");
  await ana.click("#component-menu");
  const offered = await until(
    () => ana.read("[role=menuitem]"),
    (labels) => labels.length >= 9,
  );
  await ana.press("Escape");
  const size = async () => Object.keys(await entity("Empty")).length;
  for (const label of offered) {
    const before = await size();
    await ana.chooseFromMenu("component", label);
    await until(size, before + 1);
    await ana.boxOf(`[title="Remove ${label}"]`);
    // Other components need the instance.
    if (label === "Mesh instance") continue;
    await ana.click(`[title="Remove ${label}"]`);
    await ana.seesExactly(`[title="Remove ${label}"]`);
    assert.equal(await size(), before);
  }
});

test("a version is saved, previewed without disturbing anyone, restored, and the restore undone", async () => {
  const before = await entities();
  await ana.press("Control+s");
  await ana.type("#version-name", "First draft");
  await ana.sees("[data-version=first-draft]", "Ana");
  await ben.select("floor");
  await ben.press("Delete");
  await ana.sees("#entity-count", String(before.length - 1));
  await ana.click("#versions button", "Preview");
  await ana.sees("#entity-count", String(before.length));
  await ana.select("floor");
  await ana.press("Delete");
  await ana.sees("#toasts", "a version can be restored, but not edited");
  assert.equal(await entity("floor"), undefined);
  await ana.click("#preview button", "Restore");
  await until(entities, before);
  await ben.boxOf("[role=treeitem]", "floor");
  await ana.click("#undo");
  await isGone("floor");
});

test("far from the origin, a typed place and a dragged one keep their millimetres", async () => {
  const east = async () => {
    const { translation, translation_offset } = (await entity("statue")).transform;
    return [Math.fround(translation.x) + (translation_offset?.x ?? 0)];
  };
  await ben.type("#filter", "statue");
  await ben.seesExactly("#name", "statue");
  await ben.type("#position-x", "5173000.123");
  await comesNear(east, [5173000.123]);
  await ben.press("Escape", "f");
  await ben.sees("#camera", "--target 5173000.12");
  await ben.sees("#verdict", /^Drawn/);
  await ben.holding(["Control"], async () => ben.dragBy(await ben.middleOf(".arm.x .tip"), 60, 0));
  const [moved] = await until(east, ([x]) => x > 5173000.3);
  assert.ok(Math.abs(((moved - 5173000.123 + 0.125) % 0.25) - 0.125) < 1e-4, String(moved));
});

test("nothing went wrong, and nothing came from elsewhere", async () => {
  assert.deepEqual([...ana.complaints, ...ben.complaints, ...(await ana.read("img[src=x]"))], []);
});
