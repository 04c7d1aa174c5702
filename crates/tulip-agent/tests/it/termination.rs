//! When the loop stops.

use std::time::Duration;

use tulip_agent::{
    MaxIterations, MaxTokens, Progress, RunStatus, Termination, TimeLimit, ToolCalled,
};
use tulip_core::ManualClock;
use tulip_core::model::{Finish, Reply, ToolCall, Usage};
use tulip_models::ScriptedModel;

use crate::doubler;

/// How many turns an endless model gets, where each takes a second and 10 tokens.
fn turns(condition: impl Termination) -> u64 {
    let clock = ManualClock::default();
    let model = (0..99).fold(ScriptedModel::new(), |model, _| {
        let clock = clock.clone();
        model.respond(move |_| {
            clock.advance(Duration::from_secs(1));
            let usage = Some(Usage { input_tokens: 7, output_tokens: 3, ..Usage::default() });
            Ok(Reply { usage, ..Reply::calls([ToolCall::new("1", "double", r#"{"n": 1}"#)]) })
        })
    });
    let agent = doubler(&model).clock(clock).stop_when(condition).build().unwrap();
    let result = agent.run_sync("Go.").unwrap();
    assert!(matches!(result.status, RunStatus::Stopped { .. }));
    result.metrics.iterations
}

#[test]
fn each_condition_stops_the_loop_and_they_compose() {
    assert_eq!(turns(MaxIterations(3)), 3);
    assert_eq!(turns(MaxTokens(45)), 5);
    assert_eq!(turns(TimeLimit(Duration::from_secs(60))), 60);
    assert_eq!(turns(ToolCalled::new("double")), 1);
    assert_eq!(turns(|progress: &Progress| progress.metrics.tool_calls == 4), 4);
    assert_eq!(turns(MaxIterations(3).and(MaxTokens(45))), 5);
    assert_eq!(turns(MaxIterations(3).or(MaxTokens(45))), 3);
}

#[test]
fn a_condition_that_may_never_be_met_leaves_the_default_bound_in_force() {
    assert_eq!(turns(ToolCalled::new("never")), 50);
    assert_eq!(turns(MaxIterations(70).and(ToolCalled::new("never"))), 50);
    assert_eq!(turns(MaxIterations(70).or(ToolCalled::new("never"))), 70);
}

#[test]
fn text_that_did_not_end_cleanly_is_never_the_answer() {
    let answer = |finish| {
        let model =
            ScriptedModel::new().reply(Reply { finish, ..Reply::text("Half") }).say("Whole.");
        doubler(&model).build().unwrap().run_sync("Go.").unwrap().answer().map(String::from)
    };
    for finish in [Finish::Truncated, Finish::Refused("no".into()), Finish::Other("abort".into())] {
        assert_eq!(answer(finish), None);
    }
    assert_eq!(answer(Finish::Paused).unwrap(), "Whole.");
}
