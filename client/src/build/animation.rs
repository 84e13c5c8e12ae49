use oriel_proto::v1::{self, Interpolation};

use super::floats;

builder! {
    /// Keyframes that an entity can play.
    Clip(Clip)
}

impl Clip {
    /// A clip with no channels yet.
    pub fn new(id: impl Into<String>) -> Self {
        Self(v1::Clip { id: id.into(), ..Default::default() })
    }

    /// Adds a [`Channel`].
    pub fn channel(self, channel: impl Into<v1::Channel>) -> Self {
        self.with(|clip| clip.channels.push(channel.into()))
    }
}

builder! {
    /// The keys of one property.
    Channel(Channel)
}

impl Channel {
    /// Goes evenly through these `(seconds, value)` keys of a property, such as `"transform.translation"`. It changes
    /// the entity that plays it, unless it is given a target or a material.
    pub fn new<const N: usize>(property: impl Into<String>, keys: impl IntoIterator<Item = (f32, [f32; N])>) -> Self {
        let (times, values): (Vec<_>, Vec<_>) = keys.into_iter().map(|(time, value)| ([time], value)).unzip();
        let (times, values) = (floats(times.into_iter()), floats(values.into_iter()));
        Self(v1::Channel { property: property.into(), times, values, ..Default::default() })
    }

    /// Goes along a cubic spline through these keys of a property. Each key has its time in seconds, and then the slope
    /// before it, its value, and the slope after it.
    pub fn spline<const N: usize>(
        property: impl Into<String>,
        keys: impl IntoIterator<Item = (f32, [[f32; N]; 3])>,
    ) -> Self {
        let (times, values): (Vec<_>, Vec<_>) = keys.into_iter().map(|(time, value)| ([time], value)).unzip();
        let (times, values) = (floats(times.into_iter()), floats(values.into_iter().flatten()));
        let interpolation = Interpolation::CubicSpline.into();
        Self(v1::Channel { property: property.into(), interpolation, times, values, ..Default::default() })
    }

    /// Holds each key until the next.
    pub fn stepped(self) -> Self {
        self.with(|channel| channel.set_interpolation(Interpolation::Step))
    }

    /// Changes the entities of the rig that have this animation target.
    pub fn target(self, target: impl Into<String>) -> Self {
        self.with(|channel| channel.target = target.into())
    }

    /// Changes this material, where the rig draws with it.
    pub fn material(self, material: impl Into<String>) -> Self {
        self.with(|channel| channel.material = material.into())
    }
}

builder! {
    /// What makes an entity the root of a rig. By default it plays nothing.
    #[derive(Default)]
    Animation(Animation)
}

impl Animation {
    /// Loops this clip from time 0.
    pub fn playing(clip: impl Into<String>) -> Self {
        Self(v1::Animation { clip: clip.into(), ..Default::default() })
    }

    /// Begins at this time of the view.
    pub fn start(self, seconds: f64) -> Self {
        self.with(|animation| animation.start = seconds)
    }

    /// Plays this many times as fast, and below 0 backwards.
    pub fn speed(self, speed: f64) -> Self {
        self.with(|animation| animation.speed = Some(speed))
    }

    /// Holds the last moment, and does not loop.
    pub fn once(self) -> Self {
        self.with(|animation| animation.once = true)
    }
}
