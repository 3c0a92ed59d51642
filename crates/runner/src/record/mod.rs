//! Writes the ledger from real runs.

mod installs;
mod journal;
mod plan;
mod recorder;
mod recording;
mod summary;

pub use plan::{RecordMode, RecordRequest};
pub use recording::record_ledger;
pub use summary::RecordSummary;
