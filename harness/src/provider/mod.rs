//! A mock model provider on loopback.

mod anthropic;
pub(crate) mod api;
mod completions;
mod google;
mod interactions;
mod pi_messages;
pub(crate) mod reply;
pub(crate) mod request;
mod responses;
pub(crate) mod server;
mod stream;
