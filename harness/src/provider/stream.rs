//! The encoded form of a reply.

use serde_json::Value;

/// The request that a reply answers.
pub(super) struct RequestInfo<'a> {
    pub number: usize,
    pub model: &'a str,
}

impl RequestInfo<'_> {
    pub fn build_id(&self, prefix: &str, block_index: usize) -> String {
        format!("{prefix}_{}_{block_index}", self.number)
    }
}

/// Server-sent events.
#[derive(Default)]
pub(super) struct SseStream {
    pub body: String,
    /// The offset after the last delta: all content has been sent, but no closing event.
    pub content_end: usize,
}

impl SseStream {
    /// An event with a `type` is also named in an `event:` line.
    pub fn push_event(&mut self, data: Value) {
        if let Some(name) = data["type"].as_str() {
            self.body += &format!("event: {name}\n");
        }
        self.body += &format!("data: {data}\n\n");
    }

    pub fn push_delta(&mut self, data: Value) {
        self.push_event(data);
        self.content_end = self.body.len();
    }
}
