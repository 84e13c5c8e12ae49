use crate::Error;

/// The server's limits that bear on edits and views, under the names that refusals use.
#[derive(Clone, Debug)]
pub struct Limits {
    pub ops_per_edit: u64,
    pub entities: u64,
    pub hierarchy_depth: u64,
    /// The most bytes that one image may take once it is decoded.
    pub image_bytes: u64,
    /// The most bytes of geometry and pixels that one edit may expand to.
    pub import_bytes: u64,
    pub frame_side: u64,
    pub frame_pixels: u64,
    /// What an edit expands to must fit between `memory_in_use` and this.
    pub memory_bytes: u64,
    pub memory_in_use: u64,
}

impl Limits {
    /// The longest id, in bytes. With the next limit it keeps every op well inside one message.
    pub const ID_BYTES: u64 = 4096;
    /// The greatest encoded size of one entity or asset, without its bulk data.
    pub const OP_BYTES: u64 = 2 << 20;
    /// The encoded size past which an edit's undo becomes a blob.
    pub const UNDO_BYTES: u64 = 3 << 20;
    /// Coordinates and scale factors up to this can be multiplied, then squared, within an `f32`.
    pub const COORDINATE: f32 = 1e9;

    /// No limits at all, for replaying what was accepted once, whatever the limits are now.
    pub const NONE: Self = Self {
        ops_per_edit: u64::MAX,
        entities: u64::MAX,
        hierarchy_depth: u64::MAX,
        image_bytes: u64::MAX,
        import_bytes: u64::MAX,
        frame_side: u64::MAX,
        frame_pixels: u64::MAX,
        memory_bytes: u64::MAX,
        memory_in_use: 0,
    };

    /// Refuses `wanted` when it is past `allowed`.
    pub fn check(name: &'static str, allowed: u64, wanted: u64) -> Result<(), Error> {
        if wanted > allowed { Err(Error::limit(name, allowed, wanted)) } else { Ok(()) }
    }

    /// Whether an edit may expand to this many bytes.
    pub fn check_expansion(&self, bytes: u64) -> Result<(), Error> {
        Self::check("import_bytes", self.import_bytes, bytes)?;
        Self::check("memory_bytes", self.memory_bytes, self.memory_in_use.saturating_add(bytes))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            ops_per_edit: 1_000_000,
            entities: 8_000_000,
            hierarchy_depth: 1024,
            image_bytes: 1 << 30,
            import_bytes: 4 << 30,
            frame_side: 8192,
            frame_pixels: 8192 * 8192,
            memory_bytes: u64::MAX,
            memory_in_use: 0,
        }
    }
}
