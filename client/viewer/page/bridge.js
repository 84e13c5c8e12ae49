import { Signal } from "./dom.js";

const RECONNECT_MS = 2000;
/** The bridge sends a pulse more often than this, even while the server is away. */
const SILENCE_MS = 6000;

/** A call that was answered with an error. */
export class Refusal extends Error {
  /** @param {{message: string, code: string}} refusal The code is gRPC's, such as "Aborted". */
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

/** The socket to `oriel view`. It is opened again for as long as the page is. */
export class Bridge {
  /** Whether the server can be reached. */
  isLive = false;
  /** @type {Signal<Hello>} */
  opened = new Signal();
  /** @type {Signal<string | null>} Why the server is out of reach, or null when it is back. */
  outage = new Signal();
  /** @type {Signal<{revision: number, entities: number}>} */
  changed = new Signal();
  /** @type {Signal<{header: FrameHeader, picture: Blob}>} */
  frame = new Signal();
  /** @type {Signal<string>} */
  problem = new Signal();

  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  #lastCall = 0;
  #lastProblem = "";
  #silence = 0;

  connect() {
    const socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#read(JSON.parse(data)) : this.#readFrame(data));
    socket.onclose = () => {
      const lost = new Error("The connection was lost before the answer came. Check the last edit once it is back.");
      for (const { reject } of this.#calls.values()) reject(lost);
      this.#calls.clear();
      clearTimeout(this.#silence);
      this.#setOutage(
        this.#lastProblem || "oriel view has stopped. If it runs again, open the new address that it prints.",
      );
      setTimeout(() => this.connect(), RECONNECT_MS);
    };
    this.#socket = socket;
  }

  /** @param {object} message */
  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket?.send(JSON.stringify(message));
    return open;
  }

  /**
   * @template {keyof Queries} Name
   * @param {Name} ask
   * @param {Queries[Name][0]} fields
   * @returns {Promise<Queries[Name][1]>}
   */
  ask(ask, fields) {
    return this.#call({ type: "query", query: { ask, ...fields } });
  }

  /** Gives the ops that undo it. @type {(ops: Message[]) => Promise<Message[]>} */
  async edit(ops) {
    return (await this.#call({ type: "edit", ops })).undo ?? [];
  }

  /** @param {string | null} outage */
  #setOutage(outage) {
    const isNews = outage !== null || !this.isLive;
    this.isLive = outage === null;
    if (isNews) this.outage.emit(outage);
  }

  /** @param {string | null} outage */
  #pulse(outage) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.#setOutage("oriel view does not answer."), SILENCE_MS);
    this.#setOutage(outage);
  }

  /** @type {(message: object) => Promise<any>} */
  #call(message) {
    const call = ++this.#lastCall;
    return new Promise((resolve, reject) => {
      if (this.send({ ...message, call })) this.#calls.set(call, { resolve, reject });
      else reject(new Error("There is no connection."));
    });
  }

  /** @param {any} message */
  #read(message) {
    const call = this.#calls.get(message.call);
    this.#calls.delete(message.call);
    this.#lastProblem = message.type === "problem" ? message.message : "";
    switch (message.type) {
      case "hello":
        this.opened.emit(message);
        return this.#pulse(null);
      case "pulse":
        return this.#pulse(message.outage);
      case "changed":
        return this.changed.emit(message);
      case "answer":
        return call?.resolve(message.result);
      case "refusal":
        return call?.reject(new Refusal(message));
      case "problem":
        return this.problem.emit(message.message);
    }
  }

  /** @param {ArrayBuffer} data */
  #readFrame(data) {
    const length = new DataView(data).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, length)));
    this.frame.emit({ header, picture: new Blob([new Uint8Array(data, 4 + length)]) });
  }
}
