//! The extension API.

mod api;
mod before_agent_start;
mod bus;
mod context;
mod continuing;
mod handlers;
mod imports;
mod input;
mod messages;
mod requests;
mod run_hooks;
mod session_changes;
mod session_hooks;
pub(crate) mod support;
mod tool_errors;

pub(crate) use tool_errors::{Reader, check_is_error};
mod tools;
mod ui;
