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
