//! The contracts: one module for each area of Pi's behaviour. `docs/writing-contracts.md` shows how to add one.

mod admission;
mod compaction;
mod data;
mod extensions;
mod flags;
mod history;
mod image;
mod mcp;
mod modes;
mod package;
mod process_tree;
mod providers;
mod resources;
mod rpc;
mod sdk;
mod sessions;
mod shapes;
mod standalone;
mod terminal;
mod tools;
mod workers;

pub use admission::start_admission_scenario;
use include_dir::{Dir, include_dir};

/// The source of this crate, from which the fingerprint of each contract is computed.
pub static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR");
