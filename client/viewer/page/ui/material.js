import { addMaterial, paint } from "../state/adding.js";
import { bindMaterial, material } from "../state/bindings.js";

import { captureSelection, openMaterial, selectedIds } from "../state/selection.js";
import { labelOf } from "../state/world.js";
import { Form } from "./form.js";
import { IconButton, html } from "./html.js";
import { TextInput } from "./inputs.js";
import { Thumbnail } from "./thumbnail.js";
import { Section } from "./widgets.js";

/** A material's fields by subject. Each is in the first group that it fits. @type {[string, RegExp][]} */
const GROUPS = [
  ["Surface", /^(baseColor|metallicFactor|roughnessFactor|doubleSided|unlit|alpha.*)$/],
  ["Emission", /^emissive/],
  ["Maps", /^(baseColorTexture|metallicRoughnessTexture|normal|occlusion)/],
  ["Glass, coats and more", /^(?!userData)/],
  ["Data", /^userData/],
];

/** @param {string} name */
const groupOf = (name) =>
  name === "id" || name === "name" ? "" : GROUPS.find(([, pattern]) => pattern.test(name))?.[0];

/** @param {{id: string}} props */
export function MaterialEditor({ id }) {
  const [value, binding] = [material.value, bindMaterial(id)];
  const close = html`<${IconButton}
    icon="close"
    title="Back to the selection"
    onClick=${() => (openMaterial.value = null)}
  />`;
  if (value?.id !== id) return html`<div class="heading"><span>${id}</span>${close}</div>`;
  const asset = { kind: "material", id, name: value.name ?? "" };
  /** @type {(title: string, index: number) => unknown} */
  const section = (title, index) =>
    html`<${Section} title=${title} name="Material ${title}" startsOpen=${index === 0}>
      <${Form}
        type="Material"
        value=${value}
        path=${[]}
        binding=${binding}
        shows=${(/** @type {string} */ name) => groupOf(name) === title}
      />
    <//>`;
  return html`<div class="heading">
      <${Thumbnail} asset=${asset} />
      <${TextInput}
        id="material-name"
        aria-label="Name"
        value=${labelOf(asset)}
        commit=${(/** @type {string} */ name) => binding.set(["name"], () => name)}
      />
      <${IconButton} icon="copy" title="Duplicate the material" onClick=${() => addMaterial(value)} />${close}
    </div>
    <p class="note">A change shows on everything that has this material.</p>
    <div class="padded">
      <button id="paint" disabled=${selectedIds.value.length === 0} onClick=${() => paint(id, captureSelection())}>
        Put it on the selection
      </button>
    </div>
    ${GROUPS.map(([title], index) => section(title, index))}`;
}
