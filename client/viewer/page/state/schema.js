// What the protocol's descriptors and their comments say of a field, for the forms.

import { hello } from "./bridge.js";

/** A mask sets these only whole, as it does a list and a message with a `oneof`. */
const ATOMS = new Set(["Vec2", "Vec3", "Offset", "Quat", "Color", "Bounds"]);
/** The kind of thing that a string field names, by the field's name. @type {Record<string, string>} */
const REFERENCES = {
  mesh: "mesh",
  materials: "material",
  fallbackMaterial: "material",
  texture: "texture",
  clip: "clip",
  clips: "clip",
  linkedRoom: "room",
};
/** These fields and enum values read badly as they are named. @type {Record<string, string>} */
const LABELS = {
  fovY: "Angle of view",
  referenceFovY: "Reference angle",
  zNear: "Near",
  zFar: "Far",
  lod: "Level of detail",
  lodSwitch: "Levels of detail",
  cull: "Culling",
  field: "Distance field",
  instance: "Mesh instance",
  texCoord: "UV set",
  factor: "Amount",
  once: "Play once",
  morph: "Morph targets",
  antialias: "Smooth edges",
  ior: "Refractive index",
  TONE_MAPPING_PBR_NEUTRAL: "PBR Neutral",
  TONE_MAPPING_ACES: "ACES",
  TONE_MAPPING_AGX: "AgX",
  SHADOWS_DISTANCE_FIELD: "Soft",
};

/** @type {(type: string) => FieldSchema[]} */
export const fieldsOf = (type) => hello.peek()?.schema.messages[type] ?? [];

/** @param {string} words */
const capitalized = (words) => words[0].toUpperCase() + words.slice(1);
/** @param {string} name */
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** "baseColorTexture" is "Base colour map". @param {FieldSchema} field */
export const labelOf = ({ name }) =>
  LABELS[name] ??
  capitalized(
    snakeCase(name)
      .replace(/_factor$/, "")
      .replace(/_texture$/, "_map")
      .replace("color", "colour")
      .replaceAll("_", " "),
  );

/** An enum's values. The first stands for unset, and is left out where it is refused or repeats another. @param {string} type */
export function choicesOf(type) {
  const values = hello.peek()?.schema.enums[type] ?? [];
  const prefix = values[0].name.replace("UNSPECIFIED", "");
  const [unset, ...rest] = values.map(({ name, comment }) => ({
    value: name,
    label: LABELS[name] ?? capitalized(name.slice(prefix.length).toLowerCase().replaceAll("_", " ")),
    comment,
  }));
  const twin = rest.find(({ label }) => `${label}.`.toLowerCase() === unset.comment.toLowerCase());
  if (twin || unset.comment === "Refused.") return { choices: rest, unset: twin?.value ?? "" };
  return { choices: [{ ...unset, label: "Default" }, ...rest], unset: unset.value };
}

/** @param {FieldSchema} field */
export const referenceOf = ({ name, kind }) => (kind === "string" ? REFERENCES[name] : undefined);

/** The protocol has radians where the page has degrees. @param {FieldSchema} field */
export const isAngle = ({ kind, name, comment }) =>
  kind === "float" && (/radians/i.test(comment) || /fovY$/i.test(name));

/** @param {FieldSchema} field */
export const isFraction = ({ kind, comment }) => kind === "float" && /from 0 to 1\b/i.test(comment);

/** What an unset field means, in the words of its comment. @param {FieldSchema} field */
export const defaultOf = ({ comment }) => comment.match(/Default: (.+?)(?:[,;]|\.(?!\d)| on |$)/)?.[1] ?? "";

/** The narrowest path that a mask can name, on the way to a value within a message. @type {(type: string, path: Path) => string} */
export function maskOf(type, [name, ...rest]) {
  if (type === "Struct") return String(name);
  const field = fieldsOf(type).find((field) => field.name === name);
  const isDivisible =
    field?.kind === "message" &&
    !field.repeated &&
    !ATOMS.has(field.type) &&
    !fieldsOf(field.type).some((f) => f.oneof);
  return snakeCase(String(name)) + (isDivisible && rest.length > 0 ? `.${maskOf(field.type, rest)}` : "");
}

/** A copy of a message in which the value at a path has been through `change`. @type {(message: any, path: Path, change: Change) => any} */
export function withChange(message, [key, ...rest], change) {
  const old = message && Object.hasOwn(message, key) ? message[key] : undefined;
  const value = rest.length > 0 ? withChange(old, rest, change) : change(old);
  return typeof key === "number" ? Object.assign([...(message ?? [])], { [key]: value }) : { ...message, [key]: value };
}
