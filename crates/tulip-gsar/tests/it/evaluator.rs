use std::future::{pending, ready};
use std::time::Duration;

use tulip_core::{BoxFuture, Source};
use tulip_gsar::Decision::{Proceed, Regenerate, Replan};
use tulip_gsar::*;

use crate::support::{credulous, output};

const NEARLY: &str = "web-01 is up. web-02 is up. web-03 is up.";

fn run(evaluator: GsarEvaluator, rewritten: &str, gathered: &str) -> GsarResult {
    pollster::block_on(evaluator.run(
        NEARLY,
        output("web-01 up\nweb-02 up"),
        |_| ready(Ok(rewritten.to_owned())),
        |Revision { draft, mut evidence, .. }| async move {
            evidence.push(Source::tool("probe"), gathered);
            Ok((draft, evidence))
        },
    ))
}

fn decisions(result: &GsarResult) -> Vec<Decision> {
    result.trajectory.iter().map(Evaluation::decision).collect()
}

#[test]
fn a_rewrite_that_drops_the_invention_passes() {
    let result = run(GsarEvaluator::new(credulous), "web-01 is up.", "");
    assert_eq!((result.report(), result.rewrites, result.replans), (Some("web-01 is up."), 1, 0));
    assert_eq!(decisions(&result), [Regenerate, Proceed]);
}

#[test]
fn with_no_rewrites_a_replan_can_find_the_missing_evidence() {
    let result = run(GsarEvaluator::new(credulous).max_rewrites(0), "", "web-03 up");
    assert_eq!((result.report(), result.rewrites, result.replans), (Some(NEARLY), 0, 1));
}

#[test]
fn a_rewrite_that_never_improves_is_replanned_and_then_degraded_within_budget() {
    let result = run(GsarEvaluator::new(credulous), NEARLY, "nothing new");
    assert_eq!((result.report(), result.rewrites, result.replans), (None, 6, 2));
    assert_eq!(decisions(&result), [Regenerate; 9]);
    let reason = "the score, 0.6667, is below 0.8".to_owned();
    assert_eq!(result.outcome, GsarOutcome::Degraded { ungrounded_draft: NEARLY.into(), reason });
}

#[test]
fn a_hook_that_fails_ends_the_loop_as_degraded() {
    let result = pollster::block_on(GsarEvaluator::new(credulous).run(
        "web-09 is up.",
        output("web-01 up"),
        |_| pending(),
        |_| ready(Err("no network".into())),
    ));
    assert!(
        matches!(result.outcome, GsarOutcome::Degraded { reason, .. } if reason.contains("no network"))
    );
}

#[test]
fn a_judge_that_hangs_or_panics_has_abstained_and_the_loop_replans() {
    struct Hangs;
    impl Judge for Hangs {
        fn judge<'a>(&'a self, _: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
            Box::pin(pending())
        }
    }
    let panics = |_: Case<'_>| -> JudgeOutput { panic!("a fault in the judge") };
    for evaluator in [GsarEvaluator::new(Hangs).timeout(Duration::ZERO), GsarEvaluator::new(panics)]
    {
        let result = run(evaluator, "", "");
        assert_eq!((result.report(), decisions(&result)), (None, vec![Replan; 3]));
        assert!(result.trajectory.iter().all(Evaluation::abstained));
    }
}

#[test]
fn the_loop_can_run_on_a_threaded_runtime() {
    fn send<F: Future + Send>(future: F) -> F {
        future
    }
    let evaluator = GsarEvaluator::new(credulous);
    let run = evaluator.run("web-01 is up.", output("web-01 up"), |_| pending(), |_| pending());
    assert_eq!(pollster::block_on(send(run)).decision, Proceed);
}
