//! Rooms, portals and occlusion through a real server: culling never changes the picture.

mod cases;
mod heaps;
mod levels;
mod picture;
mod property;
mod tools;
