//! The contract layer: checks, outcomes and snapshots, on top of the session layer.
//!
//! The running contract is in a thread-local context, and an error ends it by unwinding, so contracts need no `?`.

mod audit;
pub(crate) mod check;
mod context;
pub(crate) mod definition;
pub(crate) mod events;
pub(crate) mod evidence;
mod failure;
pub(crate) mod json;
pub(crate) mod matchers;
pub(crate) mod process;
pub(crate) mod profile;
pub(crate) mod requirement;
pub(crate) mod resources;
pub(crate) mod result;
pub(crate) mod rpc;
pub(crate) mod scenario;
pub(crate) mod snapshot;
mod start;
pub(crate) mod terminal;
