// What the browser tests share.

import assert from "node:assert/strict";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;

/** A browser window that closes after the tests. */
export async function openWindow() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const context = await browser.newContext({ viewport: { width: 1100, height: 620 } });
  context.setDefaultTimeout(PATIENCE_MS);
  after(() => browser.close());
  return context;
}

export async function until(read, holds) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    const value = await read();
    if (holds(value)) return value;
    assert.ok(Date.now() < deadline, `still ${JSON.stringify(value)}`);
  }
}

/** Ways to read and use one page. */
export const hands = (page) => ({
  shows: (selector, text, on = page) => on.locator(selector, { hasText: text }).waitFor(),
  row: (name) => page.getByRole("treeitem").filter({ has: page.getByText(name, { exact: true }) }),
  async drag(from, x, y) {
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(from.x + x, from.y + y, { steps: 8 });
    await page.mouse.up();
  },
});
