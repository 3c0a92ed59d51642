//! Runs the user's npm, version 10 or later.

mod command;
mod config;
mod error;
mod installation;

pub(crate) use command::{LOCKFILE, run_npm_view};
pub use command::{check_lockfile_with_npm_ci, run_npm};
pub use error::NpmError;
