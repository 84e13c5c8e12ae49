//! The rules of rooms and portals, checked against closed forms, ray casts and worlds built afresh. No GPU is needed.

mod faults;
mod lights;
mod membership;
mod occluders;
mod piles;
mod presence;
mod property;
mod stage;
mod trace;
