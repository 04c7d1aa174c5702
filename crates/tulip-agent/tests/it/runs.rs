//! Conversations, resuming, and who owns a run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tulip_agent::{Agent, AgentError, AgentErrorKind, Input, RunResult};
use tulip_core::model::{AssistantMessage, ModelErrorKind, ProviderData, Reply};
use tulip_core::tool::read_tool;
use tulip_core::{ManualClock, MemoryStore, Message, ModelError};
use tulip_models::ScriptedModel;

use crate::{Number, doubler, n, texts};

fn kind(result: Result<RunResult, AgentError>) -> AgentErrorKind {
    result.unwrap_err().kind
}

#[tokio::test]
async fn a_conversation_goes_on_in_another_agent_with_its_first_prompt_and_raw_blocks() {
    let raw =
        ProviderData { provider: "mock".into(), json: "{ \"sig\":1e0,\"a\":\"\\u00e9\" }".into() };
    let first = AssistantMessage { text: "Hello.".into(), calls: vec![], raw: Some(raw) };
    let model = ScriptedModel::new().reply(first.clone().into()).respond(move |request| {
        assert_eq!(
            (request.system, &request.messages[1]),
            (Some("Old."), &Message::Assistant(first))
        );
        Ok(Reply::text("Bye."))
    });
    let store = MemoryStore::new();
    let agent =
        |system| doubler(&model).store(store.clone()).system_prompt(system).build().unwrap();

    let run = agent("Old.").run("Hi.").await.unwrap().run;
    let result = agent("New.").run(Input::follow_up(run, "Go away.")).await.unwrap();
    assert_eq!(texts(&result.transcript), ["Hi.", "Hello.", "Go away.", "Bye."]);
    assert_eq!(result.metrics.iterations, 1);
}

#[tokio::test]
async fn a_run_whose_model_failed_resumes_without_repeating_its_calls() {
    let overflow = ModelError::new(ModelErrorKind::ContextOverflow, "too long");
    let model = ScriptedModel::new().call("double", n(1)).respond(|_| Err(overflow)).say("2");
    let agent = doubler(&model).store(MemoryStore::new()).build().unwrap();

    let error = agent.run("Go.").await.unwrap_err();
    assert!(
        matches!(&error.kind, AgentErrorKind::Model(it) if it.kind == ModelErrorKind::ContextOverflow)
    );
    assert_eq!(agent.unfinished().await.unwrap()[0].run, error.run);
    let result = agent.resume(error.run).await.unwrap();
    assert_eq!(
        (texts(&result.transcript), result.metrics.tool_calls),
        (vec!["Go.", "", "2", "2"], 1)
    );
}

#[tokio::test]
async fn a_run_that_is_missing_taken_or_anothers_is_refused_by_name() {
    let (model, store) = (ScriptedModel::new().say("Hello."), MemoryStore::new());
    let agent = |name| doubler(&model).store(store.clone()).name(name).build().unwrap();
    agent("a").run(Input::start("t/1", "Hi.")).await.unwrap();

    assert!(matches!(
        kind(agent("a").run(Input::start("t/1", "Hi.")).await),
        AgentErrorKind::Exists
    ));
    assert!(matches!(kind(agent("a").resume("t").await), AgentErrorKind::NotFound));
    assert!(matches!(kind(agent("b").resume("t/1").await), AgentErrorKind::OtherAgent(_)));
    let storeless = doubler(&model).build().unwrap();
    assert!(matches!(kind(storeless.resume("t/1").await), AgentErrorKind::NoStore));
    assert_eq!(agent("a").unfinished().await.unwrap(), []);
    assert_eq!(agent("a").resume("t/1").await.unwrap().answer(), Some("Hello."));
}

#[tokio::test(start_paused = true)]
async fn a_live_worker_keeps_its_run_and_a_stalled_one_is_shut_out() {
    let (store, clock, go) = (MemoryStore::new(), ManualClock::default(), Arc::new(Notify::new()));
    let model = ScriptedModel::new().call("slow", n(1)).say("Done.");
    let worker = |is_slow: bool| {
        let go = go.clone();
        let slow = read_tool("slow", "", async move |_: Number| {
            if is_slow {
                go.notified().await;
            }
            Ok(is_slow)
        });
        let agent = Agent::builder(model.clone()).tool(slow.deadline(Duration::from_hours(1)));
        agent.store(store.clone()).clock(clock.clone()).build().unwrap()
    };
    let (first, second) = (worker(true), worker(false));
    let running = tokio::spawn({
        let first = first.clone();
        async move { first.run(Input::start("job", "Go.")).await }
    });

    for _ in 0..9 {
        clock.advance(Duration::from_secs(11));
        tokio::time::sleep(Duration::from_secs(11)).await;
        assert!(matches!(kind(first.resume("job").await), AgentErrorKind::Busy));
        assert!(matches!(kind(second.resume("job").await), AgentErrorKind::Busy));
        assert_eq!(second.unfinished().await.unwrap(), []);
    }
    clock.advance(Duration::from_secs(31));
    let taken_over = second.resume("job").await.unwrap();
    go.notify_one();
    assert!(matches!(kind(running.await.unwrap()), AgentErrorKind::Busy));
    assert_eq!(texts(&taken_over.transcript), ["Go.", "", "false", "Done."]);
    assert_eq!(first.resume("job").await.unwrap(), taken_over);
}
