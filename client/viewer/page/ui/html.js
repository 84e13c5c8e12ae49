// Templates make elements and text nodes, never markup, so a name is always shown as text.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

/** @param {{name: string}} props */
export const Icon = ({ name }) =>
  html`<svg class="icon ${name}" aria-hidden="true"><use href="icons.svg#${name}" /></svg>`;

/** A button that shows only an icon. @param {{icon: string, title: string} & Record<string, unknown>} props */
export const IconButton = ({ icon, title, ...rest }) =>
  html`<button class="square" title=${title} aria-label=${title} ...${rest}><${Icon} name=${icon} /></button>`;

/** @param {{pairs: [string, string][]}} props Pairs without a value are left out. */
export const Facts = ({ pairs }) =>
  html`<dl>
    ${pairs.map(
      ([name, value]) =>
        value &&
        html`<dt>${name}</dt>
          <dd title=${value}>${value}</dd>`,
    )}
  </dl>`;

/** @param {number} value */
export const count = (value) => value.toLocaleString();
