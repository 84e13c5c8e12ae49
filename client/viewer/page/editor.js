/** @import { Bridge } from "./bridge.js" */
import { Refusal } from "./bridge.js";
import { Signal, toast } from "./dom.js";
import { add, fromPoint, toPoint } from "./vector.js";

const HISTORY = 200;
const DRAG_EDITS_IN_FLIGHT = 4;
/** The refusals that say that the world has moved on. After any other, the same step may yet succeed. */
const CONFLICTS = new Set(["Aborted", "AlreadyExists", "FailedPrecondition", "InvalidArgument", "NotFound"]);

/** @type {(entity: Entity, translation: Vector) => Message} */
const moveOp = ({ id, transform }, translation) => ({
  update: { set: { id, transform: { ...transform, translation: toPoint(translation) } } },
  mask: ["transform.translation"],
});

/** @typedef {string | Promise<string | null>} Subject An entity's id, or that of one that is still being picked. */

/** Makes edits, and keeps the ops that undo this page's own. */
export class Editor {
  /** @type {Signal<void>} */
  historyChanged = new Signal();
  /** @type {Message[][]} */
  undos = [];
  /** @type {Message[][]} */
  redos = [];

  /** Each step waits for the one before and then reads the server, so that it never starts from a stale value. */
  #steps = Promise.resolve();

  /** @param {Bridge} bridge @param {string} uid The world's. */
  constructor(bridge, uid) {
    this.bridge = bridge;
    bridge.opened.listen((hello) => {
      if (hello.uid === uid) return;
      [uid, this.undos, this.redos] = [hello.uid, [], []];
      this.historyChanged.emit();
      toast("This is a new world of the same name, so there is nothing to undo.");
    });
  }

  /** @param {Subject} subject */
  toggleHidden(subject) {
    return this.#change(subject, ({ id, hidden }) => ({
      update: hidden ? { set: { id }, clear: ["hidden"] } : { set: { id, hidden: true } },
    }));
  }

  /** @param {Subject} subject */
  togglePortal(subject) {
    return this.#change(
      subject,
      ({ id, portal }) => portal && { update: { set: { id, portal: { ...portal, closed: !portal.closed } } } },
    );
  }

  /** @param {Subject} subject */
  remove(subject) {
    return this.#change(subject, ({ id }) => ({ despawn: id }));
  }

  /** @type {(id: string, axis: number, value: number) => Promise<void>} */
  setPosition(id, axis, value) {
    return this.#change(id, (entity) => {
      const translation = fromPoint(entity.transform?.translation);
      translation[axis] = value;
      return moveOp(entity, translation);
    });
  }

  /**
   * Starts a move that one undo takes back. Offsets that come faster than the server answers are skipped, but never
   * the last.
   * @type {(id: string) => {moveBy: (offset: Vector) => void, end: () => void}}
   */
  drag(id) {
    /** @type {Vector | null} */
    let waiting = null;
    let ended = false;
    let wake = () => {};
    void this.#step(async () => {
      const entity = await this.bridge.ask("latest", { id });
      /** @type {Message[]} */
      const undo = [];
      /** @type {unknown[]} */
      const problems = [];
      let inFlight = 0;
      const isOver = () => inFlight === 0 && (problems.length > 0 || (ended && !waiting));
      while (!isOver()) {
        if (!waiting || inFlight === DRAG_EDITS_IN_FLIGHT || problems.length > 0) {
          await new Promise((resolve) => (wake = () => resolve(undefined)));
          continue;
        }
        const edit = this.bridge.edit([moveOp(entity, add(fromPoint(entity.transform?.translation), waiting, 1))]);
        [waiting, inFlight] = [null, inFlight + 1];
        // Each undo expects what its own edit left, so the drag's is all of them, the latest first.
        edit
          .then((ops) => undo.unshift(...ops))
          .catch((problem) => problems.push(problem))
          .finally(() => (inFlight--, wake()));
      }
      this.#record(undo);
      if (problems.length > 0) throw problems[0];
    });
    return { moveBy: (offset) => ((waiting = offset), wake()), end: () => ((ended = true), wake()) };
  }

  undo() {
    return this.#step(() => this.#replay(this.undos, this.redos, "undo"));
  }

  redo() {
    return this.#step(() => this.#replay(this.redos, this.undos, "redo"));
  }

  /** @type {(subject: Subject, change: (entity: Entity) => Message | undefined) => Promise<void>} */
  #change(subject, change) {
    return this.#step(async () => {
      const id = await subject;
      const op = id !== null && change(await this.bridge.ask("latest", { id }));
      if (op) this.#record(await this.bridge.edit([op]));
    });
  }

  /** @param {Message[]} undo */
  #record(undo) {
    if (undo.length === 0) return;
    this.undos = [...this.undos.slice(1 - HISTORY), undo];
    this.redos = [];
  }

  /** A step leaves the history once it has applied, or has met someone else's edit and so never will. */
  async #replay(/** @type {Message[][]} */ from, /** @type {Message[][]} */ to, /** @type {string} */ verb) {
    const ops = from.at(-1);
    if (!ops) return;
    try {
      const back = await this.bridge.edit(ops);
      if (back.length > 0) to.push(back);
    } catch (problem) {
      if (!(problem instanceof Refusal && CONFLICTS.has(problem.code))) throw problem;
      toast(`Cannot ${verb} that: it has been changed since. ${problem.message}`);
    }
    from.pop();
  }

  /** During an outage a step is refused at once, and not left to surprise someone later. @param {() => Promise<unknown>} step */
  #step(step) {
    if (!this.bridge.isLive) {
      toast("Nothing was changed: the server is out of reach.");
      return Promise.resolve();
    }
    this.#steps = this.#steps
      .then(step)
      .catch(toast)
      .then(() => this.historyChanged.emit());
    return this.#steps;
  }
}
