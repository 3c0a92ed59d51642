//! The content of a scripted reply, independent of the protocol, and how it is delivered.

use serde_json::{Value, json};

use crate::gate::Gate;

#[derive(Clone)]
pub(super) enum ContentBlock {
    Text(Vec<String>),
    Thinking(String),
    Call { tool: String, arguments: String },
}

#[derive(Clone)]
pub(super) enum PausePoint {
    BeforeHeaders,
    AfterContent,
    /// One byte into this text.
    Inside(String),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum StreamEnding {
    #[default]
    Complete,
    /// Complete, and says that the output limit was reached.
    OutOfTokens,
    /// The response ends properly, but without the protocol's closing events.
    Unfinished,
    ConnectionLost,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) blocks: Vec<ContentBlock>,
    pub(super) error: Option<(u16, Value)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) usage: Option<(u64, u64)>,
    pub(super) pause: Option<(PausePoint, Gate)>,
    pub(super) ending: StreamEnding,
    pub(super) chunk_size: Option<usize>,
    /// Replaced in the encoded stream.
    pub(super) replacements: Vec<(String, String)>,
}

pub fn reply_with_text(text: impl Into<String>) -> Reply {
    reply_with_text_deltas([text])
}

/// One text block, streamed in these fragments.
pub fn reply_with_text_deltas(fragments: impl IntoIterator<Item = impl Into<String>>) -> Reply {
    ContentBlock::Text(fragments.into_iter().map(Into::into).collect()).into()
}

pub fn reply_with_thinking(thought: &str) -> Reply {
    ContentBlock::Thinking(thought.into()).into()
}

/// The id of the call is `call_<request number>_<block index>`.
pub fn reply_with_tool_call(tool: &str, arguments: Value) -> Reply {
    reply_with_raw_tool_call(tool, &arguments.to_string())
}

/// A tool call whose arguments need not be valid JSON.
pub fn reply_with_raw_tool_call(tool: &str, arguments: &str) -> Reply {
    ContentBlock::Call { tool: tool.into(), arguments: arguments.into() }.into()
}

/// Three fragments, so that a parser which keeps only the first or only the last gets invalid JSON.
pub(super) fn split_arguments(arguments: &str) -> Vec<String> {
    let characters = Vec::from_iter(arguments.chars());
    characters.chunks(characters.len().div_ceil(3).max(1)).map(String::from_iter).collect()
}

/// For the protocols that send arguments as an object.
pub(super) fn parse_arguments(arguments: &str) -> Value {
    serde_json::from_str(arguments).expect("this protocol can only send arguments that are JSON")
}

/// An error body that the protocols of OpenAI and Anthropic read.
pub fn reply_with_http_error(status: u16, code: &str, message: &str) -> Reply {
    let body = json!({"type": "error", "error": {"type": code, "code": code, "message": message}});
    Reply { error: Some((status, body)), ..Reply::default() }
}

impl From<ContentBlock> for Reply {
    fn from(block: ContentBlock) -> Self {
        Self { blocks: vec![block], ..Self::default() }
    }
}

impl Reply {
    /// Adds the content of `more` to the same message.
    pub fn append_content(mut self, more: Self) -> Self {
        self.blocks.extend(more.blocks);
        self
    }

    pub fn with_usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Streams all the content, then waits at `gate` before it finishes.
    pub fn pause_at_gate(self, gate: &Gate) -> Self {
        Self { pause: Some((PausePoint::AfterContent, gate.clone())), ..self }
    }

    /// Waits at `gate` before it sends anything.
    pub fn pause_before_headers(self, gate: &Gate) -> Self {
        Self { pause: Some((PausePoint::BeforeHeaders, gate.clone())), ..self }
    }

    /// Waits at `gate` after the first byte of `needle`.
    pub fn pause_inside_text(self, needle: &str, gate: &Gate) -> Self {
        Self { pause: Some((PausePoint::Inside(needle.into()), gate.clone())), ..self }
    }

    /// Sends HTTP chunks of this many bytes.
    pub fn with_chunk_size(self, bytes: usize) -> Self {
        Self { chunk_size: Some(bytes), ..self }
    }

    /// Drops the connection after the content. Pause it first, or Pi may lose unread data.
    pub fn drop_connection(self) -> Self {
        Self { ending: StreamEnding::ConnectionLost, ..self }
    }

    /// Ends the response after the content, without the protocol's closing events.
    pub fn omit_closing_events(self) -> Self {
        Self { ending: StreamEnding::Unfinished, ..self }
    }

    /// Finishes with the protocol's stop reason for "the output limit was reached".
    pub fn with_length_stop_reason(self) -> Self {
        Self { ending: StreamEnding::OutOfTokens, ..self }
    }

    /// Replaces text on the wire, for content that a Rust string or a valid stream cannot hold.
    pub fn replace_in_stream(mut self, from: &str, to: &str) -> Self {
        self.replacements.push((from.into(), to.into()));
        self
    }

    pub(super) fn token_counts(&self) -> (u64, u64) {
        self.usage.unwrap_or((10, 5))
    }

    /// Selects among the protocol's stop reasons.
    pub(super) fn select_stop_reason<'a>(&self, stop: &'a str, tool_use: &'a str, length: &'a str) -> &'a str {
        if self.ending == StreamEnding::OutOfTokens {
            length
        } else if self.blocks.iter().any(|block| matches!(block, ContentBlock::Call { .. })) {
            tool_use
        } else {
            stop
        }
    }
}
