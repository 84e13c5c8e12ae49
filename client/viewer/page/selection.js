/** @import { Bridge } from "./bridge.js" */
/** @import { Picture } from "./picture.js" */
import { frame } from "./camera.js";
import { Signal, oneAtATime } from "./dom.js";

/** The selected entity, kept up to date as anyone edits it. */
export class Selection {
  /** @type {Signal<{fresh: boolean}>} Fresh when another entity has been selected. */
  changed = new Signal();
  /** @type {(Description & {box: [Vector, Vector]}) | null} */
  current = null;

  /** @type {string | null} */
  #wanted = null;

  /** @param {Bridge} bridge @param {Picture} picture */
  constructor(bridge, picture) {
    this.bridge = bridge;
    this.picture = picture;
    bridge.changed.listen(() => this.#wanted !== null && this.#reload());
  }

  get id() {
    return this.current?.entity.id ?? null;
  }

  /** @param {string | null} id */
  select(id) {
    this.#wanted = id;
    this.picture.change({ selection: id === null ? [] : [id] });
    return this.#reload();
  }

  /** Selects what the picture on screen shows at a point, given as fractions of it. @param {{x: number, y: number}} at */
  async pick({ x, y }) {
    if (!this.picture.shown) return;
    const { view } = this.picture.shown;
    const hit = await this.bridge.ask("pick", { view, x: x * view.width, y: y * view.height });
    await this.select(hit?.id ?? null);
  }

  /** Moves the camera to show it. */
  focus() {
    if (this.current) this.picture.look(frame(this.picture.pose, this.current.box));
  }

  #reload = oneAtATime(async () => {
    const [id, before] = [this.#wanted, this.id];
    const [description, box] =
      id === null ? [] : await Promise.all([this.bridge.ask("entity", { id }), this.bridge.ask("extent", { id })]);
    this.current = description ? { ...description, box: box ?? [description.origin, description.origin] } : null;
    this.changed.emit({ fresh: this.id !== before });
  });
}
