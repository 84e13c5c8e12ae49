// Forms for the protocol's messages, built from their descriptors.

import { useState } from "preact/hooks";
import { DEGREE } from "../math/vector.js";
import { STARTERS } from "../state/adding.js";
import { choicesOf, defaultOf, fieldsOf, isAngle, isFraction, labelOf, referenceOf } from "../state/schema.js";
import { assets, labelOf as assetLabel, rooms } from "../state/world.js";
import { Icon, IconButton, count, html } from "./html.js";
import { Checkbox, ColorInput, NumberInput, ScrubInput, Select, TextInput, VectorInput } from "./inputs.js";
import { Section } from "./widgets.js";

/** @typedef {{field: FieldSchema, label: string, value: any, path: Path, binding: Binding}} FieldProps */

const ITEMS_A_PAGE = 32;
const WHITE = { r: 1, g: 1, b: 1 };
/** The colours whose alpha means something. */
const WITH_ALPHA = new Set(["baseColor", "background"]);
/** The value that a field starts with when it is added or chosen, where an empty one would be refused. @type {Message} */
const FIRST_VALUES = {
  ...STARTERS.occluder,
  fovY: STARTERS.camera.fovY,
  orthographicHeight: 10,
  intrinsics: { fx: 600, fy: 600, cx: 640, cy: 360 },
  sphereRadius: 1,
  color: WHITE,
  holes: { points: STARTERS.occluder.polygon.outline.points.map(({ x = 0, y = 0 }) => ({ x: x / 4, y: y / 4 })) },
};

/** @param {FieldSchema} field */
const firstValue = ({ name, kind }) => FIRST_VALUES[name] ?? (kind === "message" ? {} : kind === "string" ? "" : 0);

/** @param {{label: string, hint?: string, children: unknown}} props */
export const Row = ({ label, hint, children }) =>
  html`<div class="row">
    <span title=${hint}>${label}</span>
    <div>${children}</div>
  </div>`;

/** @param {{type: string, value?: Message, path: Path, binding: Binding, shows?: (name: string) => boolean}} props */
export function Form({ type, value = {}, path, binding, shows = () => true }) {
  const fields = fieldsOf(type).filter(({ name }) => shows(name));
  return fields.map((field) => {
    const members = fields.filter(({ oneof }) => oneof !== null && oneof === field.oneof);
    if (field.oneof) return field === members[0] && html`<${Oneof} ...${{ members, value, path, binding }} />`;
    const props = { field, label: labelOf(field), value: value[field.name], path: [...path, field.name], binding };
    return html`<${Field} key=${field.name} ...${props} />`;
  });
}

/** @param {{members: FieldSchema[], value: Message, path: Path, binding: Binding}} props */
function Oneof({ members, value, path, binding }) {
  // A member that names an asset has no good first value, so the world changes only once the asset has been chosen too.
  const [awaited, setAwaited] = useState("");
  const chosen = members.find(({ name }) => (awaited ? name === awaited : value[name] !== undefined));
  const label = labelOf({ ...members[0], name: members[0].oneof ?? "" });
  const choices = [
    { value: "", label: "Default" },
    ...members.map((field) => ({ value: field.name, label: labelOf(field) })),
  ];
  const unset = Object.fromEntries(members.map(({ name }) => [name, undefined]));
  /** @type {(member: Message) => Promise<unknown>} */
  const setMember = (member) =>
    binding.set(path, (old) => ({ ...old, ...unset, ...member })).then(() => setAwaited(""));
  /** @param {string} name */
  function choose(name) {
    const field = members.find((field) => field.name === name);
    return field && referenceOf(field) ? setAwaited(name) : setMember(field ? { [name]: firstValue(field) } : {});
  }
  /** @param {FieldSchema} field */
  const member = (field) =>
    referenceOf(field)
      ? html`<${Row} label=${labelOf(field)} hint=${field.comment}>
          <${Reference}
            kind=${referenceOf(field)}
            label=${labelOf(field)}
            value=${value[field.name]}
            commit=${(/** @type {string} */ id) => setMember({ [field.name]: id || undefined })}
          />
        <//>`
      : html`<${Field}
          key=${field.name}
          field=${field}
          label=${labelOf(field)}
          value=${value[field.name]}
          path=${[...path, field.name]}
          binding=${binding}
        />`;
  return html`<${Row} label=${label}
      ><${Select} aria-label=${label} value=${chosen?.name ?? ""} choices=${choices} commit=${choose}
    /><//>
    ${chosen && member(chosen)}`;
}

/** @param {FieldProps} props */
export function Field(props) {
  const { field, label } = props;
  if (field.repeated && field.kind !== "enum") return html`<${List} ...${props} />`;
  if (field.type === "Color") return html`<${ColorField} ...${props} />`;
  if (field.type === "TextureInfo") return html`<${MapField} ...${props} />`;
  if (field.kind === "message" && !isVector(field)) return html`<${Nested} ...${props} />`;
  return html`<${Row} label=${label} hint=${field.comment}><${Control} ...${props} /><//>`;
}

