//! The text form of the ledger. `docs/ledger.md` specifies it.

mod files;
mod index;
mod migration;
mod row_file;

pub use files::{format_ledger, parse_ledger};
pub use index::INDEX_FILE;
pub(crate) use migration::FORMAT_1_EXTENSION;
pub(crate) use row_file::ROW_EXTENSION;
pub use row_file::{format_row, get_row_path};
