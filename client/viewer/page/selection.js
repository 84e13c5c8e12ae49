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

  /** @type {string | null} What was last selected. `current` follows once the bridge has described it. */
  wanted = null;
  /** @type {Promise<string | null>} The same, once a click that is on its way has found its entity. */
  chosen = Promise.resolve(null);

  /** @param {Bridge} bridge @param {Picture} picture */
  constructor(bridge, picture) {
    this.bridge = bridge;
    this.picture = picture;
    bridge.changed.listen(() => this.wanted !== null && this.#reload());
  }

  get id() {
    return this.current?.entity.id ?? null;
  }

  /** @param {string | null} id */
  select(id) {
    this.wanted = id;
    this.chosen = Promise.resolve(id);
    this.picture.change({ selection: id === null ? [] : [id] });
    return this.#reload();
  }

  /** Selects what the picture on screen shows at a point, given as fractions of it. @param {{x: number, y: number}} at */
  async pick({ x, y }) {
    if (!this.picture.shown) return;
    const { view } = this.picture.shown;
    const hit = this.bridge.ask("pick", { view, x: x * view.width, y: y * view.height });
    const chosen = hit.then((hit) => hit?.id ?? null);
    const mine = (this.chosen = chosen.catch(() => null));
    const id = await chosen;
    if (this.chosen === mine) await this.select(id);
  }

  /** Reads it again, as after an edit. The mirror may not have that yet, so the entity comes from the server. */
  async refresh() {
    const { id } = this;
    const entity = id !== null && (await this.bridge.ask("latest", { id }).catch(() => null));
    if (!entity || !this.current || this.id !== id) return;
    this.current = { ...this.current, entity };
    this.changed.emit({ fresh: false });
  }

  /** Moves the camera to show it. */
  focus() {
    if (this.current) this.picture.look(frame(this.picture.pose, this.current.box));
  }

  #reload = oneAtATime(async () => {
    const [id, before] = [this.wanted, this.id];
    const [description, box] =
      id === null ? [] : await Promise.all([this.bridge.ask("entity", { id }), this.bridge.ask("extent", { id })]);
    this.current = description ? { ...description, box: box ?? [description.origin, description.origin] } : null;
    this.changed.emit({ fresh: this.id !== before });
  });
}
