//! Builders for the protocol's messages, in glam's types.

/// Declares a builder: a protocol message under a name of ours, so that it can have methods.
macro_rules! builder {
    ($(#[$attribute:meta])* $name:ident($message:ident)) => {
        $(#[$attribute])*
        ///
        #[doc = concat!("It converts to and from [`v1::", stringify!($message), "`], and dereferences to it.")]
        #[derive(Clone, Debug, PartialEq)]
        #[must_use]
        pub struct $name(v1::$message);

        impl $name {
            /// Changes any field of the message.
            pub fn with(mut self, change: impl FnOnce(&mut v1::$message)) -> Self {
                change(&mut self.0);
                self
            }
        }

        impl From<v1::$message> for $name {
            fn from(message: v1::$message) -> Self {
                Self(message)
            }
        }

        impl From<$name> for v1::$message {
            fn from(builder: $name) -> Self {
                builder.0
            }
        }

        impl From<&$name> for v1::$message {
            fn from(builder: &$name) -> Self {
                Clone::clone(&builder.0)
            }
        }

        impl std::ops::Deref for $name {
            type Target = v1::$message;

            fn deref(&self) -> &v1::$message {
                &self.0
            }
        }

        impl std::ops::DerefMut for $name {
            fn deref_mut(&mut self) -> &mut v1::$message {
                &mut self.0
            }
        }
    };
}

mod animation;
mod asset;
mod camera;
mod component;
mod edit;
mod entity;
mod query;
mod view;

pub use animation::{Animation, Channel, Clip};
pub use asset::{Material, Mesh, Primitive};
pub use camera::Camera;
pub use component::{Light, Portal};
pub use edit::Edit;
pub use entity::Entity;
pub use query::Query;
pub use view::View;

use glam::Vec3;
use oriel_proto::v1;

fn point(point: impl Into<Vec3>) -> v1::Vec3 {
    point.into().into()
}

fn points(points: impl IntoIterator<Item = impl Into<Vec3>>) -> Vec<v1::Vec3> {
    points.into_iter().map(point).collect()
}

fn strings(strings: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    strings.into_iter().map(Into::into).collect()
}

fn buffer(words: impl Iterator<Item = [u8; 4]>) -> Option<v1::Buffer> {
    Some(v1::Buffer::inline(words.collect::<Vec<_>>().into_flattened()))
}

fn floats<const N: usize>(elements: impl Iterator<Item = [f32; N]>) -> Option<v1::Buffer> {
    buffer(elements.flatten().map(f32::to_le_bytes))
}
