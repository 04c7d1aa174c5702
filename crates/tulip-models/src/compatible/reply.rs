//! Reads a Chat Completions reply. Every field is optional, as some server leaves each one out.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tulip_core::model::{Finish, ModelError, ModelErrorKind, ToolCall, Usage};

use super::balance::Balance;
use super::details::Details;
use crate::wire::{Draft, Json, Object, Progress, Reader, Tokens, json, parse};

/// What a server added to a turn and wants back: reasoning and signatures.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Extras {
    pub(super) message: Object,
    /// One for each call.
    pub(super) calls: Vec<Object>,
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Delta>,
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Json>>,
    extra_content: Option<Json>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Object>,
    extra_content: Option<Json>,
}

#[derive(Default)]
struct PartialCall {
    id: String,
    name: String,
    arguments: String,
    balance: Balance,
    extras: Object,
    /// Whether the last delta gave a name and no arguments, as the start of a call does.
    announced: bool,
}

#[derive(Default)]
pub(super) struct Assembly {
    text: String,
    refusal: String,
    reasoning: String,
    reasoning_content: String,
    details: Details,
    extras: Object,
    calls: Vec<PartialCall>,
    by_index: HashMap<i64, usize>,
    by_id: HashMap<String, usize>,
    finish: Option<Finish>,
    usage: Option<Usage>,
}

impl Reader for Assembly {
    fn whole(&mut self, body: &str) -> Result<(), ModelError> {
        self.read(body, false).map(drop)
    }

    fn event(&mut self, data: &str) -> Result<Progress, ModelError> {
        if data == "[DONE]" { Ok(Progress::End) } else { self.read(data, true).map(Progress::Text) }
    }

    fn finish(self: Box<Self>) -> Result<Option<Draft>, ModelError> {
        let Some(finish) = self.finish else { return Ok(None) };
        let mut message = self.extras;
        for (name, text) in
            [("reasoning", self.reasoning), ("reasoning_content", self.reasoning_content)]
        {
            if !text.is_empty() {
                message.set(name, &text)?;
            }
        }
        let details = self.details.finish()?;
        if !details.is_empty() {
            message.set("reasoning_details", &details)?;
        }
        let said = !self.calls.is_empty() || !self.text.trim().is_empty();
        let (calls, extras) = (self.calls.into_iter())
            .map(|call| (ToolCall::new(call.id, call.name, call.arguments), call.extras))
            .unzip();
        Ok(Some(Draft {
            text: self.text,
            calls,
            raw: said.then(|| json(&Extras { message, calls: extras })).transpose()?,
            finish: if self.refusal.is_empty() { finish } else { Finish::Refused(self.refusal) },
            usage: self.usage,
        }))
    }
}

impl Assembly {
    /// Returns the text that the chunk added.
    fn read(&mut self, chunk: &str, streamed: bool) -> Result<String, ModelError> {
        let Chunk { choices, usage } = parse(chunk)?;
        self.usage = usage.and_then(Tokens::usage).or(self.usage);
        let Some(choice) = choices.into_iter().flatten().next() else { return Ok(String::new()) };
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.end(reason)?;
        }
        let delta = if streamed { choice.delta.or(choice.message) } else { choice.message };
        let delta = delta.unwrap_or_default();
        self.refusal.extend(delta.refusal);
        self.reasoning.extend(delta.reasoning);
        self.reasoning_content.extend(delta.reasoning_content);
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.details.add(detail, streamed)?;
        }
        if let Some(extra) = delta.extra_content {
            self.extras.set("extra_content", &extra)?;
        }
        for call in delta.tool_calls.into_iter().flatten() {
            self.add_call(call, streamed)?;
        }
        let text = match delta.content {
            Some(Value::String(text)) => text,
            Some(Value::Array(parts)) => {
                parts.iter().filter_map(|p| p.get("text")?.as_str()).collect()
            }
            _ => String::new(),
        };
        self.text.push_str(&text);
        Ok(text)
    }

    fn end(&mut self, reason: String) -> Result<(), ModelError> {
        let finish = match reason.as_str() {
            "stop" | "tool_calls" => Finish::Complete,
            "length" => Finish::Truncated,
            "content_filter" => Finish::Refused(reason),
            "error" => {
                return Err(ModelError::new(ModelErrorKind::Server, "the reply ended in error"));
            }
            _ => Finish::Other(reason),
        };
        // A later reason never lifts a veto.
        if matches!(self.finish, None | Some(Finish::Complete)) {
            self.finish = Some(finish);
        }
        Ok(())
    }

    fn add_call(&mut self, delta: CallDelta, streamed: bool) -> Result<(), ModelError> {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let (name, arguments) = (function.text("name"), function.arguments("arguments")?);
        let known = match delta.index {
            Some(index) => self.by_index.get(&index).copied(),
            None => self.by_id.get(&id).copied().or(self.calls.len().checked_sub(1)),
        };
        let goes_on = |call: &PartialCall| streamed && call.goes_on_with(&id, &name, &arguments);
        let at = known.filter(|at| self.calls.get(*at).is_some_and(goes_on)).unwrap_or_else(|| {
            let announced = known.and_then(|at| self.calls.get(at)).filter(|call| call.announced);
            let name = announced.map(|call| call.name.clone()).unwrap_or_default();
            self.calls.push(PartialCall { name, ..PartialCall::default() });
            self.calls.len() - 1
        });
        self.by_index.extend(delta.index.map(|index| (index, at)));
        let Some(call) = self.calls.get_mut(at) else { return Ok(()) };
        if !id.is_empty() {
            call.id.clone_from(&id);
            self.by_id.insert(id, at);
        }
        call.announced = !name.is_empty() && arguments.is_empty();
        if !name.is_empty() {
            call.name = name;
        }
        call.arguments.push_str(&arguments);
        call.balance.add(&arguments);
        delta.extra_content.map_or(Ok(()), |extra| call.extras.set("extra_content", &extra))
    }
}

impl PartialCall {
    /// Servers repeat indexes and ids, or send neither, so any sign of a second call starts one.
    fn goes_on_with(&self, id: &str, name: &str, arguments: &str) -> bool {
        let differs = |old: &str, new: &str| !old.is_empty() && !new.is_empty() && old != new;
        let starts_over = (self.announced || !name.is_empty())
            && arguments.trim_start().starts_with('{')
            && self.balance.is_closed();
        !(differs(&self.id, id) || differs(&self.name, name) || starts_over)
    }
}