/** @param {FieldSchema} field */
const isVector = ({ type }) => /^Vec[23]$/.test(type);

/** @param {FieldProps} props */
function Control(props) {
  const { field, label, value, path, binding } = props;
  /** @param {unknown} next */
  const commit = (next) => binding.set(path, () => next);
  const reference = referenceOf(field);
  if (isVector(field)) return html`<${VectorControl} ...${props} />`;
  if (reference) return html`<${Reference} kind=${reference} label=${label} value=${value} commit=${commit} />`;
  if (field.kind === "string") return html`<${TextInput} aria-label=${label} value=${value ?? ""} commit=${commit} />`;
  if (field.kind === "enum" && field.repeated) return html`<${EnumSet} ...${props} />`;
  if (field.kind === "enum") {
    const { choices, unset } = choicesOf(field.type);
    return html`<${Select} aria-label=${label} value=${value ?? unset} choices=${choices} commit=${commit} />`;
  }
  if (field.kind !== "bool") return html`<${NumberControl} ...${props} />`;
  if (!field.optional) return html`<${Checkbox} aria-label=${label} value=${value ?? false} commit=${commit} />`;
  const choices = [["", "Default"], ["true", "Yes"], ["false", "No"]].map(([value, label]) => ({ value, label })); // prettier-ignore
  return html`<${Select}
    aria-label=${label}
    value=${String(value ?? "")}
    choices=${choices}
    commit=${(/** @type {string} */ text) => commit(text ? text === "true" : undefined)}
  />`;
}

/** @param {FieldProps} props */
function NumberControl({ field, label, value, path, binding }) {
  const unit = isAngle(field) ? DEGREE : 1;
  const shown = value === undefined && field.optional ? undefined : Number(value ?? 0) / unit;
  const usual = Number.parseFloat(defaultOf(field));
  /** @param {number | undefined} typed */
  function commit(typed) {
    if (field.kind === "integer" && !Number.isInteger(typed ?? 0)) throw new Error(`${label} takes a whole number.`);
    return binding.set(path, () => typed && typed * unit);
  }
  const slider = html`<${ScrubInput}
    type="range"
    min="0"
    max="1"
    step="0.01"
    aria-label="${label} slider"
    value=${String(shown ?? (usual || 0))}
    start=${() => binding.scrub(path)}
    toChange=${(/** @type {string} */ text) => () => Number(text)}
  />`;
  return html`${isFraction(field) && slider}
    <${NumberInput}
      aria-label=${label}
      value=${shown}
      commit=${commit}
      canClear=${!field.oneof}
      placeholder=${Number.isNaN(usual) ? "default" : String(usual / unit)}
    />
    ${unit !== 1 && html`<span class="unit">°</span>`}`;
}

/** @param {FieldProps} props */
function VectorControl({ field, label, value, path, binding }) {
  const names = fieldsOf(field.type).map(({ name }) => name);
  const unset = Object.fromEntries(names.map((name) => [name, Number(defaultOf(field)) || 0]));
  return html`<${VectorInput}
    label=${label}
    value=${names.map((name) => (value ?? unset)[name] ?? 0)}
    commit=${(/** @type {number} */ axis, /** @type {number} */ typed) => binding.set(path, (old = unset) => ({ ...old, [names[axis]]: typed }))}
  />`;
}

/** @param {FieldProps} props */
function EnumSet({ field, value = [], path, binding }) {
  /** @type {(name: string, isOn: boolean) => unknown} */
  const commit = (name, isOn) =>
    binding.set(path, (old = []) => [
      ...old.filter((/** @type {string} */ other) => other !== name),
      ...(isOn ? [name] : []),
    ]);
  return html`<div class="checks">
    <label
      ><input
        type="checkbox"
        checked=${value.length === 0}
        disabled=${value.length === 0}
        onChange=${() => binding.set(path, () => [])}
      />Default</label
    >
    ${choicesOf(field.type).choices.map(
      ({ value: name, label, comment }) =>
        html`<label title=${comment}
          ><${Checkbox}
            value=${value.includes(name)}
            commit=${(/** @type {boolean} */ isOn) => commit(name, isOn)}
          />${label}</label
        >`,
    )}
  </div>`;
}

/** Chooses an asset or a room. @param {{kind: string, label: string, value?: string, none?: string, commit: (id: string) => unknown}} props */
export function Reference({ kind, label, value = "", none = kind === "room" ? "Automatic" : "None", commit }) {
  const known =
    kind === "room"
      ? rooms.value.map(({ id, label }) => ({ value: id, label }))
      : assets.value
          .filter((asset) => asset.kind === kind)
          .map((asset) => ({ value: asset.id, label: assetLabel(asset) }));
  const unknown = value && !known.some((choice) => choice.value === value) ? [{ value, label: value }] : [];
  return html`<${Select}
    aria-label=${label}
    value=${value}
    choices=${[{ value: "", label: none }, ...unknown, ...known]}
    commit=${commit}
  />`;
}

