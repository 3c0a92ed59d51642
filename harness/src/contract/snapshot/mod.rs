//! Builds the snapshot of a run.

mod normalize;
pub(crate) mod projection;
pub(super) mod render;
mod schema;
pub(crate) mod values;
