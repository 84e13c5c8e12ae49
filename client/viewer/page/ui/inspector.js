// The selected entity's forms.

import { signal } from "@preact/signals";
import { fromEuler, fromMessage, inParent, inWorld, toEuler } from "../math/transform.js";
import { activity } from "../state/activity.js";
import { STARTERS } from "../state/adding.js";
import { changeId, placeOp, rename, reparent } from "../state/arranging.js";
import { bind, bindEntities } from "../state/bindings.js";
import { ask } from "../state/bridge.js";
import { variants } from "../state/playback.js";
import { fieldsOf, labelOf } from "../state/schema.js";
import { active, openMaterial, selection } from "../state/selection.js";
import { lookThrough } from "../state/steering.js";
import { assets, labelOf as assetLabel } from "../state/world.js";
import { COMMANDS, titleOf } from "./commands.js";
import { Form, Reference, Row, UserData } from "./form.js";
import { Icon, IconButton, count, html } from "./html.js";
import { Select, TextInput, VectorInput } from "./inputs.js";
import { MaterialEditor } from "./material.js";
import { Verdict } from "./verdict.js";
import { Menu, Section } from "./widgets.js";

/** The fields of an entity that have a place of their own in the inspector. */
const APART = new Set([
  "id",
  "parent",
  "transform",
  "hidden",
  "name",
  "userData",
  "file",
  "originalId",
  "variant",
  "animationTarget",
]);

export function Inspector() {
  if (openMaterial.value !== null)
    return html`<${MaterialEditor} key=${openMaterial.value} id=${openMaterial.value} />`;
  const entities = selection.value?.entities ?? [];
  if (!active.value)
    return html`<p class="empty">
      Select something in the picture or the list, to change it or to ask why it is not drawn.
    </p>`;
  // The verdict comes and goes with the camera, so it lies below, where it cannot push a field from under the pointer.
  // What was being typed was meant for the entity that has gone, so each gets new fields.
  const ids = entities.map(({ entity }) => entity.id);
  return html`<div id="entity">
      <${EntityEditor} key=${active.value.entity.id} description=${active.value} ids=${ids} />
    </div>
    <${Verdict} />`;
}

/** @param {{description: Description, ids: string[]}} props */
function EntityEditor({ description, ids }) {
  const { entity, kind, label } = description;
  const binding = bindEntities(ids);
  const components = fieldsOf("Entity").filter(({ name }) => !APART.has(name));
  /** @type {(icon: string, command: import("./commands.js").Command, id: string) => unknown} */
  const action = (icon, command, id) =>
    html`<${IconButton} id=${id} icon=${icon} title=${titleOf(command)} onClick=${command.run} />`;
  const thenShow = (/** @type {Promise<unknown>} */ edit) => edit.then(selection.refresh);
  return html`<div class="heading">
      <${Icon} name=${kind} />
      <${TextInput}
        id="name"
        aria-label="Name"
        value=${label}
        commit=${(/** @type {string} */ name) => thenShow(rename(entity.id, name))}
      />
      ${action("focus", COMMANDS.focus, "focus")}${action(entity.hidden ? "unseen" : "seen", COMMANDS.hide, "hide")}
      ${action("copy", COMMANDS.duplicate, "duplicate")}${action("delete", COMMANDS.remove, "delete")}
    </div>
    ${ids.length > 1 && html`<p id="several" class="note">${`${count(ids.length)} are selected. What you change here changes in each.`}</p>`}
    <${LastChange} id=${entity.id} />

    <${TransformSection} description=${description} ids=${ids} />
    ${components.map((field) => entity[field.name] !== undefined && html`<${Component} key=${field.name} ...${{ field, description, binding }} />`)}
    <${VariantSection} variant=${entity.variant} binding=${binding} />
    <${Section} title="Id and parent" startsOpen=${false}>
      <${Row} label="Id" hint="Programs know the entity by this. Children and portals follow a change.">
        <${TextInput}
          aria-label="Id"
          value=${entity.id}
          commit=${(/** @type {string} */ id) => changeId(entity.id, id)}
        />
      <//>
      <${Row} label="Parent" hint="The parent's id. The entity keeps its place in the world.">
        <${TextInput}
          aria-label="Parent"
          value=${entity.parent ?? ""}
          placeholder="none"
          commit=${(/** @type {string} */ parent) => thenShow(reparent(() => ask("entities", { ids }), parent))}
        />
      <//>
      <${Form}
        type="Entity"
        value=${entity}
        path=${[]}
        binding=${binding}
        shows=${(/** @type {string} */ name) => name === "animationTarget"}
      />
    <//>
    <${Section} title="User data" startsOpen=${false}
      ><${UserData} value=${entity.userData} path=${["userData"]} binding=${binding}
    /><//>
    <${ComponentAdder} absent=${components.filter(({ name }) => entity[name] === undefined)} binding=${binding} />`;
}

/** @param {{id: string}} props */
function LastChange({ id }) {
  const entry = activity.value.find(({ entities }) => entities.includes(id));
  const time = entry?.time.toLocaleTimeString([], { timeStyle: "short" });
  return html`<p id="last-change" class="note">
    ${entry ? `Changed by ${entry.author || "someone"} at ${time}` : id}
  </p>`;
}

/** @param {{variant?: string, binding: Binding}} props */
function VariantSection({ variant = "", binding }) {
  const names = [...new Set([...variants.value.names, ...(variant ? [variant] : [])])];
  const choices = [{ value: "", label: "As its parent" }, ...names.map((name) => ({ value: name, label: name }))];
  const commit = (/** @type {string} */ name) => binding.set(["variant"], () => name || undefined);
  return (
    names.length > 0 &&
    html`<${Section} title="Material variant">
      <${Row} label="Variant" hint="It also holds for the descendants that name none"
        ><${Select} aria-label="Variant" ...${{ value: variant, choices, commit }}
      /><//>
    <//>`
  );
}

