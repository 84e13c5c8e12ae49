/** @import { ReadonlySignal } from "@preact/signals" */
import { effect, signal, untracked } from "@preact/signals";
import { Disconnection, isLive } from "./bridge.js";
import { complain } from "./notices.js";

/**
 * A value that comes from the bridge. It is loaded only while something shows it, and again when one of `inputs`
 * changes. Loads never overlap: the changes during one load and its pause add up to one more.
 * @template Value
 * @param {ReadonlySignal<unknown>[]} inputs
 * @param {() => Promise<Value>} load
 * @param {Value} initial
 * @returns {ReadonlySignal<Value> & {refresh: () => Promise<void>}}
 */
export function remote(inputs, load, initial, pauseMs = 0) {
  let stopFollowing = () => {};
  const value = signal(initial, {
    watched() {
      stopFollowing = effect(() => {
        for (const input of inputs) void input.value;
        void refresh();
      });
    },
    unwatched: () => stopFollowing(),
  });
  let idle = Promise.resolve();
  /** @type {Promise<void> | null} */
  let next = null;

  async function reload() {
    next = null;
    try {
      value.value = await untracked(load);
    } catch (problem) {
      // The banner tells of an outage, and everything is loaded again after it.
      if (isLive.peek() && !(problem instanceof Disconnection)) complain(problem);
    }
  }

  /** Ends once a load that began after this call has. */
  function refresh() {
    if (next) return next;
    next = idle.then(reload);
    idle = pauseMs ? next.then(() => new Promise((resolve) => setTimeout(resolve, pauseMs))) : next;
    return next;
  }

  return Object.assign(value, { refresh });
}
