//! Reviewers and typed answers.

use tulip_agent::{Event, RunStatus};
use tulip_core::model::Reply;
use tulip_core::review::{Draft, Review, Ruling};
use tulip_core::{BoxFuture, Reviewer, Source};
use tulip_models::ScriptedModel;

use crate::{Number, collect, doubler, n, texts};

struct Ruled(fn(Draft<'_>) -> Ruling);

impl Reviewer for Ruled {
    fn review<'a>(&'a self, draft: Draft<'a>) -> BoxFuture<'a, Review> {
        Box::pin(async move { self.0(draft).into() })
    }
}

#[tokio::test]
async fn a_rewrite_has_no_tools_more_work_has_them_and_no_draft_is_streamed() {
    let model =
        ScriptedModel::new().say("a").call("double", n(1)).say("b").call("double", n(2)).say("c");
    let reviewer = Ruled(|draft| match (draft.text, draft.rewrites, draft.replans) {
        ("a", 0, 0) => Ruling::Rewrite { feedback: "again".into() },
        ("b", 1, 0) => Ruling::MoreWork { feedback: "dig".into() },
        ("c", 0, 1) => Ruling::Accept { answer: "C".into() },
        other => panic!("{other:?}"),
    });
    let events = collect(doubler(&model).reviewer(reviewer).build().unwrap().stream("Go.")).await;

    let Some(Event::Finished(result)) = events.last() else { panic!() };
    let refused = "This call was not run: no tool may be called now, so give your answer.";
    assert_eq!(
        texts(&result.transcript),
        ["Go.", "a", "again", "", refused, "b", "dig", "", "4", "c"]
    );
    assert_eq!(result.answer(), Some("C"));
    assert!(!events.iter().any(|event| matches!(event, Event::Text(_))));
    let said = result.evidence.items().iter().filter(|item| item.source == Source::User);
    assert_eq!(said.count(), 1, "feedback is not evidence");
}

#[test]
fn every_reviewer_must_accept() {
    let agent = doubler(&ScriptedModel::new().say("draft"))
        .reviewer(Ruled(|draft| Ruling::Accept { answer: draft.text.to_uppercase() }))
        .reviewer(Ruled(|draft| Ruling::Withhold { reason: format!("saw {}", draft.text) }));
    let result = agent.build().unwrap().run_sync("Go.").unwrap();
    let withheld =
        RunStatus::Withheld { reason: "saw DRAFT".into(), unverified_draft: "draft".into() };
    assert_eq!(result.status, withheld);
    assert!(result.require_answer().unwrap_err().reason.contains("saw DRAFT"));
}

#[test]
fn an_answer_of_the_wrong_type_is_sent_back_with_the_schema_enforced() {
    let model = ScriptedModel::new()
        .respond(|request| {
            assert!(request.output_schema.is_none() && request.system.unwrap().contains("\"n\""));
            Ok(Reply::text("It is 8."))
        })
        .respond(|request| {
            assert!(request.output_schema.is_some() && request.forbid_calls);
            Ok(Reply::text(r#"{"n": 8.0}"#))
        });
    let result = doubler(&model).output::<Number>().build().unwrap().run_sync("Go.").unwrap();
    assert_eq!(result.output::<Number>().unwrap().n, 8);
}

#[test]
fn an_answer_that_never_fits_its_type_is_withheld() {
    let model = (0..9).fold(ScriptedModel::new(), |model, _| model.say(r#"{"n": -1}"#));
    let result = doubler(&model).output::<Number>().build().unwrap().run_sync("Go.").unwrap();
    assert!(
        matches!(result.status, RunStatus::Withheld { .. }) && result.output::<Number>().is_err()
    );
    assert_eq!(model.requests(), 4);
}
