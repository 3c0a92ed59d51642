//! OpenAI's Responses stream.

use serde_json::{Value, json};

use super::reply::{ContentBlock, Reply, split_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    let mut response = json!({"id": request.build_id("resp", 0), "object": "response", "model": request.model, "status": "in_progress"});
    stream.push_event(json!({"type": "response.created", "response": response}));
    let items: Vec<Value> =
        reply.blocks.iter().enumerate().map(|(index, block)| encode_item(block, index, request, stream)).collect();

    let ((input, output), status) =
        (reply.token_counts(), reply.select_stop_reason("completed", "completed", "incomplete"));
    response["status"] = json!(status);
    response["output"] = json!(items);
    response["usage"] = json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output});
    if status == "incomplete" {
        response["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
    stream.push_event(json!({"type": format!("response.{status}"), "response": response}));
}

/// Streams one output item and returns it finished.
fn encode_item(block: &ContentBlock, index: usize, request: &RequestInfo, stream: &mut SseStream) -> Value {
    let id = request.build_id(if matches!(block, ContentBlock::Call { .. }) { "fc" } else { "item" }, index);
    let event = |name: &str, mut fields: Value| {
        json_patch::merge(&mut fields, &json!({"type": format!("response.{name}"), "output_index": index}));
        fields
    };
    let mut item = match block {
        ContentBlock::Text(_) => json!({"type": "message", "id": id, "role": "assistant", "content": []}),
        ContentBlock::Thinking(_) => json!({"type": "reasoning", "id": id, "summary": []}),
        ContentBlock::Call { tool, .. } => {
            json!({"type": "function_call", "id": id, "call_id": request.build_id("call", index), "name": tool, "arguments": ""})
        }
    };
    stream.push_event(event("output_item.added", json!({"item": item})));
    match block {
        ContentBlock::Text(fragments) => {
            let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
            stream
                .push_event(event("content_part.added", json!({"item_id": id, "content_index": 0, "part": part("")})));
            for fragment in fragments {
                stream.push_delta(event(
                    "output_text.delta",
                    json!({"item_id": id, "content_index": 0, "delta": fragment}),
                ));
            }
            item["content"] = json!([part(&fragments.concat())]);
        }
        ContentBlock::Thinking(thought) => {
            let part = |text: &str| json!({"type": "summary_text", "text": text});
            let added = json!({"item_id": id, "summary_index": 0, "part": part("")});
            stream.push_event(event("reasoning_summary_part.added", added));
            let delta = json!({"item_id": id, "summary_index": 0, "delta": thought});
            stream.push_delta(event("reasoning_summary_text.delta", delta));
            item["summary"] = json!([part(thought)]);
        }
        ContentBlock::Call { arguments, .. } => {
            for fragment in split_arguments(arguments) {
                stream.push_delta(event("function_call_arguments.delta", json!({"item_id": id, "delta": fragment})));
            }
            stream.push_event(event("function_call_arguments.done", json!({"item_id": id, "arguments": arguments})));
            item["arguments"] = json!(arguments);
        }
    }
    item["status"] = json!("completed");
    stream.push_event(event("output_item.done", json!({"item": item})));
    item
}
