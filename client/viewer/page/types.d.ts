// The page's side of src/message.rs, and the shapes that its modules share.

type Vector = number[];
type Box = [Vector, Vector];
type Point = { x?: number; y?: number; z?: number };
type Color = { r?: number; g?: number; b?: number; a?: number };
/** A point of the picture, in CSS pixels from its top-left corner. */
type Pixel = { x: number; y: number };
type Size = { width: number; height: number };

/** A message of the gRPC protocol, in protobuf JSON. */
type Message = Record<string, any>;
type Op = Message;

interface Applied {
  undo: Op[];
  warnings: Warning[];
}

interface Warning {
  subject: string;
  message: string;
}

interface Hello {
  title: string;
  uid: string;
  author: string;
  model_flags: string[];
  server: { adapter?: { name: string }; limits: Record<string, number> };
  schema: Schema;
  options: RenderOptions;
  start: { eye: Vector; target: Vector; fov_y: number; near: number; fly: boolean };
}

interface Schema {
  messages: Record<string, FieldSchema[]>;
  enums: Record<string, { name: string; comment: string }[]>;
}

interface FieldSchema {
  name: string;
  kind: "message" | "enum" | "bool" | "string" | "float" | "integer";
  /** The name of its message or enum. */
  type: string;
  repeated: boolean;
  optional: boolean;
  oneof: string | null;
  comment: string;
}

interface ChangeDigest {
  revision: number;
  entities: number;
  saved: number | null;
  edits: { revision: number; author: string; ops: OpSummary[]; op_count: number }[];
}

interface OpSummary {
  verb: string;
  kind: string;
  id: string;
  label: string;
  fields: string[];
}

interface RenderOptions {
  ambientOcclusion?: boolean;
  antialias?: boolean;
  shadows?: string;
  culling?: string;
  debugView?: string;
  selection?: string[];
  cullingCamera?: Camera;
  ambientOcclusionRadius?: number;
  exposure?: number;
  toneMapping?: string;
  background?: Color;
  showEnvironment?: boolean;
  pixelError?: number;
  fieldCenter?: Point;
  sun?: Point;
  ground?: boolean;
}

interface Camera {
  lookAt: { eye: Point; eyeOffset?: Point; target: Point; targetOffset?: Point };
  projection: { fovY: number; zNear: number };
}

interface View extends Size {
  camera: Camera;
  time: number;
  outputs: Message[];
  options: RenderOptions;
}

interface Stats {
  cull?: Record<"instances" | CullCount | "rooms_visited" | "portals_tested", number> & {
    camera_room: string;
    fallback: string;
  };
  lod?: { per_level: number[]; clusters: number; triangles: number };
  field?: { composites: number; cells_computed: number; cells_reused: number };
  timings?: Record<"queue_ms" | "extract_ms" | "cull_ms" | "field_ms" | "draw_ms" | "encode_ms", number>;
  draw?: { draw_calls: number; triangles: number };
}

type CullCount = "visible" | "occluded" | "outside" | "unreached" | "not_ready" | "hidden";

interface FrameHeader extends Size {
  revision: number;
  time: number;
  complete: boolean;
  images: { encoding: string; size: number }[];
  stats: Stats;
  /** When the page asked for the view that this shows. */
  stamp: number;
}

interface Row {
  id: string;
  label: string;
  kind: string;
  depth: number;
  open: boolean | null;
  hit: boolean;
  hidden: boolean;
  closed: boolean;
}

interface Transform {
  translation?: Point;
  translationOffset?: Point;
  rotation?: Point & { w?: number };
  scale?: Point;
}

interface Entity extends Message {
  id: string;
  name?: string;
  parent?: string;
  transform?: Transform;
}

interface Description {
  entity: Entity;
  kind: string;
  label: string;
  /** From the parent up. */
  ancestors: string[];
  /** The nearest ancestor that is a room. */
  room: string | null;
  /** Four columns of four. */
  world_from_parent: number[];
  /** The material of each primitive of its mesh. */
  mesh_materials: string[];
}

interface Asset {
  kind: string;
  id: string;
  name: string;
  /** The label of an entity that has this mesh. */
  user?: string | null;
}

interface Hit {
  id: string;
  distance: number;
  position: Vector;
  normal: Vector;
}

interface Marker {
  id: string;
  label: string;
  kind: string;
  position: Vector;
}

interface Explanation {
  verdict: string;
  detail: string;
  rooms: string[];
  level: number;
  /** The portals from the camera to the entity. */
  way: { id: string; label: string; outline: Vector[] }[];
  /** The one of those that the view does not get through. */
  stop: string | null;
}

interface Rig {
  id: string;
  label: string;
  animation: { clip?: string; clips?: string[]; start?: number; speed?: number };
}

interface Version {
  name: string;
  revision: number;
  entities: number;
  save_time: string;
  author: string;
}

/** Each question's fields, and its answer. */
interface Answers {
  rows: [
    { open: string[]; filter: string; start: number; count: number; locate?: string },
    { total: number; located: number | null; rows: Row[] },
  ];
  entities: [{ ids: string[] }, Description[]];
  extent: [{ ids: string[] }, Box | null];
  mesh_extent: [{ id: string }, Box | null];
  markers: [object, Marker[]];
  free_ids: [{ wishes: string[] }, string[]];
  assets: [object, Asset[]];
  material: [{ id: string }, Message | null];
  settings: [object, Message];
  thumbnail: [{ asset: Message; size: number }, string];
  pick: [{ view: View; x: number; y: number }, Hit | null];
  raycast: [{ rays: Vector[][]; time: number }, (Hit | null)[]];
  enclosed: [{ view: View; min: number[]; max: number[] }, string[]];
  explain: [{ view: View; id: string }, Explanation];
  summary: [object, { world: { bounds?: { min: Point; max: Point } }; warnings: Warning[]; warning_count: number }];
  rooms: [object, { id: string; label: string }[]];
  rigs: [object, Rig[]];
  durations: [object, Record<string, number>];
  variants: [object, { names: string[]; roots: { id: string; variant: string }[] }];
  versions: [object, Version[]];
  save_version: [{ name: string; author: string }, Version];
  delete_version: [{ name: string }, null];
  save: [object, { path: string; warnings: string[] }];
}

/** A camera that circles the point `distance` ahead of it. */
interface Pose {
  eye: Vector;
  yaw: number;
  pitch: number;
  distance: number;
  fovY: number;
  near: number;
}

/** A transform as arrays, with nothing unset. */
interface Placement {
  translation: Vector;
  rotation: number[];
  scale: Vector;
}

/** What a handle does to an entity: it gives the parts of the transform that change. */
type Motion = (description: Description) => Partial<Placement>;

/** A run of edits that one undo takes back. */
interface Gesture<Value> {
  update(value: Value): void;
  end(): Promise<unknown>;
  cancel(): void;
}

/** The way to a value within a message: field names, and indices into lists. */
type Path = (string | number)[];

/** Gives a new value from the one that the world has when the edit's turn comes. Undefined resets it. */
type Change = (old: any) => unknown;

interface Binding {
  set(path: Path, change: Change): Promise<unknown>;
  scrub(path: Path): Gesture<Change>;
}
