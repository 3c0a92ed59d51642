//! What changed between two Pis, from their snapshots: for each contract, and grouped for a report.

mod difference;
mod edits;
mod excerpt;
mod field_path;
mod groups;

pub use difference::{ContractDifference, HistoryStep, SnapshotHistory};
pub use edits::{DiffLine, EditKind};
pub use excerpt::{build_excerpt, truncate_line};
pub use groups::{ChangeGroup, ChangeSubject, group_changes};
