//! Session files, and moving between them.

mod branching;
mod files;
pub(crate) mod layout;
mod other_releases;
pub(crate) mod queries;
mod reopen;
mod summaries;
