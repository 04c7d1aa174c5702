//! Reads a Responses reply.

use std::collections::BTreeMap;

use serde::Deserialize;
use tulip_core::model::{Finish, ModelError, ModelErrorKind, ToolCall};

use crate::wire::{Draft, Json, Object, Progress, Reader, Tokens, json, parse};

#[derive(Deserialize)]
struct Response {
    status: Option<String>,
    output: Option<Vec<Json>>,
    incomplete_details: Option<Object>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct ItemDone {
    output_index: Option<usize>,
    item: Json,
}

#[derive(Deserialize)]
struct Ended {
    response: Response,
}

#[derive(Default)]
pub(super) struct Assembly {
    /// Finished items by position. These copies are the ones whose encrypted reasoning is whole.
    items: BTreeMap<usize, Json>,
    response: Option<Response>,
}

impl Reader for Assembly {
    fn whole(&mut self, body: &str) -> Result<(), ModelError> {
        self.response = Some(parse(body)?);
        Ok(())
    }

    fn event(&mut self, data: &str) -> Result<Progress, ModelError> {
        if data == "[DONE]" {
            return Ok(Progress::End);
        }
        let event: Object = parse(data)?;
        match event.text("type").strip_prefix("response.").unwrap_or_default() {
            "output_text.delta" => return Ok(Progress::Text(event.text("delta"))),
            "output_item.done" => {
                let ItemDone { output_index, item } = parse(data)?;
                self.items.insert(output_index.unwrap_or(self.items.len()), item);
            }
            status @ ("completed" | "incomplete" | "failed") => {
                let Ended { mut response } = parse(data)?;
                // The event and the response must agree before a reply counts as complete.
                let own = response.status.take().filter(|_| status == "completed");
                response.status = own.or(Some(status.to_owned()));
                self.response = Some(response);
                return Ok(Progress::End);
            }
            _ => {}
        }
        Ok(Progress::Text(String::new()))
    }

    fn finish(self: Box<Self>) -> Result<Option<Draft>, ModelError> {
        let Self { mut items, response } = *self;
        let Some(response) = response else { return Ok(None) };
        let reason = response.incomplete_details.unwrap_or_default().text("reason");
        let finish = match (response.status.as_deref(), reason.as_str()) {
            (None | Some("queued" | "in_progress"), _) => return Ok(None),
            (Some("failed"), _) => {
                return Err(ModelError::new(ModelErrorKind::Server, "the response failed"));
            }
            (Some("completed"), "") => Finish::Complete,
            (_, "max_output_tokens") | (Some("incomplete"), "") => Finish::Truncated,
            (_, "content_filter") => Finish::Refused(reason),
            (Some(status), "") => Finish::Other(status.to_owned()),
            _ => Finish::Other(reason),
        };
        for (position, item) in response.output.into_iter().flatten().enumerate() {
            items.entry(position).or_insert(item);
        }

        let mut output = Output::default();
        items.into_values().try_for_each(|item| output.add(item))?;
        Ok(Some(Draft {
            finish: match finish {
                _ if !output.refusal.is_empty() => Finish::Refused(output.refusal),
                Finish::Complete if output.cut_off => Finish::Truncated,
                other => other,
            },
            // Commentary is talk along the way, and is no part of an answer that follows it.
            text: if output.answer.is_empty() { output.commentary } else { output.answer },
            calls: output.calls,
            raw: (!output.kept.is_empty()).then(|| json(&output.kept)).transpose()?,
            usage: response.usage.and_then(Tokens::usage),
        }))
    }
}

#[derive(Default)]
struct Output {
    answer: String,
    commentary: String,
    refusal: String,
    calls: Vec<ToolCall>,
    cut_off: bool,
    kept: Vec<Json>,
    /// OpenAI refuses reasoning that is sent back without the item that it led to.
    reasoning: Vec<Json>,
}

impl Output {
    fn add(&mut self, raw: Json) -> Result<(), ModelError> {
        let item: Object = parse(raw.get())?;
        self.cut_off |= matches!(item.text("status").as_str(), "incomplete" | "in_progress");
        match item.text("type").as_str() {
            "reasoning" => {
                // With nothing stored, an item that is only an id refers to nothing.
                if item.get("encrypted_content").or(item.get("content")).is_some() {
                    self.reasoning.push(raw);
                }
                return Ok(());
            }
            "function_call" => {
                let arguments = item.arguments("arguments")?;
                self.calls.push(ToolCall::new(item.text("call_id"), item.text("name"), arguments));
            }
            "message" => {
                let commentary = item.text("phase") == "commentary";
                let text = if commentary { &mut self.commentary } else { &mut self.answer };
                for part in parse::<Vec<Object>>(item.get("content").map_or("[]", |c| c.get()))? {
                    text.push_str(&part.text("text"));
                    self.refusal.push_str(&part.text("refusal"));
                }
            }
            _ => {}
        }
        self.kept.append(&mut self.reasoning);
        self.kept.push(raw);
        Ok(())
    }
}
