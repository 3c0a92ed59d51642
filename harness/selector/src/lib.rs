//! Selectors and paths into a transcript. `#[contract]` validates literals with this crate at compile time, and the
//! harness validates all other values at run time.

mod names;
mod selector;

pub use names::{NameKind, UnknownNameError, check_name, check_path, list_names};
pub use selector::{Projection, Selector, SelectorError};
