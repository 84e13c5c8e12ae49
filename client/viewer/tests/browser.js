// Starts the browser that ORIEL_BROWSER names, "chromium" or "firefox". It can reach nothing but loopback.

import { once } from "node:events";
import { createServer } from "node:net";
import puppeteer from "puppeteer-core";

export const isFirefox = process.env.ORIEL_BROWSER === "firefox";

export async function launchBrowser() {
  // Browsers call their makers by themselves. Those calls go to a proxy that hangs up.
  const deadEnd = createServer((socket) => socket.destroy());
  await once(deadEnd.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = deadEnd.address();
  if (!isFirefox)
    return puppeteer.launch({
      executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
      args: [
        "--no-sandbox",
        "--disable-gpu",
        `--proxy-server=127.0.0.1:${port}`,
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
  return puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 1,
      "network.proxy.http": "127.0.0.1",
      "network.proxy.http_port": port,
      "network.proxy.ssl": "127.0.0.1",
      "network.proxy.ssl_port": port,
      "network.proxy.allow_bypass": false,
      "network.proxy.failover_direct": false,
    },
  });
}
