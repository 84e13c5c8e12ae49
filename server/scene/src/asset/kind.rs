//! What the ops of every kind of asset have in common.

use oriel_proto::v1::{self, buffer::Source, op::Kind};
use oriel_proto::{BlobId, Fields, Reference};

/// The kinds are in an order in which assets can be put so that none waits.
/// The record of an import is stored like an asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AssetKind {
    Texture,
    Material,
    Mesh,
    Clip,
    Import,
}

impl AssetKind {
    pub const ALL: [Self; 5] = [Self::Texture, Self::Material, Self::Mesh, Self::Clip, Self::Import];
    /// The kinds that bear on a picture, each before the kind that it refers to.
    pub const DRAWN: [Self; 4] = [Self::Clip, Self::Mesh, Self::Material, Self::Texture];

    /// The asset that an op puts.
    pub fn put_by(op: &v1::Op) -> Option<(Self, &str)> {
        match &op.kind {
            Some(Kind::SetSettings(settings)) => settings
                .imports
                .first()
                .filter(|record| record.base.is_some())
                .map(|record| (Self::Import, &*record.root)),
            _ => Self::named_by(op.subject()?),
        }
    }

    /// The asset that an op removes.
    pub fn removed_by(op: &v1::Op) -> Option<(Self, &str)> {
        match op.kind.as_ref()? {
            Kind::RemoveTexture(id) => Some((Self::Texture, id)),
            Kind::RemoveMaterial(id) => Some((Self::Material, id)),
            Kind::RemoveMesh(id) => Some((Self::Mesh, id)),
            Kind::RemoveClip(id) => Some((Self::Clip, id)),
            Kind::SetSettings(settings) => settings
                .imports
                .first()
                .filter(|record| record.base.is_none())
                .map(|record| (Self::Import, &*record.root)),
            _ => None,
        }
    }

    pub fn named_by(reference: Reference<'_>) -> Option<(Self, &str)> {
        match reference {
            Reference::Texture(id) => Some((Self::Texture, id)),
            Reference::Material(id) => Some((Self::Material, id)),
            Reference::Mesh(id) => Some((Self::Mesh, id)),
            Reference::Clip(id) => Some((Self::Clip, id)),
            _ => None,
        }
    }

    pub fn noun(self) -> &'static str {
        ["texture", "material", "mesh", "clip", "import"][self as usize]
    }

    /// The field of its message that holds its bulk data.
    pub fn bulk_field(self) -> Option<&'static str> {
        [Some("image"), None, Some("levels"), Some("channels"), Some("base")][self as usize]
    }

    pub fn removal(self, id: &str) -> v1::Op {
        match self {
            Self::Texture => Kind::RemoveTexture(id.into()).into(),
            Self::Material => Kind::RemoveMaterial(id.into()).into(),
            Self::Mesh => Kind::RemoveMesh(id.into()).into(),
            Self::Clip => Kind::RemoveClip(id.into()).into(),
            Self::Import => Self::record_op(v1::ImportRecord { root: id.into(), ..Default::default() }),
        }
    }

    pub fn record_op(record: v1::ImportRecord) -> v1::Op {
        Kind::SetSettings(v1::WorldSettings { imports: vec![record], ..Default::default() }).into()
    }

    /// The fields of the asset that an op puts.
    pub fn fields(op: &v1::Op) -> Fields {
        match &op.kind {
            Some(Kind::PutTexture(texture)) => Fields::of(texture),
            Some(Kind::PutMaterial(material)) => Fields::of(material),
            Some(Kind::PutMesh(mesh)) => Fields::of(mesh),
            Some(Kind::PutClip(clip)) => Fields::of(clip),
            Some(Kind::SetSettings(settings)) => Fields::of(&settings.imports[0]),
            _ => unreachable!("the op puts an asset"),
        }
    }

    /// The op that puts an asset with these fields.
    pub fn op(self, fields: &Fields) -> v1::Op {
        match self {
            Self::Texture => Kind::PutTexture(fields.to_message()).into(),
            Self::Material => Kind::PutMaterial(fields.to_message()).into(),
            Self::Mesh => Kind::PutMesh(fields.to_message()).into(),
            Self::Clip => Kind::PutClip(fields.to_message()).into(),
            Self::Import => Self::record_op(fields.to_message()),
        }
    }
}

/// An op with every buffer as the name of its bytes, so that equal content compares equal however it is held.
pub(crate) fn hashed(op: &v1::Op) -> v1::Op {
    let mut op = op.clone();
    for buffer in op.buffers_mut() {
        if let Some(Source::Data(data)) = &buffer.source {
            *buffer = v1::Buffer::blob(BlobId::of(data));
        }
    }
    op
}
