import { toast } from "./dom.js";

/**
 * Reads a number with a decimal point or a decimal comma, and throws where it could be misread.
 * @param {string} typed
 */
function parseNumber(typed) {
  const text = typed.trim().replace("\u2212", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(`“${typed}” could mean two numbers. Type ${text.replace(",", ".")} or ${text.replace(",", "")}.`);
  const value = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!Number.isFinite(Math.fround(value))) throw new Error(`“${typed}” is not a number.`);
  return value;
}

/** A text field for a number of the world's. Enter or leaving it commits, and Esc cancels. */
export class NumberField {
  #input;
  #known = "";
  /** Commits that the server has yet to answer. What the world says meanwhile is older than what was typed. */
  #unanswered = 0;

  /** @param {HTMLInputElement} input @param {(value: number) => Promise<unknown>} commit */
  constructor(input, commit) {
    this.#input = input;
    const finish = async () => {
      if (!this.#isDirty) return;
      this.#isDirty = false;
      this.#unanswered++;
      try {
        await commit(parseNumber(input.value));
      } catch (problem) {
        toast(problem);
      }
      this.#unanswered--;
      this.#refresh();
    };
    this.#isDirty = false;
    input.oninput = () => (this.#isDirty = true);
    input.onblur = finish;
    input.onkeydown = ({ key }) => {
      if (key === "Enter") void finish();
      if (key === "Escape") this.cancel();
    };
  }

  /** It is kept on the element, so that the shortcuts can tell whether Ctrl+Z is about the text. */
  get #isDirty() {
    return this.#input.dataset.settled === undefined;
  }

  set #isDirty(dirty) {
    this.#input.toggleAttribute("data-settled", !dirty);
  }

  /** Takes the world's value, which never replaces what is being typed. @param {number} value */
  show(value) {
    this.#known = String(Number(value.toFixed(3)));
    this.#refresh();
  }

  cancel() {
    this.#isDirty = false;
    this.#input.value = this.#known;
  }

  #refresh() {
    if (!this.#isDirty && this.#unanswered === 0 && this.#input.value !== this.#known) this.#input.value = this.#known;
  }
}
