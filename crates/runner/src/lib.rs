//! Runs contracts in parallel, confirms their results and lists them for nextest.

pub mod assessment;
pub mod bisect;
pub mod cache_contents;
pub mod catalogue;
pub mod changelog;
pub mod check;
pub mod checkout;
pub mod coverage;
pub mod credentials;
pub mod diff;
pub mod environment;
pub mod evidence;
pub mod execution;
pub mod exit;
pub mod extension;
pub mod filter;
pub mod fingerprint;
pub mod markdown;
pub mod matrix;
pub mod nextest;
pub mod output;
pub mod owned_files;
pub mod pool;
pub mod record;
pub mod result_store;
pub mod run_files;
pub mod shared_log;
pub mod single_line;
pub mod sources;
pub mod suite;
mod termination;
pub mod timeout_streak;
pub mod user_command;

pub use catalogue::{Catalogue, ContractSelection};
pub use suite::Suite;
