//! Google's Interactions stream.

use serde_json::json;

use super::reply::{ContentBlock, Reply, split_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    let text = |text: &String| json!({"type": "text", "text": text});
    for (index, block) in reply.blocks.iter().enumerate() {
        let (step, deltas) = match block {
            ContentBlock::Text(fragments) => (json!({"type": "model_output"}), fragments.iter().map(text).collect()),
            ContentBlock::Thinking(thought) => {
                (json!({"type": "thought"}), vec![json!({"type": "thought_summary", "content": text(thought)})])
            }
            ContentBlock::Call { tool, arguments } => (
                json!({"type": "function_call", "id": request.build_id("call", index), "name": tool}),
                split_arguments(arguments)
                    .iter()
                    .map(|fragment| json!({"type": "arguments_delta", "arguments": fragment}))
                    .collect(),
            ),
        };
        stream.push_event(json!({"event_type": "step.start", "index": index, "step": step}));
        for delta in deltas {
            stream.push_delta(json!({"event_type": "step.delta", "index": index, "delta": delta}));
        }
        stream.push_event(json!({"event_type": "step.stop", "index": index}));
    }
    let (input, output) = reply.token_counts();
    stream.push_event(json!({"event_type": "interaction.completed", "interaction": {
        "id": request.build_id("interaction", 0),
        "status": reply.select_stop_reason("completed", "requires_action", "incomplete"),
        "usage": {"total_input_tokens": input, "total_output_tokens": output, "total_tokens": input + output},
    }}));
}
