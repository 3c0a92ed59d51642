//! Finds the releases between which a contract's snapshot, or a command's success, changes.

mod bisection;
mod command_run;
mod observation;
mod releases;
mod report;
mod runner;
pub mod verdict_log;

pub use bisection::run_bisection;
pub use releases::ReleaseRange;
pub use report::{BisectReport, Boundary, BoundaryChange, UnchangedSubject, UnconfirmedReason, UnconfirmedResult};
pub use runner::BisectSubject;
