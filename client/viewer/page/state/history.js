// Makes edits, and keeps the ops that undo this page's own.

import { computed, signal } from "@preact/signals";
import { Refusal, apply, hello, isLive, previewed } from "./bridge.js";
import { complain } from "./notices.js";

const HISTORY = 200;
const GESTURE_EDITS_IN_FLIGHT = 4;
/** These refusals say that the world has moved on. After any other, the same step may yet succeed. */
const CONFLICTS = new Set(["Aborted", "AlreadyExists", "FailedPrecondition", "InvalidArgument", "NotFound"]);

export const undos = signal(/** @type {Op[][]} */ ([]));
export const redos = signal(/** @type {Op[][]} */ ([]));

/** @type {Promise<unknown>} */
let lastStep = Promise.resolve();

computed(() => hello.value?.uid).subscribe(() => {
  if (undos.value.length + redos.value.length === 0) return;
  [undos.value, redos.value] = [[], []];
  complain("This is a new world of the same name, so there is nothing to undo.");
});

/**
 * Runs a step after those before it, so that what it reads is never older than they are.
 * @type {<Result>(step: () => Promise<Result>) => Promise<Result | void>}
 */
export function inTurn(step) {
  const done = lastStep.then(step).catch(complain);
  lastStep = done;
  return done;
}

/** A step that cannot apply is refused at once, and not left to surprise someone later. @type {typeof inTurn} */
async function editStep(step) {
  if (!isLive.peek()) return complain("Nothing was changed: the server is out of reach.");
  if (previewed.peek() !== null) return complain("Nothing was changed: a version can be restored, but not edited.");
  return inTurn(step);
}

/** @param {Op[]} undo */
function record(undo) {
  if (undo.length === 0) return;
  [undos.value, redos.value] = [[...undos.value.slice(1 - HISTORY), undo], []];
}

/**
 * Makes one edit, whose ops are worked out when its turn has come. `then` runs within the same turn, if it applied.
 * @type {(makeOps: () => Op[] | Promise<Op[]>, then?: (applied: Applied) => unknown) => Promise<unknown>}
 */
export const edit = (makeOps, then) =>
  editStep(async () => {
    const ops = await makeOps();
    if (ops.length === 0) return false;
    const applied = await apply(ops);
    record(applied.undo);
    then?.(applied);
    return true;
  });

/**
 * Puts a later edit's undo before the earlier ones. Each undo expects what its own edit left, so where two set the same
 * fields, the earlier values with the later conditions stand for both, and a long drag takes no more room than a short one.
 * @type {(steps: Op[][], later: Op[]) => void}
 */
function joinUndo(steps, later) {
  const fieldsOf = (/** @type {Op[]} */ ops) => JSON.stringify(ops.map((op) => [op.update?.set.id, op.mask]));
  if (steps.length > 0 && later.every((op) => op.mask) && fieldsOf(steps[0]) === fieldsOf(later))
    steps[0] = steps[0].map((op, index) => ({ ...op, expect: later[index].expect }));
  else if (later.length > 0) steps.unshift(later);
}

/**
 * Starts a run of edits, such as a drag, that one undo takes back. Values that come faster than the server answers are
 * skipped, but never the last.
 * @template Value
 * @param {() => Promise<(value: Value) => Op[]>} prepare It reads what the gesture starts from.
 * @returns {Gesture<Value>}
 */
export function gesture(prepare) {
  /** @type {Value[]} */
  let waiting = [];
  let [isEnded, isCancelled] = [false, false];
  let wake = () => {};
  const done = editStep(async () => {
    const toOps = await prepare();
    /** @type {Op[][]} */
    const steps = [];
    /** @type {unknown[]} */
    const problems = [];
    let inFlight = 0;
    const isOver = () => inFlight === 0 && (problems.length > 0 || (isEnded && waiting.length === 0));
    while (!isOver()) {
      if (waiting.length === 0 || inFlight === GESTURE_EDITS_IN_FLIGHT || problems.length > 0) {
        await new Promise((resolve) => (wake = () => resolve(undefined)));
        continue;
      }
      inFlight++;
      apply(waiting.splice(0).flatMap(toOps))
        .then(({ undo }) => joinUndo(steps, undo))
        .catch((problem) => problems.push(problem))
        .finally(() => (inFlight--, wake()));
    }
    if (isCancelled && steps.length > 0) await apply(steps.flat());
    else record(steps.flat());
    if (problems.length > 0) throw problems[0];
  });
  return {
    update: (value) => ((waiting = [value]), wake()),
    end: () => ((isEnded = true), wake(), done),
    cancel: () => (([isEnded, isCancelled, waiting] = [true, true, []]), wake()),
  };
}

/**
 * A step leaves the history once it has applied, or has met someone else's edit and so never will.
 * @type {(from: typeof undos, to: typeof undos, verb: string) => Promise<void>}
 */
async function replay(from, to, verb) {
  const ops = from.value.at(-1);
  if (!ops) return;
  try {
    const { undo } = await apply(ops);
    if (undo.length > 0) to.value = [...to.value, undo];
  } catch (problem) {
    if (!(problem instanceof Refusal && CONFLICTS.has(problem.code))) throw problem;
    complain(`Cannot ${verb} that: it has been changed since. ${problem.message}`);
  }
  from.value = from.value.slice(0, -1);
}

export const undo = () => editStep(() => replay(undos, redos, "undo"));
export const redo = () => editStep(() => replay(redos, undos, "redo"));
