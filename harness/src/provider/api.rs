//! The protocols that the mock provider speaks, and how Pi is configured for each.

use base64::prelude::*;
use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::reply::Reply;
use super::stream::{RequestInfo, SseStream};
use super::{anthropic, completions, google, interactions, pi_messages, responses};
use Api::*;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Api {
    #[default]
    Completions,
    Responses,
    Anthropic,
    /// Completions, with the compatibility settings of OpenRouter.
    Openrouter,
    Google,
    Vertex,
    Interactions,
    Azure,
    Codex,
    Mistral,
    PiMessages,
}

const ALL_APIS: [Api; 11] =
    [Completions, Responses, Anthropic, Openrouter, Google, Vertex, Interactions, Azure, Codex, Mistral, PiMessages];

impl Api {
    /// The protocol that a contract's case is named after.
    pub(crate) fn from_case_name(case: &str) -> Option<Self> {
        ALL_APIS.into_iter().find(|api| format!("{api:?}").to_snake_case() == case)
    }

    /// The `api` of `models.json`.
    pub fn kind(self) -> &'static str {
        match self {
            Completions | Openrouter => "openai-completions",
            Responses => "openai-responses",
            Anthropic => "anthropic-messages",
            Google => "google-generative-ai",
            Vertex => "google-vertex",
            Interactions => "google-interactions",
            Azure => "azure-openai-responses",
            Codex => "openai-codex-responses",
            Mistral => "mistral-conversations",
            PiMessages => "pi-messages",
        }
    }

    /// The provider's entry in `models.json`, without its models.
    pub(crate) fn build_provider_config(self, origin: &str) -> Value {
        let base = if matches!(self, Anthropic | Mistral) { origin.to_owned() } else { format!("{origin}/v1") };
        let mut entry = json!({"baseUrl": base, "api": self.kind(), "apiKey": "$LAB_KEY"});
        match self {
            Openrouter => {
                entry["compat"] = json!({
                    "thinkingFormat": "openrouter",
                    "sessionAffinityFormat": "openrouter",
                    "sendSessionAffinityHeaders": true,
                });
            }
            Interactions => entry["authHeader"] = true.into(),
            _ => {}
        }
        entry
    }

    /// The API key of the Pi of this name.
    pub fn build_api_key(self, name: &str) -> String {
        if self != Codex {
            return format!("key-of-{name}");
        }
        // Pi reads the account from the key, which has to look like a JSON Web Token.
        let claims = json!({"https://api.openai.com/auth": {"chatgpt_account_id": name}});
        format!("key.{}.unsigned", BASE64_STANDARD.encode(claims.to_string()))
    }

    /// What `settings.json` needs.
    pub(crate) fn build_settings(self) -> Value {
        // Otherwise Pi tries a WebSocket first.
        if self == Codex { json!({"transport": "sse"}) } else { json!({}) }
    }

    pub(super) fn encode_reply(self, reply: &Reply, request: &RequestInfo) -> SseStream {
        let encode = match self {
            Completions | Openrouter => completions::encode_reply,
            Mistral => completions::encode_mistral_reply,
            Responses | Azure | Codex => responses::encode_reply,
            Anthropic => anthropic::encode_reply,
            Google | Vertex => google::encode_reply,
            Interactions => interactions::encode_reply,
            PiMessages => pi_messages::encode_reply,
        };
        let mut stream = SseStream::default();
        encode(reply, request, &mut stream);
        stream
    }
}
