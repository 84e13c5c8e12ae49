/** @import { Bridge } from "./bridge.js" */
import { Signal, toast } from "./dom.js";
import { toPoint } from "./vector.js";

const HISTORY = 200;
const DRAG_EDITS_IN_FLIGHT = 4;

/** @type {(entity: Entity, translation: Vector) => Message} */
const moveOp = ({ id, transform }, translation) => ({
  update: { set: { id, transform: { ...transform, translation: toPoint(translation) } } },
});

/** Makes edits, and keeps the ops that undo this page's own. */
export class Editor {
  /** @type {Signal<void>} */
  historyChanged = new Signal();
  /** @type {Message[][]} */
  undos = [];
  /** @type {Message[][]} */
  redos = [];

  /** Steps wait for each other, so that an undo pressed quickly undoes the edit just made. */
  #steps = Promise.resolve();

  /** @param {Bridge} bridge */
  constructor(bridge) {
    this.bridge = bridge;
  }

  /** @type {(id: string, hidden: boolean) => void} */
  hide(id, hidden) {
    this.#apply({ update: hidden ? { set: { id, hidden } } : { set: { id }, clear: ["hidden"] } });
  }

  /** @param {string} id */
  remove(id) {
    this.#apply({ despawn: id });
  }

  /** @type {(id: string, closed: boolean) => Promise<void>} */
  async close(id, closed) {
    const portal = (await this.bridge.ask("entity", { id }))?.entity.portal;
    if (portal) this.#apply({ update: { set: { id, portal: { ...portal, closed } } } });
  }

  /** @type {(entity: Entity, translation: Vector) => void} */
  move(entity, translation) {
    this.#apply(moveOp(entity, translation));
  }

  /**
   * Starts a move that one undo takes back. Places that come faster than the server answers are skipped, but never
   * the last.
   * @type {(entity: Entity) => (translation: Vector) => void}
   */
  drag(entity) {
    /** @type {Vector | null} */
    let waiting = null;
    let inFlight = 0;
    /** Each step's undo expects the place that the step left, so they are taken back last first. @type {Message[]} */
    const undos = [];
    let started = false;
    const send = () => {
      if (!waiting || inFlight === DRAG_EDITS_IN_FLIGHT) return;
      const first = !started;
      const edit = this.bridge.edit([moveOp(entity, waiting)], true);
      [waiting, started, inFlight] = [null, true, inFlight + 1];
      const done = edit
        .then(({ undo = [] }) => {
          undos.unshift(...undo);
          if (first) this.#record(undos);
        }, toast)
        .then(() => (inFlight--, send()));
      this.#step(() => done);
    };
    return (translation) => {
      waiting = translation;
      send();
    };
  }

  undo() {
    this.#step(() => this.#replay(this.undos, this.redos));
  }

  redo() {
    this.#step(() => this.#replay(this.redos, this.undos));
  }

  /** @param {Message} op */
  #apply(op) {
    this.#step(async () => this.#record((await this.bridge.edit([op], true)).undo));
  }

  /** @param {Message[]} undo */
  #record(undo = []) {
    this.undos = [...this.undos.slice(1 - HISTORY), undo];
    this.redos = [];
  }

  /** A step that no longer applies, because someone else has edited since, is reported and dropped. */
  async #replay(/** @type {Message[][]} */ from, /** @type {Message[][]} */ to) {
    const ops = from.pop();
    if (ops) to.push((await this.bridge.edit(ops, true)).undo ?? []);
  }

  /** @param {() => Promise<unknown>} step */
  #step(step) {
    this.#steps = this.#steps
      .then(step)
      .catch(toast)
      .then(() => this.historyChanged.emit());
  }
}
