// What the page tells the person, and asks them.

import { signal } from "@preact/signals";

const TOAST_MS = 6000;
const MOST_TOASTS = 4;

export const toasts = signal(/** @type {{text: string, isProblem: boolean}[]} */ ([]));

/** What the page is waiting for, such as an import. */
export const activeTask = signal("");

/** @typedef {{title: string, text: string, choices: string[], answer: (choice: string) => void}} Prompt */
export const prompt = signal(/** @type {Prompt | null} */ (null));

/** @param {string} text */
export function tell(text, isProblem = false) {
  const toast = { text, isProblem };
  toasts.value = [...toasts.peek().filter((other) => other.text !== text), toast].slice(-MOST_TOASTS);
  setTimeout(() => (toasts.value = toasts.value.filter((other) => other !== toast)), TOAST_MS);
}

/** @param {unknown} problem */
export const complain = (problem) => tell(problem instanceof Error ? problem.message : String(problem), true);

/** Gives the choice that was made, or "" for none. @type {(title: string, text: string, choices: string[]) => Promise<string>} */
export const choose = (title, text, choices) =>
  new Promise((answer) => (prompt.value = { title, text, choices, answer }));

/** @type {<Result>(task: string, work: () => Promise<Result>) => Promise<Result>} */
export function busyWith(task, work) {
  activeTask.value = task;
  return work().finally(() => (activeTask.value = ""));
}
