// The page as a whole.

import { hello, outage } from "../state/bridge.js";
import { prompt } from "../state/notices.js";
import { COMMANDS } from "./commands.js";
import { Figures } from "./figures.js";
import { Icon, html } from "./html.js";
import { Inspector } from "./inspector.js";
import { Activity, Versions, Warnings } from "./logs.js";
import { carried } from "./pointer.js";
import { ViewSettings, WorldSettings } from "./settings.js";
import { Shelf } from "./shelf.js";
import { StatusBar } from "./status.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { Tree } from "./tree.js";
import { Outage, Viewport } from "./viewport.js";
import { Dialog, Tabs } from "./widgets.js";
import { panels, showsHelp, tabs } from "./workspace.js";

const RIGHT = { Inspector, World: WorldSettings, View: ViewSettings, Figures };
const BOTTOM = { Assets: Shelf, Timeline, Versions, Activity, Warnings };
const GESTURES = [
  ["Orbit, or look around", "Drag, or arrow keys"],
  ["Pan", "Right drag"],
  ["Zoom", "Wheel"],
  ["Walk; hurry", "W A S D Q E; Shift"],
  ["Select", "Click, or Enter"],
  ["Select several", "Shift+click, Shift+drag"],
  ["Snap for one drag", "Ctrl"],
  ["Cancel a drag", "Escape"],
];

export function App() {
  if (!hello.value)
    return html`<div id="app">
      <main>${outage.value ? html`<${Outage} />` : html`<p id="notice">Connecting…</p>`}</main>
    </div>`;
  const { left, right, bottom } = panels.value;
  return html`<div id="app" class=${outage.value === null ? "" : "away"}>
    <${Toolbar} />
    ${left && html`<aside id="left" aria-label="Entities"><${Tree} /></aside>`}
    <${Viewport} key="viewport" />
    ${right && html`<aside id="right" aria-label="Properties"><${Tabs} current=${tabs.right} pages=${RIGHT} /></aside>`}
    ${bottom && html`<aside id="bottom" aria-label="Assets and history"><${Tabs} current=${tabs.bottom} pages=${BOTTOM} /></aside>`}
    <${StatusBar} /><${Carried} /><${Prompt} /><${Help} />
  </div>`;
}

function Carried() {
  if (!carried.value) return null;
  const { icon, label, x, y } = carried.value;
  return html`<p id="carried" style=${{ translate: `${x + 14}px ${y + 10}px` }}><${Icon} name=${icon} />${label}</p>`;
}

function Prompt() {
  if (!prompt.value) return null;
  const { title, text, choices, answer } = prompt.value;
  const onClose = (/** @type {string} */ choice) => ((prompt.value = null), answer(choice));
  return html`<${Dialog} key=${title} title=${title} buttons=${choices} cancel="Cancel" onClose=${onClose}
    ><p>${text}</p><//
  >`;
}

function Help() {
  if (!showsHelp.value) return null;
  const keys = Object.values(COMMANDS).flatMap((command) =>
    "keys" in command ? [[command.label, command.keys[0]]] : [],
  );
  return html`<${Dialog} title="Keys and mouse" buttons=${[]} cancel="Close" onClose=${() => (showsHelp.value = false)}>
    <ul id="keys" tabindex="0">
      ${[...GESTURES, ...keys].map(([what, how]) => html`<li>${what}<kbd>${how}</kbd></li>`)}
    </ul>
  <//>`;
}
