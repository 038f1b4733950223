//! What `relay learn`, `relay inspect` and `relay doctor APP` do in a window.

pub mod doctor;
pub mod inspect;
pub mod learn;
