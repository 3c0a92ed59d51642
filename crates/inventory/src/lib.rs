//! Extracts Pi's documented surface from the type declarations and the help text of an installed package.

mod surface;

pub use surface::{KINDS, list_surface_items, list_surface_names};
