//! One reply, written as each vendor would write it, whole or as a stream.

use serde_json::{Value, json};
use tulip_core::Digest;
use tulip_core::model::Usage;

use super::{Answer, Vendor};

pub(crate) const THOUGHT: &str = "Let me think: 5 € …";

/// What every reply reports, in its vendor's terms.
pub(crate) const USAGE: Usage = Usage {
    input_tokens: 100,
    output_tokens: 20,
    cache_read_tokens: 60,
    cache_write_tokens: 30,
    reasoning_tokens: 0,
};

/// A reply that starts with signed reasoning.
#[derive(Debug, Clone, Default)]
pub(crate) struct Say {
    text: String,
    /// The id, name and arguments of each.
    calls: Vec<[String; 3]>,
    cut_off: bool,
}

pub(crate) fn sign(what: &Value) -> String {
    format!("{}+/==", &*Digest::builder("mock").json(what).finish().hex())
}

/// Anthropic binds a signature to everything before the turn.
pub(crate) fn sign_prefix(request: &Value, turn: usize) -> String {
    let earlier = request["messages"].as_array().map(|messages| &messages[..turn]);
    sign(&json!([request["system"], request["tools"], earlier]))
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(4).map(String::from_iter).collect()
}

impl Say {
    pub(crate) fn text(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn call(mut self, id: &str, name: &str, arguments: &str) -> Self {
        self.calls.push([format!("own_{id}"), name.into(), arguments.into()]);
        self
    }

    pub(crate) fn cut_off(self) -> Self {
        Self { cut_off: true, ..self }
    }

    /// The answer to a request that has no history.
    pub(crate) fn alone(&self, vendor: Vendor, stream: bool) -> Answer {
        self.answer(vendor, &json!({"stream": stream, "messages": []}))
    }

    pub(crate) fn answer(&self, vendor: Vendor, request: &Value) -> Answer {
        let (whole, events) = match vendor {
            Vendor::OpenAi => self.responses(),
            Vendor::Anthropic => self.messages(request),
            Vendor::Compatible | Vendor::Ollama => self.chat(),
        };
        if request["stream"] == true { Answer::events(events) } else { Answer::json(200, whole) }
    }

    fn chat(&self) -> (Value, Vec<Value>) {
        let mut deltas: Vec<_> =
            pieces(THOUGHT).iter().map(|p| json!({"reasoning_content": p})).collect();
        deltas.extend(pieces(&self.text).iter().map(|piece| json!({"content": piece})));
        let mut calls = Vec::new();
        for (index, [id, name, arguments]) in self.calls.iter().enumerate() {
            let extra = json!({"google": {"thought_signature": sign(&json!(THOUGHT))}});
            let mut call = json!({"id": id, "type": "function", "extra_content": extra});
            call["function"] = json!({"name": name, "arguments": arguments});
            calls.push(call.clone());
            (call["index"], call["function"]["arguments"]) = (json!(index), json!(""));
            let more = pieces(arguments).into_iter();
            let more = more.map(|piece| json!({"index": index, "function": {"arguments": piece}}));
            deltas.extend([call].into_iter().chain(more).map(|call| json!({"tool_calls": [call]})));
        }
        let reason = if self.cut_off { "length" } else { "stop" };
        let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": details});
        let mut events: Vec<_> =
            deltas.iter().map(|d| json!({"choices": [{"delta": d}]})).collect();
        events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
        events.push(json!({"choices": [], "usage": usage}));
        let message =
            json!({"content": self.text, "reasoning_content": THOUGHT, "tool_calls": calls});
        (
            json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage}),
            events,
        )
    }

    fn responses(&self) -> (Value, Vec<Value>) {
        let encrypted = sign(&json!(THOUGHT));
        let mut output =
            vec![json!({"type": "reasoning", "id": "rs_1", "encrypted_content": encrypted})];
        if !self.text.is_empty() {
            let content = json!([{"type": "output_text", "text": self.text}]);
            output.push(json!({
                "type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer",
                "content": content,
            }));
        }
        output.extend(self.calls.iter().map(|[id, name, arguments]| {
            json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments})
        }));
        let status = if self.cut_off { "incomplete" } else { "completed" };
        let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
        let whole = json!({
            "status": status, "output": output, "error": null,
            "incomplete_details": self.cut_off.then(|| json!({"reason": "max_output_tokens"})),
            "usage": {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": details},
        });
        let partial = json!({"type": "reasoning", "id": "rs_1", "encrypted_content": "part"});
        let mut events = vec![json!({"type": "response.output_item.added", "item": partial})];
        let deltas = pieces(&self.text).into_iter();
        events.extend(deltas.map(|p| json!({"type": "response.output_text.delta", "delta": p})));
        events.extend(output.iter().enumerate().map(|(index, item)| {
            json!({"type": "response.output_item.done", "output_index": index, "item": item})
        }));
        let mut last = json!({"type": format!("response.{status}"), "response": whole});
        last["response"]["output"][0] = partial;
        events.push(last);
        (whole, events)
    }

    fn messages(&self, request: &Value) -> (Value, Vec<Value>) {
        let signature = sign_prefix(request, request["messages"].as_array().unwrap().len());
        let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
            pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect()
        };
        let mut thinking = deltas("thinking_delta", "thinking", THOUGHT);
        thinking.push(json!({"type": "signature_delta", "signature": signature}));
        // Each block: whole, as it starts, and its deltas.
        let redacted = json!({"type": "redacted_thinking", "data": signature});
        let mut blocks = vec![
            (
                json!({"type": "thinking", "thinking": THOUGHT, "signature": signature}),
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                thinking,
            ),
            (redacted.clone(), redacted, Vec::new()),
            (
                json!({"type": "text", "text": self.text}),
                json!({"type": "text", "text": ""}),
                deltas("text_delta", "text", &self.text),
            ),
        ];
        for [id, name, arguments] in &self.calls {
            let call = |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let whole = call(arguments.parse().unwrap_or(json!({})));
            blocks.push((
                whole,
                call(json!({})),
                deltas("input_json_delta", "partial_json", arguments),
            ));
        }

        let reason = if self.cut_off { "max_tokens" } else { "end_turn" };
        let usage = |output| {
            json!({
                "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30,
                "output_tokens": output,
            })
        };
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage(1)}})];
        for (index, (_, start, deltas)) in blocks.iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            events.extend(
                deltas
                    .iter()
                    .map(|d| json!({"type": "content_block_delta", "index": index, "delta": d})),
            );
            events.extend([
                json!({"type": "content_block_stop", "index": index}),
                json!({"type": "ping"}),
            ]);
        }
        let (delta, last) = (json!({"stop_reason": reason}), json!({"output_tokens": 20}));
        events.push(json!({"type": "message_delta", "delta": delta, "usage": last}));
        events.push(json!({"type": "message_stop"}));
        let content: Vec<_> = blocks.into_iter().map(|(whole, ..)| whole).collect();
        (json!({"content": content, "stop_reason": reason, "usage": usage(20)}), events)
    }
}
