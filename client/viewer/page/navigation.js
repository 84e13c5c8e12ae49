/** @import { Picture } from "./picture.js" */
import { move, orbit, pixelSize, turn, zoom } from "./camera.js";
import { Signal, isTyping } from "./dom.js";
import { add } from "./vector.js";

const RADIANS_A_PIXEL = 0.005;
const CLICK_PIXELS = 4;
/** Flying speed, in target distances a second. */
const SPEED = 0.7;
/** By the keys' places, so that they are the same on every layout. @type {Record<string, Vector>} */
const STEPS = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
};

/** Turns the mouse and the keys into camera moves, and tells of clicks. */
export class Navigation {
  /** @type {Signal<{x: number, y: number}>} As fractions of the picture. */
  clicked = new Signal();

  /** @type {Set<string>} */
  #held = new Set();
  #hurry = false;
  #flying = false;

  /** @param {Picture} picture @param {boolean} fly Whether a drag turns on the spot, and not about the target. */
  constructor(picture, fly) {
    this.picture = picture;
    this.fly = fly;
    picture.canvas.addEventListener("pointerdown", (event) => this.#drag(event));
    picture.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    picture.canvas.parentElement?.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener("keyup", (event) => this.#key(event));
    addEventListener("blur", () => this.#held.clear());
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const { canvas } = this.picture;
    let last = down;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === down && Math.hypot(x, y) < CLICK_PIXELS) return;
      last = event;
      const { pose } = this.picture;
      const metres = pixelSize(pose, pose.distance, canvas.clientHeight);
      if (down.button !== 0 || down.shiftKey) this.picture.look(move(pose, [-x * metres, y * metres, 0]));
      else this.picture.look((this.fly ? turn : orbit)(pose, -x * RADIANS_A_PIXEL, -y * RADIANS_A_PIXEL));
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (type !== "pointerup" || last !== down || down.button !== 0) return;
      const { left, top, width, height } = canvas.getBoundingClientRect();
      this.clicked.emit({ x: (down.clientX - left) / width, y: (down.clientY - top) / height });
    };
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const { pose } = this.picture;
    const amount = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 0.001 : 0.03);
    this.picture.look(this.fly ? move(pose, [0, 0, -amount * pose.distance]) : zoom(pose, Math.exp(amount)));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    this.#hurry = event.shiftKey;
    if (event.type === "keyup") this.#held.delete(event.code);
    else if (event.code in STEPS && !isTyping(event) && !event.ctrlKey && !event.metaKey) this.#held.add(event.code);
    if (!this.#flying) this.#step(performance.now());
  }

  /** @param {number} before */
  #step(before) {
    this.#flying = this.#held.size > 0;
    if (!this.#flying) return;
    requestAnimationFrame(() => {
      const now = performance.now();
      const { pose } = this.picture;
      const metres = Math.min((now - before) / 1000, 0.1) * SPEED * pose.distance * (this.#hurry ? 3 : 1);
      const step = [...this.#held].reduce(
        (sum, key) => add(sum, STEPS[key], metres),
        /** @type {Vector} */ ([0, 0, 0]),
      );
      this.picture.look(move(pose, step));
      this.#step(now);
    });
  }
}
