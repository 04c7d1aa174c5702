//! Events and spans.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};
use tulip_agent::{Event, Input};
use tulip_core::Outcome;
use tulip_core::model::{Reply, ToolCall, Usage};
use tulip_models::ScriptedModel;

use crate::{collect, doubler, n};

#[tokio::test]
async fn a_stream_tells_each_step_in_order() {
    let agent = doubler(&ScriptedModel::new().call("double", n(2)).say("Four.")).build().unwrap();
    let mut events = collect(agent.stream(Input::start("r", "Go."))).await;
    assert!(matches!(events.pop(), Some(Event::Finished(it)) if it.answer() == Some("Four.")));
    let call = ToolCall::new("call_1", "double", r#"{"n":2}"#);
    let expected = [
        Event::Started("r".into()),
        Event::Thinking { iteration: 1 },
        Event::ToolStarted(call.clone()),
        Event::ToolFinished(call, Outcome::done("4")),
        Event::Thinking { iteration: 2 },
        Event::Text("Four.".into()),
    ];
    assert_eq!(events, expected);
}

/// Writes down every field of every span and event.
#[derive(Clone, Default)]
struct Fields(Arc<Mutex<String>>);

impl tracing::field::Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        write!(self.0.lock(), "{field}={value:?} ").unwrap();
    }
}

impl Subscriber for Fields {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut self.clone());
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut self.clone());
    }
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut self.clone());
    }
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn spans_have_the_gen_ai_names_and_no_prompt_argument_or_result() {
    let fields = Fields::default();
    // A subscriber for one thread would race with other tests for tracing's cache of interest.
    tracing::subscriber::set_global_default(fields.clone()).unwrap();
    let usage = Some(Usage { input_tokens: 123, ..Usage::default() });
    let model = ScriptedModel::new().call("double", n(7_654_321));
    let model = model.reply(Reply { usage, ..Reply::text("private") });
    doubler(&model).name("desk").build().unwrap().run_sync("private").unwrap();

    let fields = fields.0.lock();
    for expected in [
        "gen_ai.agent.name=\"desk\"",
        "gen_ai.operation.name=\"chat\" gen_ai.provider.name=\"mock\"",
        "gen_ai.tool.name=\"double\"",
        "gen_ai.usage.input_tokens=123",
    ] {
        assert!(fields.contains(expected), "{expected}");
    }
    assert!(!["private", "7654321", "15308642"].iter().any(|it| fields.contains(it)));
}
