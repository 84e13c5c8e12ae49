// The page's side of src/message.rs.

type Vector = [number, number, number];
type Point = { x?: number; y?: number; z?: number };

/** A message of the gRPC protocol, in protobuf JSON. */
type Message = Record<string, unknown>;

interface Hello {
  title: string;
  uid: string;
  model_flags: string[];
  adapter: { name: string; driver: string; software: boolean } | null;
  options: RenderOptions;
  start: { eye: Vector; target: Vector; fov_y: number; near: number; fly: boolean };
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
  background?: { r?: number; g?: number; b?: number; a?: number };
  showEnvironment?: boolean;
  pixelError?: number;
  fieldCenter?: Point;
}

interface Camera {
  lookAt: { eye: Point; target: Point };
  projection: { fovY: number; zNear: number };
}

interface View {
  camera: Camera;
  width: number;
  height: number;
  outputs: Message[];
  options: RenderOptions;
}

interface Stats {
  extraction?: { objects: number; waiting: number; dropped: number };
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

interface FrameHeader {
  frame: number;
  revision: number;
  width: number;
  height: number;
  complete: boolean;
  images: { encoding: string; size: number }[];
  stats: Stats;
  /** When the page asked for the view that this shows. */
  stamp: number;
}

type Row =
  | {
      row: "entity";
      id: string;
      label: string;
      kind: string;
      depth: number;
      parent: boolean;
      hidden: boolean;
      closed: boolean;
    }
  | { row: "more"; id: string; depth: number; count: number; next: number };

interface Entity {
  id: string;
  transform?: { translation?: Point };
  hidden?: boolean;
  instance?: { mesh?: string };
  portal?: { linkedRoom?: string; closed?: boolean };
}

interface Description {
  entity: Entity;
  kind: string;
  label: string;
  ancestors: string[];
  origin: Vector;
  /** Columns. */
  parent_from_world: [Vector, Vector, Vector];
}

interface Explanation {
  verdict: string;
  detail: string;
  rooms: string[];
  portal_path: string[];
  level: number;
}

/** Each query's fields, and its answer. */
interface Queries {
  rows: [{ open: Record<string, number>; filter: string; reveal: string | null }, Row[]];
  entity: [{ id: string }, Description | null];
  latest: [{ id: string }, Entity];
  extent: [{ id: string }, [Vector, Vector] | null];
  pick: [{ view: View; x: number; y: number }, { id: string; position: Vector } | null];
  explain: [{ view: View; id: string }, Explanation];
  warnings: [object, { warnings: { subject: string; message: string }[]; warning_count: number }];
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
