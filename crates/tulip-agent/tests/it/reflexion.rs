//! Reflexion.

use tulip_agent::{Event, ReflectEvent};
use tulip_core::ModelError;
use tulip_core::model::ModelErrorKind;
use tulip_models::ScriptedModel;

use crate::{collect, doubler, n, texts};

const RIGHT: &str = r#"{"reason": "fine", "right": true}"#;

async fn reflections(model: ScriptedModel) -> (Vec<ReflectEvent>, Vec<String>) {
    let mut events = collect(doubler(&model).reflexion(true).build().unwrap().stream("Go.")).await;
    let Some(Event::Finished(result)) = events.pop() else { panic!() };
    let reflections = Vec::from_iter(events.into_iter().filter_map(|event| match event {
        Event::Reflect(event) => Some(event),
        _ => None,
    }));
    assert_eq!(result.metrics.reflexion_evaluations, reflections.len() as u64);
    assert_eq!((result.answer(), model.remaining()), (Some("Done."), 0));
    (reflections, texts(&result.transcript).into_iter().map(Into::into).collect())
}

#[tokio::test]
async fn a_wrong_step_asks_for_a_new_plan_and_a_right_one_leaves_no_trace() {
    let wrong = r#"{"reason": "Wrong number.", "right": false}"#;
    let model =
        ScriptedModel::new().call("double", n(1)).say(wrong).call("double", n(2)).say(RIGHT);
    let (events, texts) = reflections(model.say("Done.")).await;
    assert_eq!(events, [ReflectEvent::OffTrack("Wrong number.".into()), ReflectEvent::OnTrack]);
    assert!(texts[3].contains("Wrong number.") && texts[3].contains("new plan"));
    assert_eq!(texts[4..], ["", "4", "Done."]);
}

#[tokio::test]
async fn repeated_and_alternating_calls_are_caught_without_asking_the_model() {
    let step = |model: ScriptedModel, it| model.call("double", n(it)).say(RIGHT);
    let repeated = step(ScriptedModel::new(), 1).call("double", serde_json::json!({"n": 1.0}));
    assert_eq!(reflections(repeated.say("Done.")).await.0[1], ReflectEvent::Looping);
    let alternating = [1, 2, 1].into_iter().fold(ScriptedModel::new(), step).call("double", n(2));
    assert_eq!(reflections(alternating.say("Done.")).await.0[3], ReflectEvent::Looping);
}

#[tokio::test]
async fn a_failed_reflection_is_reported_and_the_run_goes_on() {
    let down = ModelError::new(ModelErrorKind::Server, "down");
    let model = ScriptedModel::new().call("double", n(1)).respond(|_| Err(down));
    let (events, _) = reflections(model.call("double", n(2)).say("Sure!").say("Done.")).await;
    assert!(matches!(events[..], [ReflectEvent::Failed(_), ReflectEvent::Failed(_)]));
}
