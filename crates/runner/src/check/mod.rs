//! The checks of a contract that need no run of it, for `pi-conformance check` and the catalogue tests.

mod anchors;
mod programs;
mod rows;
mod steps;

pub use anchors::list_broken_sources;
pub use rows::{list_orphan_rows, list_row_problems};
pub use steps::{CheckStep, CheckStepStatus, check_checkout};
