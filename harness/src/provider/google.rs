//! Google's `streamGenerateContent`, on the Gemini API and on Vertex.

use serde_json::{Value, json};

use super::reply::{ContentBlock, Reply, parse_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    let chunk = |part: Value| {
        let candidate = json!({"index": 0, "content": {"role": "model", "parts": [part]}});
        json!({"responseId": request.build_id("resp", 0), "candidates": [candidate]})
    };
    for (index, block) in reply.blocks.iter().enumerate() {
        match block {
            ContentBlock::Text(fragments) => {
                fragments.iter().for_each(|fragment| stream.push_delta(chunk(json!({"text": fragment}))))
            }
            ContentBlock::Thinking(thought) => stream.push_delta(chunk(json!({"text": thought, "thought": true}))),
            ContentBlock::Call { tool, arguments } => {
                let call =
                    json!({"id": request.build_id("call", index), "name": tool, "args": parse_arguments(arguments)});
                stream.push_delta(chunk(json!({"functionCall": call})));
            }
        }
    }
    let (input, output) = reply.token_counts();
    stream.push_event(json!({
        "candidates": [{"index": 0, "finishReason": reply.select_stop_reason("STOP", "STOP", "MAX_TOKENS")}],
        "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output},
    }));
}