/** @param {FieldProps} props */
function ColorField({ field, label, value, path, binding }) {
  const unset = /white/.test(defaultOf(field)) ? WHITE : {};
  /** @type {(alpha: number) => Change} */
  const withAlpha =
    (a) =>
    (old = unset) => ({ ...old, a });
  return html`<${Row} label=${label} hint=${field.comment}
      ><${ColorInput} ...${{ label, value, unset, path, binding }}
    /><//>
    ${
      WITH_ALPHA.has(field.name) &&
      html`<${Row} label="Opacity">
        <${ScrubInput}
          type="range"
          min="0"
          max="1"
          step="0.01"
          aria-label="Opacity slider"
          value=${String(value?.a ?? 1)}
          start=${() => binding.scrub(path)}
          toChange=${(/** @type {string} */ text) => withAlpha(Number(text))}
        />
        <${NumberInput}
          aria-label="Opacity"
          value=${value?.a ?? 1}
          commit=${(/** @type {number} */ a) => binding.set(path, withAlpha(a))}
        />
      <//>`
    }`;
}

/** A material's map: a texture, and how it is laid on. @param {FieldProps} props */
function MapField({ field, label, value, path, binding }) {
  const commit = (/** @type {string} */ texture) =>
    binding.set(path, (old) => (texture ? { ...old, texture } : undefined));
  return html`<${Row} label=${label} hint=${field.comment}
      ><${Reference} kind="texture" label=${label} value=${value?.texture} commit=${commit}
    /><//>
    ${
      value &&
      html`<${Section} title="Placement" name=${path.join()} startsOpen=${false}>
        <${Form}
          type=${field.type}
          ...${{ value, path, binding }}
          shows=${(/** @type {string} */ name) => name !== "texture"}
        />
      <//>`
    }`;
}

/** @param {FieldProps} props */
function Nested({ field, label, value, path, binding }) {
  const tools =
    value &&
    !field.oneof &&
    html`<${IconButton} icon="close" title="Remove ${label}" onClick=${() => binding.set(path, () => undefined)} />`;
  return html`<${Section}
    title=${label}
    name=${path.join()}
    hint=${field.comment}
    startsOpen=${value !== undefined}
    tools=${tools}
  >
    ${field.type === "Struct" ? html`<${UserData} ...${{ value, path, binding }} />` : html`<${Form} type=${field.type} ...${{ value, path, binding }} />`}
  <//>`;
}

/** @param {FieldProps} props */
function List({ field, label, value = [], path, binding }) {
  const [limit, setLimit] = useState(ITEMS_A_PAGE);
  const single = { ...field, repeated: false };
  /** @type {(item: unknown, index: number) => unknown} */
  function item(value, index) {
    const props = { field: single, label: `${label} ${index + 1}`, value, path: [...path, index], binding };
    const remove = () => binding.set(path, (old = []) => old.toSpliced(index, 1));
    const isInline = field.kind !== "message" || isVector(field);
    return html`<div class="item">
      <div>${isInline ? html`<${Control} ...${props} />` : html`<${Form} type=${field.type} ...${props} />`}</div>
      <${IconButton} icon="close" title="Remove ${props.label}" onClick=${remove} />
    </div>`;
  }
  const add = () => binding.set(path, (old = []) => [...old, old.at(-1) ?? firstValue(single)]);
  return html`<${Section}
    title="${label} (${count(value.length)})"
    name=${path.join()}
    hint=${field.comment}
    startsOpen=${value.length <= 4}
    tools=${html`<${IconButton} icon="plus" title="Add to ${label}" onClick=${add} />`}
  >
    ${value.slice(0, limit).map(item)}
    ${value.length > limit && html`<button onClick=${() => setLimit(limit * 2)}>Show more</button>`}
  <//>`;
}

/** Text stays text. A value of another type is read as JSON, and so is a new one that can be. @type {(typed: string, old: unknown) => unknown} */
function parseUserValue(typed, old) {
  if (typeof old === "string" && old !== "") return typed;
  try {
    return JSON.parse(typed);
  } catch {
    if (old === "") return typed;
    throw new Error(`“${typed}” is not a number, true, false or JSON. Put text in double quotes.`);
  }
}

/** The application's own keys and values. @param {{value?: Message, path: Path, binding: Binding}} props */
export function UserData({ value = {}, path, binding }) {
  /** @param {[string, unknown]} entry */
  const row = ([key, own]) =>
    html`<${Row} key=${key} label=${key} hint=${key}>
      <${TextInput}
        aria-label=${key}
        value=${typeof own === "string" ? own : JSON.stringify(own)}
        commit=${(/** @type {string} */ typed) => binding.set([...path, key], (old) => parseUserValue(typed, old))}
      />
      <${IconButton} icon="close" title="Remove ${key}" onClick=${() => binding.set([...path, key], () => undefined)} />
    <//>`;
  const add = (/** @type {string} */ key) => key && binding.set([...path, key], (old) => old ?? "");
  return html`${Object.entries(value)
      .toSorted(([a], [b]) => a.localeCompare(b))
      .map(row)}
    <label class="adder"
      ><${Icon} name="plus" /><${TextInput} aria-label="New key" placeholder="New key" value="" commit=${add}
    /></label>`;
}
