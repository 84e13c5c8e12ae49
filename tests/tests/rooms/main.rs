//! Rooms, portals and occlusion through a real server: culling never changes the picture.

mod cases;
mod levels;
mod picture;
mod property;
mod tools;
mod triangles;
