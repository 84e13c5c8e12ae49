// The forms of the world's settings, which everyone shares, and of this page's own view.

import { toMessage } from "../math/camera.js";
import { fromEuler } from "../math/transform.js";
import { DEGREE, fromPoint, toPoint, vec3 } from "../math/vector.js";
import { optionsBinding, settingsBinding } from "../state/bindings.js";
import { keepMoving, options, pose, setOptions, shadows } from "../state/picture.js";
import { fieldsOf, labelOf } from "../state/schema.js";
import { settings } from "../state/world.js";
import { Form, Row } from "./form.js";
import { html } from "./html.js";
import { Checkbox, NumberInput } from "./inputs.js";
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

/** The view's own sun, by its angles in degrees. */
function Sun() {
  const [x, y, z] = fromPoint(options.value.sun);
  const [azimuth, elevation] = [Math.atan2(x, z), Math.atan2(y, Math.hypot(x, z))].map((angle) => angle / DEGREE);
  /** @type {(azimuth: number, elevation: number) => unknown} */
  const place = (azimuth, elevation) =>
    setOptions({ sun: toPoint(vec3.transformQuat([0, 0, 1], fromEuler([-elevation, azimuth, 0]))) });
  /** @type {(label: string, value: number, limit: number, commit: (degrees: number) => unknown) => unknown} */
  const angle = (label, value, limit, commit) =>
    html`<${Row} label=${label}>
      <input
        type="range"
        aria-label="${label} slider"
        min=${-limit}
        max=${limit}
        value=${value}
        onInput=${(/** @type {any} */ { target }) => (keepMoving(), commit(Number(target.value)))}
      />
      <${NumberInput} aria-label=${label} value=${value} commit=${commit} />
    <//>`;
  return html`<${Row} label="Sun" hint="Adds a white sun, with its shadows">
      <${Checkbox}
        aria-label="Sun"
        value=${Boolean(options.value.sun)}
        commit=${(/** @type {boolean} */ isOn) => (isOn ? place(40, 50) : setOptions({ sun: undefined }))}
      />
    <//>
    ${options.value.sun && [angle("Azimuth", azimuth, 179, (degrees) => place(degrees, elevation)), angle("Elevation", elevation, 89, (degrees) => place(azimuth, degrees))]}`;
}

export function ViewSettings() {
  /** @param {string[]} names */
  const form = (names) =>
    names.map(
      (own) =>
        html`<${Form}
          type="RenderOptions"
          value=${{ ...options.value, shadows: shadows.value }}
          path=${[]}
          binding=${optionsBinding}
          shows=${(/** @type {string} */ name) => name === own}
        />`,
    );
  const isFrozen = options.value.cullingCamera !== undefined;
  const freeze = () => setOptions({ cullingCamera: isFrozen ? undefined : toMessage(pose.value) });
  return html`<p class="note padded">These shape your own picture, and nobody else's.</p>
    ${Object.entries(VIEW_SECTIONS).map(([title, names]) => html`<${Section} title=${title} name="View ${title}">${form(names)}<//>`)}
    <${Section} title="Sun and ground" name="View Sun"><${Sun} />${form(["ground"])}<//>
    <${Section} title="Culling" name="View Culling">
      ${form(["culling"])}
      <${Row} label="Camera" hint="Keep culling from here, and move away to see what is left">
        <button id="freeze" aria-pressed=${isFrozen} onClick=${freeze}>Freeze</button>
      <//>
    <//>`;
}