/** Whether the transform is typed in the world's axes, and not the parent's. */
const typesInWorld = signal(false);
/** The angles that were last typed, which are shown for as long as they still describe the rotation. @type {Vector | undefined} */
let typedAngles;

/** @param {{description: Description, ids: string[]}} props */
function TransformSection({ description, ids }) {
  const isWorld = typesInWorld.value;
  const read = (/** @type {Description} */ each) => (isWorld ? inWorld(each) : fromMessage(each.entity.transform));
  const binding = bind(selection, async (path) => {
    const part = /** @type {keyof Placement} */ (path[0]);
    const entities = await ask("entities", { ids });
    return (change) =>
      entities.map((each) => {
        const placement = { ...read(each), [part]: change(read(each)[part]) };
        return placeOp(each.entity.id, {
          [part]: (isWorld ? inParent(placement, each.world_from_parent) : placement)[part],
        });
      });
  });
  /** @type {(part: string) => (axis: number, value: number) => unknown} */
  const setAxis = (part) => (axis, value) => binding.set([part], (old) => old.with(axis, value));
  /** @type {(axis: number, degrees: number) => unknown} */
  const setAngle = (axis, degrees) =>
    binding.set(["rotation"], (old) => fromEuler((typedAngles = toEuler(old, typedAngles).with(axis, degrees))));
  const { translation, rotation, scale } = read(description);
  /** @type {(name: string, value: boolean) => unknown} */
  const space = (name, value) =>
    html`<button
      aria-pressed=${isWorld === value}
      title="Type in the ${name.toLowerCase()}'s axes"
      onClick=${() => (typesInWorld.value = value)}
    >
      ${name}
    </button>`;
  return html`<${Section}
    title="Transform"
    tools=${html`<div class="joined small">${space("Parent", false)}${space("World", true)}</div>`}
  >
    <div class="transform">
      <${Row} label="Position"
        ><${VectorInput} id="position" label="Position" value=${translation} commit=${setAxis("translation")}
      /><//>
      <${Row} label="Rotation°" hint="In degrees: about Z, then X, then Y">
        <${VectorInput} id="rotation" label="Rotation" value=${toEuler(rotation, typedAngles)} commit=${setAngle} />
      <//>
      <${Row} label="Scale"><${VectorInput} id="scale" label="Scale" value=${scale} commit=${setAxis("scale")} /><//>
    </div>
  <//>`;
}

/** @param {{field: FieldSchema, description: Description, binding: Binding}} props */
function Component({ field, description, binding }) {
  const [label, path] = [labelOf(field), [field.name]];
  const remove = html`<${IconButton}
    icon="close"
    title="Remove ${label}"
    onClick=${() => binding.set(path, () => undefined)}
  />`;
  const shows = (/** @type {string} */ name) => name !== "materials" && appliesTo(description.entity, name);
  return html`<${Section} title=${label} hint=${field.comment} tools=${remove}>
    <${Form} type=${field.type} value=${description.entity[field.name]} ...${{ path, binding, shows }} />
    ${field.name === "instance" && html`<${MaterialSlots} ...${{ description, binding }} />`}
    ${field.name === "camera" && html`<button onClick=${() => lookThrough(description)}>Look from here</button>`}
  <//>`;
}

/** @type {(entity: Entity, field: string) => boolean} */
const appliesTo = ({ light }, field) => !field.endsWith("ConeAngle") || light?.kind === "LIGHT_KIND_SPOT";

/** One row for each primitive of the mesh, whose own material can be overridden. @param {{description: Description, binding: Binding}} props */
function MaterialSlots({ description: { entity, mesh_materials }, binding }) {
  return mesh_materials.map((own, slot) => {
    const label = mesh_materials.length > 1 ? `Material ${slot + 1}` : "Material";
    const [override, ownAsset] = [
      entity.instance.materials?.[slot],
      assets.value.find(({ kind, id }) => kind === "material" && id === own),
    ];
    /** @param {string} id */
    const commit = (id) =>
      binding.set(["instance", "materials"], (old = []) =>
        Array.from({ length: Math.max(old.length, slot + 1) }, (_, index) =>
          index === slot ? id : (old[index] ?? ""),
        ),
      );
    return html`<${Row} label=${label}>
      <${Reference}
        kind="material"
        label=${label}
        value=${override}
        none=${ownAsset ? `${assetLabel(ownAsset)} (the mesh's)` : "The mesh's"}
        commit=${commit}
      />
      <${IconButton}
        icon="material"
        title="Edit ${label}"
        disabled=${!override && !own}
        onClick=${() => (openMaterial.value = override || own)}
      />
    <//>`;
  });
}

/** @param {{absent: FieldSchema[], binding: Binding}} props */
function ComponentAdder({ absent, binding }) {
  const mesh = assets.value.find(({ kind }) => kind === "mesh")?.id;
  /** @type {Message} */
  const starters = { ...STARTERS, instance: { mesh } };
  const add = (/** @type {FieldSchema} */ { name }) => binding.set([name], (old) => old ?? starters[name] ?? {});
  const items = absent.map((field) => ({ label: labelOf(field), run: () => add(field) }));
  return html`<div class="padded"><${Menu} id="component-menu" label="Add a component" items=${items} /></div>`;
}
