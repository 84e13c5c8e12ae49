//! What the page and the bridge say to each other. `page/types.d.ts` is the page's side of it.
//!
//! Messages of the gRPC protocol travel inside these as protobuf JSON.

use axum::body::Bytes;
use axum::extract::ws::Message;
use oriel_client::{Frame, json, v1};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::activity::ChangeDigest;
use crate::tree::RowRange;

/// Any failure, on its way to being shown as text.
pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Messages on their way to the page.
pub(crate) type Outbox = mpsc::Sender<Message>;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum FromPage {
    /// Show this. Frames of it carry the stamp back, so that the page can time them.
    View {
        view: Value,
        stamp: f64,
    },
    /// A frame is on screen.
    Painted,
    /// It is answered with the revision and the undo.
    Edit {
        call: u64,
        ops: Vec<Value>,
        author: String,
    },
    Query(QueryCall),
}

#[derive(Deserialize)]
pub(crate) struct QueryCall {
    pub(crate) call: u64,
    /// The revision of the page's last edit. The answer waits for the mirror to have it, and so is never stale.
    pub(crate) after: u64,
    pub(crate) query: Question,
}

/// What the page can ask. `Answers` in `page/types.d.ts` has the answers.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub(crate) enum Question {
    /// Some rows of the entity tree.
    Rows(RowRange),
    /// The entities of these ids, as far as they exist.
    Entities {
        ids: Vec<String>,
    },
    /// The box around these entities and their descendants.
    Extent {
        ids: Vec<String>,
    },
    /// The box around a mesh.
    MeshExtent {
        id: String,
    },
    /// The entities that draw nothing, and so need a marker in the picture.
    Markers,
    /// For each wish, an id that starts with it and that no entity or asset has.
    FreeIds {
        wishes: Vec<String>,
    },
    Assets,
    Material {
        id: String,
    },
    Settings,
    /// The asset is an `AssetRef`.
    Thumbnail {
        asset: Value,
        size: u32,
    },
    Pick {
        view: Value,
        x: f32,
        y: f32,
    },
    /// Each ray is an origin and a direction.
    Raycast {
        rays: Vec<[[f64; 3]; 2]>,
        time: f64,
    },
    /// The entities that show between these corners of a picture, and nowhere else in it.
    Enclosed {
        view: Value,
        min: [u32; 2],
        max: [u32; 2],
    },
    Explain {
        view: Value,
        id: String,
    },
    /// The world's bounds and warnings.
    Summary,
    /// The id and the label of each room.
    Rooms,
    Rigs,
    /// The length of each clip.
    Durations,
    Variants,
    Versions,
    SaveVersion {
        name: String,
        author: String,
    },
    DeleteVersion {
        name: String,
    },
    /// Writes the world to its save file.
    Save,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ToPage<'a> {
    Hello {
        title: &'a str,
        uid: &'a str,
        author: &'a str,
        model_flags: &'a [String],
        server: Value,
        schema: &'a Value,
        options: Value,
        start: &'a Start,
    },
    /// The mirror has moved on to this revision.
    Changed {
        revision: u64,
        entities: usize,
        /// The revision that is saved, if the world was made for a file.
        saved: Option<u64>,
        #[serde(flatten)]
        digest: &'a ChangeDigest,
    },
    Answer {
        call: u64,
        result: Value,
    },
    Refusal {
        call: u64,
        message: String,
        /// The name of its gRPC code, or nothing if the server had no part in it.
        code: String,
    },
    /// The bridge is there. So is the server, unless this says why not.
    Pulse {
        outage: Option<String>,
    },
    /// A view could not be drawn, or the session is over.
    Problem {
        message: String,
    },
}

impl ToPage<'_> {
    pub(crate) fn answer(call: u64, result: Result<Value, Failure>) -> Message {
        match result {
            Ok(result) => Self::Answer { call, result }.into(),
            Err(failure) => {
                let code = failure.downcast_ref::<oriel_client::Error>().map(|error| format!("{:?}", error.code()));
                Self::Refusal { call, message: failure.to_string(), code: code.unwrap_or_default() }.into()
            }
        }
    }
}

impl From<ToPage<'_>> for Message {
    fn from(message: ToPage) -> Self {
        Self::text(serde_json::json!(message).to_string())
    }
}

/// The camera that a page begins with.
#[derive(Serialize)]
pub struct Start {
    /// The camera's position.
    pub eye: [f64; 3],
    /// The point that the camera looks at, and orbits.
    pub target: [f64; 3],
    /// The vertical angle of view, in radians.
    pub fov_y: f32,
    /// The distance of its near plane.
    pub near: f32,
    /// Whether a drag turns it on the spot, as suits a level.
    pub fly: bool,
}

/// A frame as one binary message: the length of a JSON header in four little-endian bytes, the header, the picture.
pub(crate) fn frame(frame: &Frame, stamp: f64) -> Message {
    let mut header = json::to_report(frame.header());
    header["stamp"] = stamp.into();
    let header = header.to_string();
    let picture = frame.image(v1::OutputKind::Color).map_or(&[][..], |(_, bytes)| bytes);
    Message::Binary(Bytes::from([&(header.len() as u32).to_le_bytes(), header.as_bytes(), picture].concat()))
}
