//! Starts a real Pi, serves it a mock provider and reads its transcript.
//!
//! [`session`] has explicit state and typed errors. Contracts are built on it, and import [`prelude`].

mod contract;
mod gate;
mod json;
mod loopback;
pub mod prelude;
pub mod process;
mod provider;
pub mod session;
mod text;

pub use contract::check::{begin_step, stop_if_failed};
pub use contract::definition::{Contract, collect_contracts};
pub use contract::evidence::Evidence;
pub use contract::requirement::Requirement;
pub use contract::result::ContractResult;
pub use contract::scenario::{ScenarioFuture, run_scenario};
#[doc(hidden)]
pub use inventory;
pub use pi_conformance_install as install;
pub use pi_conformance_ledger::{Outcome, Snapshot};
pub use session::{TestTarget, check_sandbox};
pub use text::truncate_text;
