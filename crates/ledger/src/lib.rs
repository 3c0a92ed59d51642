//! Snapshots, the ledger of recorded releases, and the boundary search. This crate starts no process.

mod change_kind;
pub mod comparison;
mod confirmation;
mod directory;
mod expectation;
mod format;
mod ledger;
mod row;
pub mod search;
pub mod snapshot;
#[doc(hidden)]
pub mod test_support;

pub use change_kind::ChangeKind;
pub use confirmation::{Confirmation, confirm_result, list_releases_to_confirm};
pub use directory::{FileTree, LedgerDirectory, read_file_tree};
pub use expectation::{Expectation, ExpectationOverride, KnownFailure};
pub use format::{INDEX_FILE, format_ledger, format_row, get_row_path, parse_ledger};
pub use ledger::{Ledger, Release};
pub use row::{Cell, LedgerRow, MissingReason, STANDALONE_VARIANT};
pub use semver::Version;
pub use snapshot::{Finding, Outcome, Snapshot};
