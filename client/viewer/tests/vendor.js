// Checks that page/vendor holds the builds that package.json pins, unmodified. With --write, it copies them there.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, readdirSync } from "node:fs";

const SOURCES = {
  "hooks.mjs": "preact/hooks/dist/hooks.mjs",
  "htm.LICENSE": "htm/LICENSE",
  "htm.mjs": "htm/dist/htm.mjs",
  "preact.LICENSE": "preact/LICENSE",
  "preact.mjs": "preact/dist/preact.mjs",
  "signals-core.mjs": "@preact/signals-core/dist/signals-core.mjs",
  "signals.LICENSE": "@preact/signals/LICENSE",
  "signals.mjs": "@preact/signals/dist/signals.mjs",
  "wgpu-matrix.LICENSE": "wgpu-matrix/LICENSE.md",
  "wgpu-matrix.module.min.js": "wgpu-matrix/dist/3.x/wgpu-matrix.module.min.js",
};

const vendor = new URL("../page/vendor/", import.meta.url);
for (const [name, source] of Object.entries(SOURCES)) {
  const [original, copy] = [new URL(`../node_modules/${source}`, import.meta.url), new URL(name, vendor)];
  if (process.argv.includes("--write")) copyFileSync(original, copy);
  assert.ok(readFileSync(original).equals(readFileSync(copy)), `page/vendor/${name} is not ${source}: npm run vendor`);
}
assert.deepEqual(readdirSync(vendor).sort(), Object.keys(SOURCES));
