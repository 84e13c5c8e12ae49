// The socket to `oriel view`. It is opened again for as long as the page is.

import { batch, computed, signal } from "@preact/signals";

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

/** A call that will get no answer. */
export class Disconnection extends Error {}

/** What the bridge said when the socket last opened. */
export const hello = signal(/** @type {Hello | null} */ (null));
/** Why the server is out of reach, if it is. */
export const outage = signal(/** @type {string | null} */ (null));
export const isLive = computed(() => hello.value !== null && outage.value === null);
/** The latest word of the world's changes. */
export const digest = signal(/** @type {ChangeDigest | null} */ (null));
export const frame = signal(/** @type {{header: FrameHeader, picture: Blob} | null} */ (null));
/** Why the latest view could not be drawn. */
export const viewProblem = signal(/** @type {{message: string} | null} */ (null));
/** The version that is shown in place of the world. */
export const previewed = signal(/** @type {string | null} */ (null));
export const author = signal("");

/** Each of these counts up when its part of the world may have changed. */
export const changes = { world: signal(0), rows: signal(0), assets: signal(0) };

/** @type {WebSocket | null} */
let socket = null;
let isGreeted = false;
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const calls = new Map();
let [lastCall, lastRevision, silenceTimer, reconnectTimer] = [0, 0, 0, 0];
let lastProblem = "";

/** Opens the socket, to the world or to one of its versions. @param {string | null} version */
export function connect(version) {
  disconnect();
  previewed.value = version;
  socket = new WebSocket(`ws://${location.host}${location.pathname}socket${version === null ? "" : `?${version}`}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => (typeof data === "string" ? batch(() => read(JSON.parse(data))) : readFrame(data));
  socket.onclose = () => {
    disconnect();
    outage.value = lastProblem || "oriel view has stopped. If it runs again, open the new address that it prints.";
    lastProblem = "";
    reconnectTimer = setTimeout(() => connect(version), RECONNECT_MS);
  };
}

function disconnect() {
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  isGreeted = false;
  clearTimeout(silenceTimer);
  clearTimeout(reconnectTimer);
  const lost = new Disconnection(
    "The connection was lost before the answer came. Check the last edit once it is back.",
  );
  for (const { reject } of calls.values()) reject(lost);
  calls.clear();
}

/** Says whether the message went. @param {object} message */
export function send(message) {
  if (isGreeted) socket?.send(JSON.stringify(message));
  return isGreeted;
}

/**
 * The answer takes in every edit that this page has had answered.
 * @template {keyof Answers} Name
 * @param {Name} question
 * @param {Answers[Name][0]} fields
 * @returns {Promise<Answers[Name][1]>}
 */
export const ask = (question, fields) =>
  call({ type: "query", after: lastRevision, query: { ask: question, ...fields } });

/** @type {(ops: Op[]) => Promise<Applied>} */
export async function apply(ops) {
  const { revision, undo = [], warnings = [] } = await call({ type: "edit", ops, author: author.peek() });
  lastRevision = Number(revision);
  return { undo, warnings };
}

/** @type {(message: object) => Promise<any>} */
const call = (message) =>
  new Promise((resolve, reject) => {
    if (send({ ...message, call: ++lastCall })) calls.set(lastCall, { resolve, reject });
    else reject(new Disconnection("There is no connection."));
  });

/** @param {string | null} cause */
function pulse(cause) {
  clearTimeout(silenceTimer);
  silenceTimer = setTimeout(() => (outage.value = "oriel view does not answer."), SILENCE_MS);
  outage.value = cause;
}

/** @param {any} message */
function read(message) {
  const caller = calls.get(message.call);
  calls.delete(message.call);
  lastProblem = message.type === "problem" ? message.message : "";
  switch (message.type) {
    case "hello":
      if (!hello.value) author.value = message.author;
      [isGreeted, lastRevision, hello.value] = [true, 0, message];
      return pulse(null);
    case "pulse":
      return pulse(message.outage);
    case "changed":
      digest.value = message;
      changes.world.value++;
      changes.rows.value += Number(message.rows_changed);
      changes.assets.value += Number(message.assets_changed);
      return;
    case "answer":
      return caller?.resolve(message.result);
    case "refusal":
      return caller?.reject(new Refusal(message));
    case "problem":
      viewProblem.value = message;
  }
}

/** @param {ArrayBuffer} data */
function readFrame(data) {
  const length = new DataView(data).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, length)));
  frame.value = { header, picture: new Blob([new Uint8Array(data, 4 + length)]) };
}
