//! Reflexion: after each round of calls, was that step right?

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};
use tracing::Instrument;
use tulip_core::model::{Finish, Reply, Request, ToolCall, Usage};
use tulip_core::{Arguments, Digest, Message};

use super::Driver;
use crate::journal::Entry;
use crate::state::State;
use crate::{Event, ReflectEvent};

const QUESTION: &str = "Pause and look at your last calls and their results. Was that the right \
    step toward what the user asked for? Reply with only a JSON object: \
    {\"reason\": one sentence, \"right\": true or false}.";

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "type": "object",
        "properties": {"reason": {"type": "string"}, "right": {"type": "boolean"}},
        "required": ["reason", "right"],
        "additionalProperties": false,
    })
});

#[derive(Deserialize)]
struct Reflection {
    reason: String,
    right: bool,
}

impl Driver<'_> {
    pub(super) async fn reflect(&self, state: &mut State) -> Entry {
        let (event, usage) = match is_looping(state) {
            true => (ReflectEvent::Looping, Usage::default()),
            false => self.ask_if_right(state).await,
        };
        self.listener.tell(|| Event::Reflect(event.clone()));
        Entry::Reflected { event, usage }
    }

    async fn ask_if_right(&self, state: &mut State) -> (ReflectEvent, Usage) {
        // The question is an aside, and does not stay in the history.
        state.messages.push(Message::user(QUESTION));
        let system = self.system(state);
        let request = Request {
            system: system.as_deref(),
            messages: &state.messages,
            tools: &self.config.specs,
            forbid_calls: true,
            output_schema: Some(&SCHEMA),
        };
        let reply = self.config.model.complete(request).instrument(self.chat_span()).await;
        drop(system);
        state.messages.pop();

        let Reply { message, finish, usage } = match reply {
            Ok(reply) => reply,
            Err(error) => return (ReflectEvent::Failed(error.to_string()), Usage::default()),
        };
        let event = match serde_json::from_str(&message.text) {
            _ if finish != Finish::Complete => ReflectEvent::Failed("it was not finished".into()),
            Ok(Reflection { right: true, .. }) => ReflectEvent::OnTrack,
            Ok(Reflection { reason, .. }) => ReflectEvent::OffTrack(reason),
            Err(error) => ReflectEvent::Failed(format!("it was not the JSON asked for: {error}")),
        };
        (event, usage.unwrap_or_default())
    }
}

/// Whether the latest rounds on this prompt went A A, or A B A B.
fn is_looping(state: &State) -> bool {
    let replies = state.messages.iter().rev().filter_map(|message| match message {
        Message::Assistant(reply) => Some(round(&reply.calls)),
        _ => None,
    });
    let on_this_prompt = state.prompt.progress.metrics.iterations.min(4) as usize;
    match Vec::from_iter(replies.take(on_this_prompt)).as_slice() {
        [a, b, ..] if a == b => true,
        [a, b, c, d] => (a, b) == (c, d),
        _ => false,
    }
}

/// A round's calls, whatever their order and spelling.
fn round(calls: &[ToolCall]) -> Vec<Digest> {
    let mut digests = Vec::from_iter(calls.iter().map(|call| {
        let digest = Digest::builder("tulip.round").text(&call.name);
        match Arguments::parse(&call.arguments) {
            Ok(arguments) => digest.json(arguments.as_value()).finish(),
            Err(_) => digest.text(&call.arguments).finish(),
        }
    }));
    digests.sort_unstable();
    digests
}
