// The forms of the world's settings, which everyone shares, and of this page's own view.

import { toMessage } from "../math/camera.js";
import { optionsBinding, settingsBinding } from "../state/bindings.js";
import { options, pose, setOptions } from "../state/picture.js";
import { fieldsOf, labelOf } from "../state/schema.js";
import { settings } from "../state/world.js";
import { Form, Row } from "./form.js";
import { html } from "./html.js";
import { Section } from "./widgets.js";

/** The options that the View tab offers. `state/flags.js` must carry each of them. */
const VIEW_SECTIONS = {
  Light: ["exposure", "toneMapping", "shadows", "ambientOcclusion", "ambientOcclusionRadius"],
  Picture: ["antialias", "background", "showEnvironment", "pixelError"],
};

export function WorldSettings() {
  const sections = fieldsOf("WorldSettings").filter(({ repeated }) => !repeated);
  const isEnvironment = (/** @type {FieldSchema} */ { name }) => name === "environment";
  return [...sections.filter(isEnvironment), ...sections.filter((field) => !isEnvironment(field))].map(
    (field) =>
      html`<${Section} title=${labelOf(field)} hint=${field.comment} startsOpen=${isEnvironment(field)}>
        <${Form}
          type=${field.type}
          value=${settings.value[field.name]}
          path=${[field.name]}
          binding=${settingsBinding}
        />
      <//>`,
  );
}

export function ViewSettings() {
  /** @param {string[]} names */
  const form = (names) =>
    names.map(
      (own) =>
        html`<${Form}
          type="RenderOptions"
          value=${options.value}
          path=${[]}
          binding=${optionsBinding}
          shows=${(/** @type {string} */ name) => name === own}
        />`,
    );
  const isFrozen = options.value.cullingCamera !== undefined;
  const freeze = () => setOptions({ cullingCamera: isFrozen ? undefined : toMessage(pose.value) });
  return html`<p class="note padded">These shape your own picture, and nobody else's.</p>
    ${Object.entries(VIEW_SECTIONS).map(([title, names]) => html`<${Section} title=${title} name="View ${title}">${form(names)}<//>`)}
    <${Section} title="Culling" name="View Culling">
      ${form(["culling"])}
      <${Row} label="Camera" hint="Keep culling from here, and move away to see what is left">
        <button id="freeze" aria-pressed=${isFrozen} onClick=${freeze}>Freeze</button>
      <//>
    <//>`;
}
