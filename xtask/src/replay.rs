//! Replays recorded conversations through a real agent, gate, database and trail.
//!
//! The model says what the recorded one said, and each tool returns what it returned then. Tools
//! whose names start with `get_`, `search_` or `list_` are reads, and those with `book_` or
//! `cancel_` are held and then approved.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tulip::core::model::{AssistantMessage, Reply, ToolCall};
use tulip::core::tool::FnTool;
use tulip::core::{Arguments, Message};
use tulip::prelude::*;

#[derive(Deserialize)]
struct Transcript {
    id: String,
    messages: Vec<Recorded>,
}

#[derive(Deserialize)]
struct Recorded {
    role: String,
    content: Option<String>,
    tool_calls: Option<Vec<RecordedCall>>,
}

#[derive(Deserialize)]
struct RecordedCall {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

impl Transcript {
    fn calls(&self) -> impl Iterator<Item = &RecordedCall> {
        self.messages.iter().flat_map(|message| message.tool_calls.iter().flatten())
    }

    fn said_by<'a>(&'a self, role: &'a str) -> impl Iterator<Item = &'a str> {
        let said = self.messages.iter().filter(move |message| message.role == role);
        said.map(|message| message.content.as_deref().unwrap_or_default())
    }
}

pub(crate) async fn run(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
    let transcripts = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let transcripts: Vec<Transcript> = transcripts.into_iter().collect::<Result<_, _>>()?;

    let directory = tempfile::tempdir()?;
    let state = State::open(&directory)?;
    let policy = ControlPolicy::builder()
        .rule(Rule::allow("all"))
        .rule(Rule::hold("commitments").actions(["book_*", "cancel_*"]));
    let gate = state.gate(policy.build()?);
    for transcript in &transcripts {
        replay(transcript, &state, &gate).await.with_context(|| transcript.id.clone())?;
    }

    let (mut admitted, mut held, mut done) = (Vec::new(), 0, 0);
    for record in state.trail().records()? {
        let record = record?;
        let field = |pointer| record.data.pointer(pointer).cloned().unwrap_or_default();
        match (record.event.as_str(), field("/result").as_str()) {
            ("decision", Some("admitted")) => {
                admitted.push(json!(["/action/scope", "/action/name", "/action/args"].map(field)));
            }
            ("decision", Some("held")) => held += 1,
            ("decision", other) => anyhow::bail!("an unexpected decision: {other:?}"),
            ("outcome", _) => done += usize::from(field("/outcome") == "done"),
            _ => {}
        }
    }
    let (mut expected, mut repeated) = (Vec::new(), 0);
    for transcript in &transcripts {
        let mut ids = HashSet::new();
        for RecordedCall { id, function } in transcript.calls() {
            let action =
                Action::new(&function.name).arguments(Arguments::parse(&function.arguments)?);
            expected.push(json!([transcript.id, function.name, action.summary().args]));
            repeated += usize::from(!ids.insert(id));
        }
    }
    ensure!(admitted == expected, "the trail's decisions are not the recorded calls, once each");
    ensure!(done == expected.len(), "only {done} calls have an outcome");
    println!(
        "{} conversations and {} calls, of which {repeated} repeat an id and {held} were held.\n\
         Each call was admitted once and got its own result. The trail of {} records verifies.",
        transcripts.len(),
        expected.len(),
        state.trail().verify()?.records,
    );
    Ok(())
}

async fn replay(transcript: &Transcript, state: &State, gate: &Gate) -> Result<()> {
    let replies = transcript.messages.iter().filter(|message| message.role == "assistant");
    let model = replies.fold(ScriptedModel::new(), |model, message| {
        let calls = message.tool_calls.iter().flatten();
        let calls =
            calls.map(|it| ToolCall::new(&*it.id, &*it.function.name, &*it.function.arguments));
        let text = message.content.clone().unwrap_or_default();
        model.reply(AssistantMessage { text, calls: calls.collect(), raw: None }.into())
    });
    // A recording ends before the model's last word.
    let model = model.reply(Reply::text("Goodbye."));

    let results = Arc::new(Mutex::new(transcript.said_by("tool").map(String::from).collect()));
    let names = BTreeSet::from_iter(transcript.calls().map(|call| call.function.name.as_str()));
    let tools = names.into_iter().map(|name| gate_tool(tool(name, results.clone()), gate));
    let agent =
        Agent::builder(model).system_prompt(String::from_iter(transcript.said_by("system")));
    let agent = agent.tools(tools).store(state.store()).build()?;

    let mut history = Vec::new();
    for prompt in transcript.said_by("user") {
        let input = if history.is_empty() { Input::start } else { Input::follow_up };
        let mut result = agent.run(input(&transcript.id, prompt)).await?;
        while let Some(held) = result.pending().first() {
            state.approvals().approver("supervisor").approve(&held.id).await?;
            result = agent.resume(&result.run).await?;
        }
        result.require_answer()?;
        history = result.transcript;
    }
    let told = history.iter().filter_map(|message| match message {
        Message::Tool(result) => Some(&*result.content),
        _ => None,
    });
    ensure!(told.eq(transcript.said_by("tool")), "the model was not told the recorded results");
    Ok(())
}

fn tool(name: &str, results: Arc<Mutex<VecDeque<String>>>) -> FnTool<Map<String, Value>> {
    let next = move || {
        let result = results.lock().ok().and_then(|mut results| results.pop_front());
        std::future::ready(result.ok_or(CallError::not_done("it ran more often than recorded")))
    };
    match ["get_", "search_", "list_"].iter().any(|prefix| name.starts_with(prefix)) {
        true => read_tool(name, "", move |_| next()),
        false => effect_tool(name, "", move |_, _| next()),
    }
}
