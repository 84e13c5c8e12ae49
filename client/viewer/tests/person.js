// A person at a page: what they can see, and do with the mouse and the keys.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Tests build on those before them, so after one has failed the rest are not waited for as long. */
let patienceMs = 60_000;

/** Reads until what is read holds. In place of a function, `holds` may be the value to wait for. */
export async function until(read, holds = Boolean) {
  const test = typeof holds === "function" ? holds : (value) => JSON.stringify(value) === JSON.stringify(holds);
  for (const deadline = Date.now() + patienceMs; ; await sleep(25)) {
    const value = await read();
    if (test(value)) return value;
    if (Date.now() < deadline) continue;
    patienceMs = 2000;
    assert.fail(`still ${JSON.stringify(value)}, not ${holds}`);
  }
}

export class Person {
  /** The page's errors, and any request that it made to another origin. */
  complaints = [];

  static async open(browser, url, viewport = { width: 1200, height: 720 }) {
    const person = new Person();
    // Only a tab of its own window is never in the background, where pages do not paint.
    const page = (person.page = await (await browser.createBrowserContext()).newPage());
    page.on("pageerror", (error) => person.complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && person.complaints.push(message.text()));
    page.on("request", (request) => {
      const isOwn = [url, "data:", `blob:${new URL(url).origin}`].some((start) => request.url().startsWith(start));
      if (!isOwn) person.complaints.push(request.url());
    });
    await page.setViewport(viewport);
    await page.goto(url);
    await person.sees("#frame", "×");
    return person;
  }

  /** What each match shows: its text, or a field's value. */
  read = (selector) =>
    this.page.evaluate(
      (selector) =>
        [...document.querySelectorAll(selector)].map((node) =>
          node.matches("input, select") ? node.value : node.textContent.trim(),
        ),
      selector,
    );

  /** Waits for a match that holds a text or fits a pattern. */
  sees = (selector, text = "") =>
    until(
      () => this.read(selector),
      Object.assign((all) => all.some((shown) => (text.test ? text.test(shown) : shown.includes(text))), {
        toString: () => `${text} in ${selector}`,
      }),
    );

  seesExactly = (selector, ...texts) => until(() => this.read(selector), texts);

  /** The box of the first match, or of the one with exactly this text, once it is there, in sight and still. */
  async boxOf(selector, text) {
    const find = async (selector, text) => {
      const hasText = (node) => [node, ...node.querySelectorAll("*")].some((part) => part.textContent.trim() === text);
      const node = [...document.querySelectorAll(selector)].find((node) => !node.disabled && (!text || hasText(node)));
      node?.scrollIntoView({ block: "nearest" });
      const before = JSON.stringify(node?.getBoundingClientRect());
      await new Promise((resolve) => setTimeout(resolve, 20));
      return node?.checkVisibility() && JSON.stringify(node.getBoundingClientRect()) === before && JSON.parse(before);
    };
    const isThere = Object.assign((box) => box, { toString: () => `${selector} ${text ?? ""}` });
    return until(() => this.page.evaluate(find, selector, text), isThere);
  }

  async middleOf(selector, text) {
    const { x, y, width, height } = await this.boxOf(selector, text);
    return { x: x + width / 2, y: y + height / 2 };
  }

  async clickAt({ x, y }, ...modifiers) {
    await this.holding(modifiers, () => this.page.mouse.click(x, y));
  }

  click = async (selector, text, ...modifiers) => this.clickAt(await this.middleOf(selector, text), ...modifiers);

  clickRow = (name, ...modifiers) => this.click("[role=treeitem]", name, ...modifiers);

  async select(name) {
    await this.clickRow(name);
    await this.seesExactly("#name", name);
  }

  openTab = (name) => this.click("[role=tab]", name);

  async chooseFromMenu(menu, item) {
    await this.click(`#${menu}-menu`);
    await this.click("[role=menuitem]", item);
  }

  async choose(selector, value) {
    await until(() =>
      this.page.$$eval(`${selector} option`, (all, value) => all.some((option) => option.value === value), value),
    );
    await this.page.select(selector, value);
  }

  async holding(keys, act) {
    for (const key of keys) await this.page.keyboard.down(key);
    await act();
    for (const key of keys.toReversed()) await this.page.keyboard.up(key);
  }

  /** Each chord is written like "Control+z". */
  async press(...chords) {
    for (const chord of chords) {
      const keys = chord.split("+");
      await this.holding(keys.slice(0, -1), () => this.page.keyboard.press(keys.at(-1)));
    }
  }

  /** Replaces a field's text, and then presses a key if one is given. */
  async type(selector, text, key = "Enter") {
    await this.click(selector);
    await this.press("Control+a", "Backspace");
    await this.page.keyboard.type(text);
    if (key) await this.press(key);
  }

  /** `beforeRelease` runs while the button is still down. */
  async drag(from, to, beforeRelease) {
    await this.page.mouse.move(from.x, from.y);
    await this.page.mouse.down();
    await this.page.mouse.move(to.x, to.y, { steps: 8 });
    await beforeRelease?.();
    await this.page.mouse.up();
  }

  dragBy = (from, x, y, beforeRelease) => this.drag(from, { x: from.x + x, y: from.y + y }, beforeRelease);

  /** Drops files, each a name and its bytes, as from a file manager. */
  drop = (at, files) =>
    this.page.evaluate(
      ({ x, y }, files) => {
        const event = new DragEvent("drop", { clientX: x, clientY: y, bubbles: true, cancelable: true });
        Object.defineProperty(event, "dataTransfer", {
          value: { files: files.map(([name, base64]) => new File([Uint8Array.fromBase64(base64)], name)) },
        });
        document.elementFromPoint(x, y).dispatchEvent(event);
      },
      at,
      files.map(([name, bytes]) => [name, Buffer.from(bytes).toString("base64")]),
    );

  /** The picture's red, green and blue at a point of the page. */
  colorAt = (at) =>
    this.page.evaluate(({ x, y }) => {
      const source = document.querySelector("#picture");
      const box = source.getBoundingClientRect();
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      const scale = source.width / box.width;
      copy.drawImage(source, (x - box.x) * scale, (y - box.y) * scale, 1, 1, 0, 0, 1, 1);
      return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
    }, at);

  /** The camera of the picture on screen. */
  async camera() {
    const [, eye, , target] = (await this.read("#camera"))[0].split(" ");
    return { eye: eye.split(",").map(Number), target: target.split(",").map(Number) };
  }

  close = () => this.page.browserContext().close();
}
