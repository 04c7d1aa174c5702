//! Measuring judges, and fitting the embedded judge's cuts.

use pollster::block_on;
use serde_json::json;
use tulip_core::entailment::{Pair, Relation};
use tulip_gsar::Bucket::{Complementary, Contradicted, Grounded, Ungrounded};
use tulip_gsar::{
    Calibration, CalibrationError, Case, Confusion, EmbeddedJudge, GsarEvaluator, JudgeOutput,
    LabelledClaim,
};

use crate::embedded::{NEUTRAL, StandIn};
use crate::support::{credulous, output};

/// A model that tells true from false, and is too timid for the default cuts.
fn timid(id: &'static str) -> EmbeddedJudge {
    let rule = |pair: &Pair| match pair.hypothesis.contains("stopped") {
        true => Relation { entailment: 0.02, contradiction: 0.1 },
        false => NEUTRAL,
    };
    EmbeddedJudge::new(StandIn::new(id, rule))
}

fn claims(count: usize) -> Vec<LabelledClaim> {
    let claim = |n: usize| {
        let (claim, label) =
            [("The pump stopped.", Grounded), ("The pump burst.", Ungrounded)][n % 2];
        LabelledClaim {
            claim: claim.into(),
            evidence: output(&format!("Pump {} halted.", n / 2)),
            label,
        }
    };
    (0..count).map(claim).collect()
}

#[test]
fn balanced_accuracy_weighs_both_kinds_of_claim_alike() {
    let mut pairs = vec![(Grounded, Grounded), (Complementary, Contradicted)];
    assert_eq!(Confusion::from_iter(pairs.clone()).balanced_accuracy(), None);
    pairs.extend([(Contradicted, Ungrounded); 8]);
    let confusion = Confusion::from_iter(pairs);
    assert_eq!((confusion.total(), confusion.balanced_accuracy()), (10, Some(0.75)));
    assert_eq!(confusion.false_contradictions(), Some(0.5));
    assert_eq!(json!(confusion)["contradicted"]["ungrounded"], 8);
}

#[test]
fn a_measurement_counts_the_exact_checks_and_fails_if_the_judge_does() {
    let claim = "It is up. It took 9 ms.".to_owned();
    let claims = [LabelledClaim { claim, evidence: output("up in 7 ms"), label: Contradicted }];
    let measured = block_on(GsarEvaluator::new(credulous).measure(&claims, || ())).unwrap();
    assert_eq!(measured.confusion, Confusion::from_iter([(Contradicted, Ungrounded)]));

    let down = GsarEvaluator::new(|_: Case<'_>| JudgeOutput::abstain("no key"));
    let error = block_on(down.measure(&claims, || ())).unwrap_err();
    assert_eq!(error.to_string(), "claim 1: the judge abstained: no key");
}

#[test]
fn fitted_cuts_are_cross_validated_saved_and_used() {
    let (claims, mut done) = (claims(40), 0);
    let fit = block_on(timid("a").calibrate(&claims, || done += 1)).unwrap();
    assert_eq!((done, fit.cross_validated.total()), (40, 40));
    assert_eq!(fit.before.balanced_accuracy(), Some(0.5));
    assert_eq!(fit.cross_validated.balanced_accuracy(), Some(1.0));

    let file = tempfile::NamedTempFile::new().unwrap();
    fit.calibration.save(&file).unwrap();
    let judge = timid("a").calibrated(&Calibration::load(&file).unwrap()).unwrap();
    let measured = block_on(GsarEvaluator::new(judge).measure(&claims, || ())).unwrap();
    assert_eq!(measured.confusion, fit.cross_validated);
    assert!(matches!(
        timid("b").calibrated(&fit.calibration),
        Err(CalibrationError::OtherModel { .. })
    ));
}

#[test]
fn bad_cuts_too_few_claims_and_other_files_are_refused() {
    let too_few = block_on(timid("a").calibrate(&claims(19), || ())).unwrap_err();
    assert!(matches!(too_few, CalibrationError::TooFew { supported: 10, other: 9 }));

    let calibration = |version, grounded| {
        let cuts = json!({"grounded": grounded, "contradicted": 0.99, "unsure": [0.0, 1.0]});
        serde_json::from_value(json!({"version": version, "model": "a", "cuts": cuts})).unwrap()
    };
    assert!(timid("a").calibrated(&calibration(1, 0.5)).is_ok());
    for (version, grounded) in [(2, 0.5), (1, 0.0), (1, 1.5)] {
        let refused = timid("a").calibrated(&calibration(version, grounded));
        assert!(matches!(refused, Err(CalibrationError::Invalid(_))), "{version} {grounded}");
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "my labels").unwrap();
    assert!(Calibration::save(&calibration(1, 0.5), &file).is_err());
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "my labels");
}
