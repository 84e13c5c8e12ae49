import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP relay to a server, which can add delay, fall silent, or drop every connection. */
export async function relayTo(url) {
  const { hostname, port } = new URL(url);
  const sockets = new Set();
  const relay = { delayMs: 0, down: false };
  const forward = (from, to) => {
    sockets.add(from);
    let queue = Promise.resolve();
    from.on("data", (data) => {
      const due = new Promise((resolve) => setTimeout(resolve, relay.delayMs));
      queue = queue.then(() => due).then(() => to.write(data));
    });
    from.on("error", () => {}).on("close", () => (sockets.delete(from), to.destroy()));
    from.setNoDelay();
  };
  const listener = createServer((near) => {
    if (relay.down) return near.destroy();
    const far = connect(Number(port), hostname);
    forward(near, far);
    forward(far, near);
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(relay, {
    url: `http://127.0.0.1:${listener.address().port}`,
    freeze: () => sockets.forEach((socket) => socket.pause()),
    cut() {
      relay.down = true;
      for (const socket of sockets) socket.destroy();
    },
    restore() {
      relay.down = false;
      for (const socket of sockets) socket.resume();
    },
  });
}
