//! OpenAI's Chat Completions stream.

use serde_json::{Value, json};

use super::reply::{ContentBlock, Reply, split_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    encode_chunks(reply, request, stream, true);
}

/// Mistral sends each tool call in one chunk.
pub(super) fn encode_mistral_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    encode_chunks(reply, request, stream, false);
}

fn encode_chunks(reply: &Reply, request: &RequestInfo, stream: &mut SseStream, splits_calls: bool) {
    let id = request.build_id("chatcmpl", 0);
    let chunk = |choices: Value| json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": request.model, "choices": choices});
    let delta = |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));

    stream.push_event(delta(json!({"role": "assistant", "content": ""})));
    let mut call_indices = 0..;
    for (index, block) in reply.blocks.iter().enumerate() {
        match block {
            ContentBlock::Text(fragments) => {
                fragments.iter().for_each(|fragment| stream.push_delta(delta(json!({"content": fragment}))))
            }
            ContentBlock::Thinking(thought) => stream.push_delta(delta(json!({"reasoning_content": thought}))),
            ContentBlock::Call { tool, arguments } => {
                let call_index = call_indices.next();
                let mut push_call = |call: Value| stream.push_delta(delta(json!({"tool_calls": [call]})));
                // Only the first chunk of a call has its id and its name.
                let (initial_arguments, fragments) =
                    if splits_calls { ("", split_arguments(arguments)) } else { (arguments.as_str(), Vec::new()) };
                push_call(json!({
                    "index": call_index,
                    "id": request.build_id("call", index),
                    "type": "function",
                    "function": {"name": tool, "arguments": initial_arguments},
                }));
                for fragment in fragments {
                    push_call(json!({"index": call_index, "function": {"arguments": fragment}}));
                }
            }
        }
    }
    let reason = reply.select_stop_reason("stop", "tool_calls", "length");
    stream.push_event(chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}])));

    let ((input, output), mut last) = (reply.token_counts(), chunk(json!([])));
    last["usage"] = json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output});
    stream.push_event(last);
    stream.body += "data: [DONE]\n\n";
}
