//! Everything that a contract uses.

pub use futures_util::join;
pub use pi_conformance_macros::contract;
pub use serde_json::{Value, json};

pub use crate::contract::check::{assert_precondition, check_that, require_feature};
pub use crate::contract::events::Events;
pub use crate::contract::json::Json;
pub use crate::contract::matchers::*;
pub use crate::contract::process::PiProcess;
pub use crate::contract::profile::Profile;
pub use crate::contract::resources::*;
pub use crate::contract::rpc::RpcProcess;
pub use crate::contract::snapshot::projection::TURN_EVENTS;
pub use crate::contract::snapshot::values::{snapshot_schema, snapshot_schema_except, snapshot_value};
pub use crate::contract::terminal::Terminal;
pub use crate::gate::{Gate, build_gate_command};
pub use crate::process::tree::Signal;
pub use crate::provider::api::Api::{self, *};
pub use crate::provider::reply::{
    Reply, reply_with_http_error, reply_with_raw_tool_call, reply_with_text, reply_with_text_deltas,
    reply_with_thinking, reply_with_tool_call,
};
pub use crate::provider::request::Request;
pub use crate::session::commands::*;
pub use crate::session::config::Pi;
pub use crate::text::find_captures;
