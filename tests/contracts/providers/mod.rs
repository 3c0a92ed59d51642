//! What Pi sends to a model provider, and what it makes of the answer.

mod failures;
mod history;
mod native;
mod other_protocols;
mod requests;
mod retry;
mod streams;

use pi_conformance_harness::prelude::*;

/// A refusal whose words give Pi no hint: only the status says whether to retry.
pub(crate) fn reply_with_status(status: u16) -> Reply {
    reply_with_http_error(status, "scripted", "the provider says no")
}

/// The header in which a protocol carries `key`, as a part of a request's headers.
pub(crate) fn build_auth_header(api: Api, key: &str) -> Value {
    match api {
        Anthropic => json!({"x-api-key": key}),
        Google | Vertex => json!({"x-goog-api-key": key}),
        Azure => json!({"api-key": key}),
        _ => json!({"authorization": format!("Bearer {key}")}),
    }
}
