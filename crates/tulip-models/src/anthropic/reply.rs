//! Reads a Messages reply.

use std::collections::BTreeMap;

use serde::Deserialize;
use tulip_core::model::{Finish, ModelError, ModelErrorKind, ToolCall, Usage};

use crate::wire::{Draft, Json, Object, Progress, Reader, json, parse};

/// A whole message, or what one event says about it.
#[derive(Default, Deserialize)]
struct Message {
    content: Option<Vec<Json>>,
    stop_reason: Option<String>,
    stop_details: Option<Object>,
    usage: Option<Tokens>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    r#type: String,
    #[serde(default)]
    index: usize,
    message: Option<Json>,
    content_block: Option<Json>,
    delta: Option<Json>,
    usage: Option<Tokens>,
}

struct Block {
    start: Json,
    /// What the deltas add to each field.
    added: BTreeMap<&'static str, String>,
    citations: Vec<Json>,
    stopped: bool,
}

#[derive(Default)]
pub(super) struct Assembly {
    blocks: BTreeMap<usize, Block>,
    stop_reason: Option<String>,
    stop_details: Option<Object>,
    tokens: Tokens,
    ended: bool,
}

impl Reader for Assembly {
    fn whole(&mut self, body: &str) -> Result<(), ModelError> {
        self.update(parse(body)?);
        self.ended = true;
        Ok(())
    }

    fn event(&mut self, data: &str) -> Result<Progress, ModelError> {
        let event: Event = parse(data)?;
        let mut text = String::new();
        match (event.r#type.as_str(), event.message.or(event.content_block).or(event.delta)) {
            ("message_start", Some(message)) => self.update(parse(message.get())?),
            ("message_delta", Some(delta)) => {
                self.update(Message { usage: event.usage, ..parse(delta.get())? });
            }
            ("content_block_start", Some(start)) => {
                text = parse::<Object>(start.get())?.text("text");
                if self.blocks.insert(event.index, Block::new(start, false)).is_some() {
                    return Err(out_of_order("a block started twice"));
                }
            }
            ("content_block_delta", Some(delta)) => {
                text = self.block(event.index)?.add(&parse(delta.get())?);
            }
            ("content_block_stop", _) => self.block(event.index)?.stopped = true,
            ("message_stop", _) => {
                self.ended = true;
                return Ok(Progress::End);
            }
            _ => {}
        }
        Ok(Progress::Text(text))
    }

    fn finish(self: Box<Self>) -> Result<Option<Draft>, ModelError> {
        let Some(reason) = self.stop_reason.filter(|_| self.ended) else { return Ok(None) };
        let all_stopped = self.blocks.values().all(|block| block.stopped);
        let finish = match reason.as_str() {
            "end_turn" | "stop_sequence" | "tool_use" if all_stopped => Finish::Complete,
            "end_turn" | "stop_sequence" | "tool_use" => Finish::Truncated,
            "max_tokens" | "model_context_window_exceeded" => Finish::Truncated,
            "pause_turn" => Finish::Paused,
            "refusal" => {
                let details = self.stop_details.unwrap_or_default();
                let said = ["explanation", "category"].map(|name| details.text(name));
                Finish::Refused(said.into_iter().find(|text| !text.is_empty()).unwrap_or(reason))
            }
            _ => Finish::Other(reason.clone()),
        };
        // Anthropic says to throw this one away.
        let discarded = matches!(&finish, Finish::Other(why) if why == "schema_enforcement_failed");

        let (mut text, mut calls, mut kept) = (String::new(), Vec::new(), Vec::new());
        // Anthropic refuses a turn that ends in thinking, or has blank text or unsigned thinking.
        let mut sendable = 0;
        for block in self.blocks.into_values().filter(|_| !discarded) {
            let (raw, input) = block.finish()?;
            let fields: Object = parse(raw.get())?;
            let kind = fields.text("type");
            match kind.as_str() {
                "text" => {
                    let words = fields.text("text");
                    text.push_str(&words);
                    if words.trim().is_empty() {
                        continue;
                    }
                }
                "thinking" if fields.text("signature").is_empty() => continue,
                "tool_use" => {
                    let input = input.as_deref().or(fields.get("input").map(|input| input.get()));
                    let (id, name) = (fields.text("id"), fields.text("name"));
                    calls.push(ToolCall::new(id, name, input.unwrap_or_default()));
                }
                _ => {}
            }
            kept.push(raw);
            if finish == Finish::Paused || !kind.ends_with("thinking") {
                sendable = kept.len();
            }
        }
        kept.truncate(sendable);
        let raw = (!kept.is_empty()).then(|| json(&kept)).transpose()?;
        Ok(Some(Draft { text, calls, raw, finish, usage: self.tokens.usage() }))
    }
}

