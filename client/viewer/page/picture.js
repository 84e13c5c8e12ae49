/** @import { Bridge } from "./bridge.js" */
import { toMessage } from "./camera.js";
import { Signal, find, toast } from "./dom.js";

/** While things move, the picture shrinks by one of these until a frame takes about MOVING_MS. */
const SCALES = [1, 0.75, 0.5, 0.35];
const MOVING_MS = 45;
/** The pause before a sharp frame, for each scale. The longer that frame takes, the more it hurts to start it early. */
const SETTLE_MS = [200, 250, 400, 600];
const LONGEST_SIDE = 3840;
const OUTPUTS = [{ kind: "OUTPUT_KIND_COLOR", encoding: "ENCODING_JPEG", quality: 85, restEncoding: "ENCODING_PNG" }];

/** @typedef {{stamp: number, pose: Pose, scale: number, view: View}} Asked */

/** Asks for the view that the camera and the options make, and paints its frames. */
export class Picture {
  /** @type {Signal<{header: FrameHeader, latency: number | null}>} */
  painted = new Signal();
  /** @type {Asked | null} What the canvas shows, which is a little behind the camera. */
  shown = null;
  canvas = find("picture", HTMLCanvasElement);

  /** @type {Asked[]} */
  #asked = [];
  #painting = Promise.resolve();
  #scheduled = false;
  #moving = false;
  #settling = 0;
  #movingScale = 0;

  /** @param {Bridge} bridge @param {Pose} pose @param {RenderOptions} options */
  constructor(bridge, pose, options) {
    this.bridge = bridge;
    this.pose = pose;
    this.options = options;
    bridge.opened.listen(() => this.#refresh());
    bridge.frame.listen((frame) => (this.#painting = this.#painting.then(() => this.#paint(frame)).catch(toast)));
    new ResizeObserver(() => this.#refresh()).observe(this.canvas);
  }

  /** @param {Pose} pose */
  look(pose) {
    // Nobody can see where the camera goes during an outage, so it waits where it was.
    if (!this.bridge.isLive) return;
    this.pose = pose;
    this.keepMoving();
    this.#refresh();
  }

  /** @param {RenderOptions} options */
  change(options) {
    this.options = { ...this.options, ...options };
    this.#refresh();
  }

  /** Trades sharpness for speed until nothing has called this for a moment. */
  keepMoving() {
    const setMoving = (/** @type {boolean} */ moving) => {
      if (moving !== this.#moving && this.#movingScale > 0) this.#refresh();
      this.#moving = moving;
    };
    setMoving(true);
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => setMoving(false), SETTLE_MS[this.#movingScale]);
  }

  #refresh() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#ask();
    });
  }

  #ask() {
    const sides = [this.canvas.clientWidth, this.canvas.clientHeight];
    const scale = this.#moving ? this.#movingScale : 0;
    const density = Math.min(devicePixelRatio, LONGEST_SIDE / Math.max(...sides, 1)) * SCALES[scale];
    const [width, height] = sides.map((side) => Math.max(1, Math.round(side * density)));
    const options = scale > 0 ? { ...this.options, antialias: false } : this.options;
    const view = { camera: toMessage(this.pose), width, height, outputs: OUTPUTS, options };
    const stamp = performance.now();
    if (this.bridge.send({ type: "view", view, stamp })) this.#asked.push({ stamp, pose: this.pose, scale, view });
  }

  /** @param {{header: FrameHeader, picture: Blob}} frame */
  async #paint({ header, picture }) {
    const bitmap = await createImageBitmap(picture).finally(() => this.bridge.send({ type: "painted" }));
    Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
    this.canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
    const answered = this.#asked.findLast(({ stamp }) => stamp <= header.stamp + 1e-6);
    if (answered) {
      this.shown = answered;
      this.#asked.splice(0, this.#asked.indexOf(answered) + 1);
      if (header.stats.timings?.draw_ms) this.#adapt(answered.scale, header.stats.timings.draw_ms);
    }
    this.painted.emit({ header, latency: answered ? performance.now() - answered.stamp : null });
  }

  /** Moves one step at a time, with a gap between the two tests so that it does not flicker between sizes. */
  #adapt(/** @type {number} */ scale, /** @type {number} */ drawMs) {
    if (drawMs > MOVING_MS * 1.5)
      this.#movingScale = Math.max(this.#movingScale, Math.min(scale + 1, SCALES.length - 1));
    else if (drawMs < MOVING_MS / 2) this.#movingScale = Math.max(Math.min(this.#movingScale, scale - 1), 0);
  }
}
