//! What the ops that change part of something mean, for the server and for mirrors alike.

use crate::v1;

/// Why a name in `EntityUpdate.clear` is refused.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum UpdateError {
    /// `Entity` has no such field.
    #[error("{0:?} is not a component of Entity")]
    Unknown(String),
    /// The update also sets it.
    #[error("{0:?} is both set and cleared")]
    AlsoSet(String),
}

macro_rules! components {
    ($($name:ident),+) => {
        impl v1::Entity {
            /// The names of the components: every field but `id`.
            pub const COMPONENTS: &[&str] = &[$(stringify!($name)),+];

            /// The names of the components that it has.
            pub fn components(&self) -> impl Iterator<Item = &'static str> + use<> {
                [$(self.$name.is_some().then_some(stringify!($name))),+].into_iter().flatten()
            }

            /// Applies an update to this entity. On an error it may be partly changed.
            pub fn apply(&mut self, update: &v1::EntityUpdate) -> Result<(), UpdateError> {
                // The exhaustive pattern stops a new component from being forgotten here.
                let Self { id: _, $($name),+ } = update.set.clone().unwrap_or_default();
                for name in &update.clear {
                    match name.as_str() {
                        $(stringify!($name) if $name.is_some() => return Err(UpdateError::AlsoSet(name.clone())),
                        stringify!($name) => self.$name = None,)+
                        _ => return Err(UpdateError::Unknown(name.clone())),
                    }
                }
                $(if $name.is_some() {
                    self.$name = $name;
                })+
                Ok(())
            }
        }
    };
}

components!(
    parent,
    transform,
    hidden,
    instance,
    lod_switch,
    cull,
    room,
    room_group,
    portal,
    occluder,
    light,
    camera,
    notifier,
    name,
    user_data,
    file,
    original_id,
    animation,
    animation_target,
    morph,
    variant
);

impl v1::WorldSettings {
    /// Replaces each section that `change` has. The records of imports are no section, and are left alone.
    pub fn apply(&mut self, change: &Self) {
        let Self { extraction, lod, field, environment, imports: _ } = change.clone();
        self.extraction = extraction.or(self.extraction.take());
        self.lod = lod.or(self.lod);
        self.field = field.or(self.field);
        self.environment = environment.or(self.environment.take());
    }
}
