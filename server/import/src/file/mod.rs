//! An opened glTF file: its JSON, and the bytes behind its buffers, views and images, each fetched once and on demand.

mod accessor;
mod array;
mod container;
mod meshopt;
pub mod schema;

use std::cell::OnceCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use bytes::Bytes;
use percent_encoding::percent_decode_str;

pub use self::accessor::Component;
pub use self::array::Array;
use self::schema::{Document, Int};
use crate::budget::Budget;
use crate::error::{Locate, Result, invalid, item, require};
use crate::warnings::Warnings;

/// Gives the bytes that were uploaded for a URI.
pub type ReadUri<'a> = &'a dyn Fn(&str) -> Result<Bytes>;

pub struct File<'a> {
    pub document: Document,
    pub budget: Budget<'a>,
    pub warnings: &'a Warnings,
    binary_chunk: Option<Bytes>,
    read_uri: ReadUri<'a>,
    buffers: LazyList<Bytes>,
    views: LazyList<Bytes>,
    images: LazyList<Bytes>,
    floats: LazyList<Array<f32>>,
}

impl<'a> File<'a> {
    pub fn open(bytes: &Bytes, read_uri: ReadUri<'a>, budget: Budget<'a>, warnings: &'a Warnings) -> Result<Self> {
        let (document, binary_chunk) = container::open(bytes, warnings)?;
        let buffers = LazyList::new("buffers", document.buffers.len());
        let views = LazyList::new("bufferViews", document.buffer_views.len());
        let images = LazyList::new("images", document.images.len());
        let floats = LazyList::new("accessors", document.accessors.len());
        Ok(Self { document, budget, warnings, binary_chunk, read_uri, buffers, views, images, floats })
    }

    /// The bytes of a buffer view, decompressed.
    pub fn view(&self, index: Int) -> Result<Bytes> {
        self.views.get(index, || {
            let view = &self.document.buffer_views[index.0];
            let Some(packed) = &view.extensions.meshopt else {
                return self.range(view.buffer, view.byte_offset, view.byte_length);
            };
            let encoded = self.range(packed.buffer, packed.byte_offset, packed.byte_length)?;
            meshopt::decode(packed, &encoded, &self.budget).at("meshopt compression")
        })
    }

    /// An image, still encoded.
    pub fn image(&self, index: Int) -> Result<Bytes> {
        self.images.get(index, || {
            let image = &self.document.images[index.0];
            match (image.buffer_view, &image.uri) {
                (Some(view), _) => self.view(view),
                (None, Some(uri)) => self.resolve(uri),
                (None, None) => Err(invalid!("it has neither a uri nor a bufferView")),
            }
        })
    }

    fn range(&self, buffer: Int, Int(offset): Int, Int(length): Int) -> Result<Bytes> {
        let bytes = self.buffer(buffer)?;
        let (end, size) = (offset.saturating_add(length), bytes.len());
        require!(end <= size, "byteLength {length} from {offset} runs past the {size} bytes of buffers[{}]", buffer.0);
        Ok(bytes.slice(offset..end))
    }

    fn buffer(&self, index: Int) -> Result<Bytes> {
        self.buffers.get(index, || {
            let buffer = &self.document.buffers[index.0];
            let bytes = match (&buffer.uri, &self.binary_chunk) {
                (Some(uri), _) => self.resolve(uri)?,
                (None, Some(chunk)) if index.0 == 0 => chunk.clone(),
                (None, _) => return Err(invalid!("it has no uri, and is not the binary chunk of a .glb")),
            };
            let (size, stated) = (bytes.len(), buffer.byte_length.0);
            let name = buffer.uri.as_deref().filter(|uri| data_of(uri).is_none()).unwrap_or("its data");
            require!(size >= stated, "{name} is truncated: it has {size} of the {stated} bytes that byteLength states");
            Ok(bytes)
        })
    }

    fn resolve(&self, uri: &str) -> Result<Bytes> {
        let Some(data) = data_of(uri) else {
            return (self.read_uri)(uri);
        };
        let (media_type, text) = data.split_once(',').ok_or_else(|| invalid!("its data URI has no comma"))?;
        let unescaped: Vec<u8> = percent_decode_str(text).collect();
        if !media_type.ends_with(";base64") {
            return Ok(unescaped.into());
        }
        let decoded = STANDARD_PAD_INDIFFERENT.decode(unescaped);
        decoded.map(Bytes::from).map_err(|error| invalid!("its data URI is not base64: {error}"))
    }
}

/// What follows the scheme of a data URI.
fn data_of(uri: &str) -> Option<&str> {
    uri.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data:")).map(|(_, data)| data)
}

/// The outcome of loading each item of one list. Failures are kept too, so that nothing is tried twice.
struct LazyList<T> {
    list: &'static str,
    items: Vec<OnceCell<Result<T>>>,
}

impl<T: Clone> LazyList<T> {
    fn new(list: &'static str, count: usize) -> Self {
        Self { list, items: vec![OnceCell::new(); count] }
    }

    /// `load` runs only for an index that exists.
    fn get(&self, index: Int, load: impl FnOnce() -> Result<T>) -> Result<T> {
        item(&self.items, self.list, index.0)?.get_or_init(|| load().at_item(self.list, index.0)).clone()
    }
}
