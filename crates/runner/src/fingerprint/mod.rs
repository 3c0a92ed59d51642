//! The hash that ties a ledger row to the code and the fixtures that it was recorded with.

mod contract_code;
mod fingerprinter;
mod fixtures;
mod module_index;
mod rust_tokens;
mod typescript_tokens;

pub use fingerprinter::Fingerprinter;
