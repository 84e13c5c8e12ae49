//! What the command gives the viewer to show.

use oriel_client::{Result, World, v1};

use crate::message::Start;
use crate::save::SaveFile;

/// What a page shows when it opens.
pub struct Subject {
    /// The world. A page follows its name, should another world take it.
    pub world: World,
    /// What to call it.
    pub title: String,
    /// Who makes the edits, unless the page is given another name.
    pub author: String,
    /// Where a world that was made for a file is saved.
    pub save_file: Option<SaveFile>,
    /// The render options to begin with.
    pub options: v1::RenderOptions,
    /// The flags of `oriel render` that import and light the file in the same way.
    pub model_flags: Vec<String>,
    /// The camera to begin with.
    pub start: Start,
}

impl Subject {
    /// The world that has the name now.
    pub(crate) async fn current_world(&self) -> Result<World> {
        self.world.client().world(self.world.id()).await
    }
}
