//! The session layer: supervised processes, mock providers, transcripts and waits.
//!
//! All state is in a [`TestEnvironment`], and every failure is a [`SessionError`]. Nothing here knows of contracts.

pub mod commands;
pub(crate) mod config;
pub(crate) mod environment;
pub(crate) mod error;
mod launch;
pub(crate) mod machine;
pub(crate) mod monitor;
mod output;
pub(crate) mod process;
pub(crate) mod profile;
pub(crate) mod rpc;
mod sandbox;
mod spawn;
pub(crate) mod start;
mod startup;
pub(crate) mod target;
pub(crate) mod terminal;
pub(crate) mod transcript;

pub use config::Pi;
pub use environment::TestEnvironment;
pub use error::{SessionError, WaitFailure};
pub use pi_conformance_selector::Selector;
pub use process::{ProcessSession, WaitScope};
pub use profile::ProfileDirectory;
pub use rpc::RpcSession;
pub use sandbox::check_sandbox;
pub use target::TestTarget;
pub use terminal::TerminalSession;
pub use transcript::matches_entry;

pub use crate::json::JsonPathExt;
