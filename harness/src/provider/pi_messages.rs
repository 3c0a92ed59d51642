//! Pi's own protocol, which streams the events of an assistant message as they are.

use serde_json::{Value, json};

use super::reply::{ContentBlock, Reply, parse_arguments, split_arguments};
use super::stream::{RequestInfo, SseStream};

pub(super) fn encode_reply(reply: &Reply, request: &RequestInfo, stream: &mut SseStream) {
    stream.push_event(json!({"type": "start"}));
    for (index, block) in reply.blocks.iter().enumerate() {
        let (kind, start, fragments, end) = match block {
            ContentBlock::Text(fragments) => {
                ("text", json!({}), fragments.clone(), json!({"content": fragments.concat()}))
            }
            ContentBlock::Thinking(thought) => {
                ("thinking", json!({}), vec![thought.clone()], json!({"content": thought}))
            }
            ContentBlock::Call { tool, arguments } => {
                let id = request.build_id("call", index);
                let call = json!({"type": "toolCall", "id": id, "name": tool, "arguments": parse_arguments(arguments)});
                ("toolcall", json!({"id": id, "toolName": tool}), split_arguments(arguments), json!({"toolCall": call}))
            }
        };
        let event = |step: &str, mut fields: Value| {
            json_patch::merge(&mut fields, &json!({"type": format!("{kind}_{step}"), "contentIndex": index}));
            fields
        };
        stream.push_event(event("start", start));
        fragments.iter().for_each(|fragment| stream.push_delta(event("delta", json!({"delta": fragment}))));
        stream.push_event(event("end", end));
    }
    let (input, output) = reply.token_counts();
    stream.push_event(
        json!({"type": "done", "reason": reply.select_stop_reason("stop", "toolUse", "length"), "usage": {
            "input": input, "output": output, "cacheRead": 0, "cacheWrite": 0, "totalTokens": input + output,
            "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0},
        }}),
    );
}
