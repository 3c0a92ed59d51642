//! Anthropic's Messages stream.

use serde_json::{Value, json};

use super::reply::{ContentBlock, Reply, split_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    let (input, output) = reply.token_counts();
    stream.push_event(json!({"type": "message_start", "message": {
        "id": request.build_id("msg", 0), "type": "message", "role": "assistant", "model": request.model, "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": {"input_tokens": input, "output_tokens": 0},
    }}));
    for (index, block) in reply.blocks.iter().enumerate() {
        let (start, deltas): (Value, Vec<Value>) = match block {
            ContentBlock::Text(fragments) => (
                json!({"type": "text", "text": ""}),
                fragments.iter().map(|fragment| json!({"type": "text_delta", "text": fragment})).collect(),
            ),
            ContentBlock::Thinking(thought) => (
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                vec![
                    json!({"type": "thinking_delta", "thinking": thought}),
                    json!({"type": "signature_delta", "signature": request.build_id("signature", index)}),
                ],
            ),
            ContentBlock::Call { tool, arguments } => (
                json!({"type": "tool_use", "id": request.build_id("call", index), "name": tool, "input": {}}),
                split_arguments(arguments)
                    .iter()
                    .map(|fragment| json!({"type": "input_json_delta", "partial_json": fragment}))
                    .collect(),
            ),
        };
        stream.push_event(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            stream.push_delta(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        stream.push_event(json!({"type": "content_block_stop", "index": index}));
    }
    stream.push_event(json!({
        "type": "message_delta",
        "delta": {"stop_reason": reply.select_stop_reason("end_turn", "tool_use", "max_tokens"), "stop_sequence": null},
        "usage": {"output_tokens": output},
    }));
    stream.push_event(json!({"type": "message_stop"}));
}
