//! The loop by itself, with no gate.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod answers;
mod calls;
mod observing;
mod reflexion;
mod runs;
mod termination;

use serde_json::{Value, json};
use tulip_agent::{Agent, AgentBuilder, Event, Events};
use tulip_core::Message;
use tulip_core::tool::read_tool;
use tulip_models::ScriptedModel;

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Number {
    n: u32,
}

fn n(n: u32) -> Value {
    json!({ "n": n })
}

/// An agent with one tool, `double`.
fn doubler(model: &ScriptedModel) -> AgentBuilder {
    let double = read_tool("double", "Doubles a number.", async |it: Number| Ok(it.n * 2));
    Agent::builder(model.clone()).tool(double)
}

async fn collect(mut events: Events) -> Vec<Event> {
    let mut all = Vec::new();
    while let Some(event) = events.next().await {
        all.push(event.unwrap());
    }
    all
}

fn texts(messages: &[Message]) -> Vec<&str> {
    let texts = messages.iter().map(|message| match message {
        Message::User(text) => &**text,
        Message::Assistant(reply) => &reply.text,
        Message::Tool(result) => &result.content,
    });
    texts.collect()
}