impl Assembly {
    fn update(&mut self, message: Message) {
        let whole = message.content.into_iter().flatten().map(|block| Block::new(block, true));
        self.blocks.extend(whole.enumerate());
        self.stop_reason = message.stop_reason.or(self.stop_reason.take());
        self.stop_details = message.stop_details.or(self.stop_details.take());
        // Counts are running totals, and one that is left out has not changed.
        let (new, old) = (message.usage.unwrap_or_default(), self.tokens);
        self.tokens = Tokens {
            input_tokens: new.input_tokens.or(old.input_tokens),
            output_tokens: new.output_tokens.or(old.output_tokens),
            cache_creation_input_tokens: (new.cache_creation_input_tokens)
                .or(old.cache_creation_input_tokens),
            cache_read_input_tokens: new.cache_read_input_tokens.or(old.cache_read_input_tokens),
        };
    }

    fn block(&mut self, index: usize) -> Result<&mut Block, ModelError> {
        self.blocks.get_mut(&index).ok_or_else(|| out_of_order("a block went on before it started"))
    }
}

impl Block {
    fn new(start: Json, stopped: bool) -> Self {
        Self { start, added: BTreeMap::new(), citations: Vec::new(), stopped }
    }

    /// Returns the text that the delta added to the answer.
    fn add(&mut self, delta: &Object) -> String {
        self.citations.extend(delta.get("citation").map(ToOwned::to_owned));
        for name in ["text", "thinking", "signature", "partial_json"] {
            let piece = delta.text(name);
            if !piece.is_empty() {
                self.added.entry(name).or_default().push_str(&piece);
            }
        }
        delta.text("text")
    }

    /// The whole block, and its input as it was streamed, which may not be JSON.
    fn finish(mut self) -> Result<(Json, Option<String>), ModelError> {
        if self.added.is_empty() && self.citations.is_empty() {
            return Ok((self.start, None));
        }
        let mut fields: Object = parse(self.start.get())?;
        let input = self.added.remove("partial_json");
        if let Some(whole) = input.as_deref().and_then(|input| parse::<Json>(input).ok()) {
            fields.set("input", &whole)?;
        }
        for (name, more) in self.added {
            fields.set(name, &(fields.text(name) + &more))?;
        }
        if !self.citations.is_empty() {
            fields.set("citations", &self.citations)?;
        }
        Ok((json(&fields)?, input))
    }
}

impl Tokens {
    /// Anthropic's input count leaves out what was read from or written to the cache.
    fn usage(self) -> Option<Usage> {
        let read = self.cache_read_input_tokens.unwrap_or(0);
        let written = self.cache_creation_input_tokens.unwrap_or(0);
        Some(Usage {
            input_tokens: self.input_tokens?.saturating_add(read).saturating_add(written),
            output_tokens: self.output_tokens?,
            cache_read_tokens: read,
            cache_write_tokens: written,
            reasoning_tokens: 0,
        })
    }
}

fn out_of_order(what: &str) -> ModelError {
    ModelError::new(ModelErrorKind::InvalidResponse, what)
}
