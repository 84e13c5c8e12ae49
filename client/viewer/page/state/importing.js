// Files that are dropped on the page or chosen in it.

import { spotAt } from "./adding.js";
import { editAndSelect, only, placeOp } from "./arranging.js";
import { ask, hello, digest } from "./bridge.js";
import { edit } from "./history.js";
import { busyWith, choose, complain, tell } from "./notices.js";
import { focus } from "./steering.js";

const MODEL = /\.(glb|gltf)$/i;
const IMAGE = /\.(png|jpe?g|webp|hdr|ktx2)$/i;
const GLB_JSON_OFFSET = 20;

/** Imports the models among the files, or else the images as textures. A model stands at `at` if that is given. @type {(files: File[], at?: Pixel) => Promise<void>} */
export async function importFiles(files, at) {
  const [models, images] = [MODEL, IMAGE].map((pattern) => files.filter(({ name }) => pattern.test(name)));
  if (files.length > 0 && models.length + images.length === 0)
    return complain(`“${files[0].name}” is neither glTF nor an image. Convert a model to .glb first.`);
  for (const file of models.length > 0 ? models : images)
    await busyWith(`Importing ${file.name}…`, () =>
      models.length > 0 ? importModel(file, files, at) : importImage(file),
    ).catch(complain);
}

/** Gives the name of the file's blob. @param {File} file */
async function upload(file) {
  const limit = hello.value?.server.limits.blob_bytes ?? Infinity;
  if (file.size > limit) throw new Error(`“${file.name}” has ${file.size} bytes, and the server's limit is ${limit}.`);
  const response = await fetch("blob", { method: "POST", body: file });
  if (!response.ok) throw new Error(`Cannot upload “${file.name}”: ${await response.text()}`);
  return response.text();
}

/** The URIs of the other files that a model needs. The server says what is wrong with one that does not parse. @param {File} model */
async function externalUris(model) {
  try {
    const isBinary = (await model.slice(0, 4).text()) === "glTF";
    const length = new DataView(await model.slice(12, 16).arrayBuffer()).getUint32(0, true);
    const json = isBinary ? model.slice(GLB_JSON_OFFSET, GLB_JSON_OFFSET + length) : model;
    const { buffers = [], images = [] } = JSON.parse(await json.text());
    return [...buffers, ...images].map(({ uri }) => String(uri ?? "")).filter((uri) => uri && !/^data:/i.test(uri));
  } catch {
    return [];
  }
}

/** Dropped files have no folders, so a URI finds its file by the last part alone. @type {(uri: string, files: File[]) => File | undefined} */
function fileOf(uri, files) {
  const written = uri.split(/[\\/]/).at(-1) ?? "";
  const decoded = new URLSearchParams(`name=${written.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  return files.find(({ name }) => name === decoded || name === written);
}

/** @type {(model: File, files: File[], at?: Pixel) => Promise<void>} */
async function importModel(model, dropped, at) {
  const uris = [...new Set(await externalUris(model))];
  const needed = uris.map((uri) => fileOf(uri, dropped));
  const missing = uris.filter((_, index) => !needed[index]);
  if (missing.length > 0) throw new Error(`“${model.name}” needs ${missing.join(", ")}. Drop them together with it.`);
  if (new Set(needed).size < needed.length)
    throw new Error(`“${model.name}” names two files alike in different folders. Import it with oriel import.`);

  const stem = model.name.replace(MODEL, "");
  const isKnown = (await only(stem)()).length > 0;
  const question = "Updating merges what the file changed, and keeps what people did here.";
  const choice = isKnown
    ? await choose(`“${stem}” is already in the world`, question, ["Update it", "Add another"])
    : "Add";
  if (!choice) return;
  const [isUpdate, wasEmpty] = [choice === "Update it", digest.value?.entities === 0];
  const spot = at && !isUpdate && !wasEmpty ? await spotAt(at) : null;
  const [blob, ...blobs] = await Promise.all([model, ...needed.filter((file) => file !== undefined)].map(upload));
  const files = Object.fromEntries(uris.map((uri, index) => [uri, blobs[index]]));
  const isImported = await editAndSelect(
    async () => {
      const [root] = isUpdate ? [stem] : await ask("free_ids", { wishes: [stem] });
      const placing = spot ? [placeOp(root, { translation: spot.position })] : [];
      return { ops: [{ importGltf: { root, blob, files } }, ...placing], ids: [root] };
    },
    ({ warnings }) => warnings.slice(0, 3).forEach(({ message }) => complain(message)),
  );
  if (isImported && !spot && !isUpdate) await focus();
}

/** @param {File} image */
async function importImage(image) {
  const blob = await upload(image);
  await edit(
    async () => {
      const [id] = await ask("free_ids", { wishes: [image.name.replace(IMAGE, "")] });
      return [{ putTexture: { id, image: { blob } }, expect: [{ texture: { id }, absent: true }] }];
    },
    () => tell(`“${image.name}” is now among the textures.`),
  );
}
