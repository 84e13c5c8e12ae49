use std::borrow::Cow;
use std::ops::Deref;

use bytemuck::Pod;

use crate::{Error, Result};

/// One image of a frame. It dereferences to its pixels, in rows from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Plane<'a, T: Clone> {
    width: u32,
    height: u32,
    pixels: Cow<'a, [T]>,
}

impl<'a, T: Pod> Plane<'a, T> {
    /// Borrows the bytes where they are aligned for `T`, and copies them otherwise.
    pub(super) fn new(width: u32, height: u32, bytes: Cow<'a, [u8]>) -> Result<Self> {
        if bytes.len() as u64 != u64::from(width) * u64::from(height) * size_of::<T>() as u64 {
            return Err(Error::protocol(format_args!("{} bytes are no image of {width}x{height}", bytes.len())));
        }
        let pixels = match bytes {
            Cow::Borrowed(bytes) => bytemuck::try_cast_slice(bytes)
                .map_or_else(|_| Cow::Owned(bytemuck::pod_collect_to_vec(bytes)), Cow::Borrowed),
            Cow::Owned(bytes) => Cow::Owned(
                bytemuck::try_cast_vec(bytes).unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes)),
            ),
        };
        Ok(Self { width, height, pixels })
    }

    /// The image's width, in pixels.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The image's height, in pixels.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The pixel at `x` from the left and `y` from the top.
    ///
    /// # Panics
    ///
    /// If that is outside the image.
    pub fn at(&self, x: u32, y: u32) -> T {
        assert!(x < self.width && y < self.height, "({x}, {y}) is outside {}x{}", self.width, self.height);
        self.pixels[y as usize * self.width as usize + x as usize]
    }

    /// The pixels, no longer tied to the frame.
    pub fn into_vec(self) -> Vec<T> {
        self.pixels.into_owned()
    }
}

impl<T: Clone> Deref for Plane<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.pixels
    }
}
