//! How the calls of one reply are scheduled, and which tools an agent accepts.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tulip_agent::{Agent, BuildError};
use tulip_core::tool::{effect_tool, read_tool};
use tulip_models::ScriptedModel;

use crate::{Number, doubler, n, texts};

#[tokio::test(start_paused = true)]
async fn reads_overlap_effects_keep_their_place_and_results_keep_the_models_order() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let work = {
        let log = log.clone();
        async move |it: Number| {
            log.lock().push(format!("+{}", it.n));
            tokio::time::sleep(Duration::from_secs(it.n.into())).await;
            log.lock().push(format!("-{}", it.n));
            Ok(it.n)
        }
    };
    let calls = [("read", 9), ("read", 2), ("read", 9), ("write", 8), ("write", 1), ("read", 3)];
    let model = ScriptedModel::new().calls(calls.map(|(tool, it)| (tool, n(it)))).say("Done.");
    let agent = Agent::builder(model)
        .tool(read_tool("read", "", work.clone()).idempotent())
        .tool(effect_tool("write", "", move |it, _| async move { work(it).await }).ungated());

    let result = agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(log.lock().join(" "), "+9 +2 -2 -9 +8 -8 +1 -1 +3 -3");
    assert_eq!(texts(&result.transcript)[2..8], ["9", "2", "9", "8", "1", "3"]);
}

#[test]
fn an_unsafe_or_ambiguous_set_of_tools_is_refused_at_start_up() {
    let build = |tool| doubler(&ScriptedModel::new()).tool(tool).build().map(drop);
    let effect = |name| effect_tool(name, "", async |_: Number, _| Ok(()));
    assert_eq!(build(effect("pay")), Err(BuildError::Ungated("pay".into())));
    assert_eq!(build(effect("pay").ungated()), Ok(()));
    assert_eq!(build(effect("double").ungated()), Err(BuildError::DuplicateTool("double".into())));
    let scalar =
        Agent::builder(ScriptedModel::new()).tool(read_tool("t", "", async |_: u8| Ok(())));
    assert!(matches!(scalar.build(), Err(BuildError::FaultyTool { .. })));
}

#[tokio::test]
async fn blocking_use_works_inside_a_runtime_too() {
    let model = ScriptedModel::new().call("double", n(4)).say("8");
    assert_eq!(doubler(&model).build().unwrap().run_sync("Go.").unwrap().answer(), Some("8"));
}

#[test]
fn a_reply_with_too_many_calls_runs_none_of_them() {
    for (count, errors, said) in [(1024, 0, "2"), (1025, 1025, "at most 1,024 calls")] {
        let model = ScriptedModel::new().calls(vec![("double", n(1)); count]).say("Done.");
        let result = doubler(&model).build().unwrap().run_sync("Go.").unwrap();
        assert_eq!((result.metrics.tool_errors, result.answer()), (errors, Some("Done.")));
        assert!(texts(&result.transcript)[2].contains(said));
    }
}

#[tokio::test(start_paused = true)]
async fn at_most_32_reads_run_at_a_time() {
    let slow = read_tool("slow", "", async |_: Number| {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(())
    });
    let reply = |model: ScriptedModel, count| model.calls(vec![("slow", n(1)); count]).say("Done.");
    let model = [32, 33].into_iter().fold(ScriptedModel::new(), reply);
    let agent = Agent::builder(model).tool(slow).build().unwrap();
    for seconds in [1, 2] {
        let start = tokio::time::Instant::now();
        agent.run("Go.").await.unwrap();
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[test]
fn cutting_a_long_result_never_makes_up_a_value() {
    for text in ["cards card_11 card_73345", r#"["card_11","card_73345"]"#, "id,card_11,card_73345"]
    {
        let model = ScriptedModel::new().call("cards", n(0)).say("Done.");
        let cards = read_tool("cards", "", async move |_: Number| Ok(text));
        let agent = Agent::builder(model).tool(cards).max_result_bytes(text.find('5').unwrap());
        let seen = agent.build().unwrap().run_sync("Go.").unwrap().evidence;
        let found = ["card_11", "card_7334"].map(|it| seen.tool_returned(&it.into(), |_| true));
        assert_eq!(found, [true, false], "{text}");
    }
}
