import { Signal } from "./dom.js";

const RECONNECT_MS = 2000;

/** The socket to `oriel view`. It is opened again for as long as the page is. */
export class Bridge {
  /** @type {Signal<Hello>} */
  opened = new Signal();
  /** @type {Signal<string>} With the last problem, which is usually the cause. */
  closed = new Signal();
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

  connect() {
    const socket = new WebSocket(`ws://${location.host}/socket`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#read(JSON.parse(data)) : this.#readFrame(data));
    socket.onclose = () => {
      for (const { reject } of this.#calls.values()) reject(new Error("The connection was lost."));
      this.#calls.clear();
      this.closed.emit(this.#lastProblem);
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

  /** @type {(ops: Message[], wantUndo: boolean) => Promise<{undo?: Message[]}>} */
  edit(ops, wantUndo) {
    return this.#call({ type: "edit", ops, want_undo: wantUndo });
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
        return this.opened.emit(message);
      case "changed":
        return this.changed.emit(message);
      case "answer":
        return call?.resolve(message.result);
      case "refusal":
        return call?.reject(new Error(message.message));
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
