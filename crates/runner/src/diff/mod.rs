//! Compares two Pis, each of which is read from the ledger or run.

mod report;
mod side;

pub use report::{DiffReport, UncomparedContract};
pub use side::{DiffRequest, DiffSide, load_diff_sides};
