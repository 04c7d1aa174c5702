use serde::Deserialize;
use tulip_gsar::Bucket::{Complementary, Contradicted, Grounded, Ungrounded};
use tulip_gsar::EvidenceType::*;
use tulip_gsar::*;

use crate::support::output;

fn partition(claims: &[(Bucket, EvidenceType)]) -> Partition {
    let claim = |(n, &(bucket, kind))| (bucket, Claim::new(format!("claim {n}"), kind).cite("e1"));
    claims.iter().enumerate().map(claim).collect()
}

fn assess(claims: &[(Bucket, EvidenceType)]) -> (String, Decision) {
    let assessment = Bar::default().assess(&partition(claims), None);
    (assessment.score.to_string(), assessment.decision)
}

#[test]
fn a_well_grounded_report_ships() {
    let claims = [
        (Grounded, ToolMatch),
        (Grounded, ToolMatch),
        (Grounded, SignalMatch),
        (Ungrounded, Inference),
        (Complementary, ComplementaryFinding),
    ];
    assert_eq!(assess(&claims), ("0.8621".into(), Decision::Proceed));
}

#[test]
fn a_report_of_guesses_is_replanned() {
    let claims = [(Ungrounded, Inference), (Ungrounded, Domain)];
    assert_eq!(assess(&claims), ("0.0000".into(), Decision::Replan));
}

#[test]
fn a_contradicted_report_is_withheld_and_the_reason_names_the_claim() {
    let claims = [(Grounded, ToolMatch), (Contradicted, SpecificData)];
    assert_eq!(assess(&claims), ("0.6780".into(), Decision::Regenerate));
    let reason = Bar::default().assess(&partition(&claims), None).reason;
    assert_eq!(reason, "the evidence contradicts \"claim 1\"");
}

#[test]
fn one_report_gets_each_decision_under_three_threshold_profiles() {
    let claims = [(Grounded, ToolMatch), (Grounded, SpecificData), (Ungrounded, Inference)];
    let decisions = [(0.70, 0.50), (0.80, 0.65), (0.95, 0.85)].map(|(proceed, regenerate)| {
        let bar = Bar::from(GsarThresholds::new(proceed, regenerate).unwrap());
        bar.assess(&partition(&claims), None).decision
    });
    assert_eq!(assess(&claims).0, "0.7647");
    assert_eq!(decisions, [Decision::Proceed, Decision::Regenerate, Decision::Replan]);
}

#[test]
fn the_papers_appendix_e_is_regenerated() {
    let claims = [
        (Grounded, ToolMatch),
        (Grounded, SpecificData),
        (Ungrounded, Inference),
        (Contradicted, Inference),
        (Complementary, ComplementaryFinding),
    ];
    assert_eq!(assess(&claims), ("0.7568".into(), Decision::Regenerate));
}

#[test]
fn every_reference_vector_agrees_including_the_exact_ties() {
    #[derive(Deserialize)]
    struct Vector {
        partition: Partition,
        rho: f64,
        proceed: f64,
        regenerate: f64,
        score: f64,
        decision: Decision,
    }
    let lines: Vec<_> = include_str!("fixtures/vectors.jsonl").lines().collect();
    assert_eq!(lines.len(), 300);
    for (number, line) in lines.into_iter().enumerate() {
        let v: Vector = serde_json::from_str(line).unwrap();
        let score = gsar_score(&v.partition, &Weights::default().with_rho(v.rho).unwrap());
        let decision = decide(score, &GsarThresholds::new(v.proceed, v.regenerate).unwrap());
        assert!((score.value() - v.score).abs() < 1e-9, "{score:?} for {line}");
        assert_eq!(decision, v.decision, "{line}");
        assert!(number < 300 - 59 || [v.proceed, v.regenerate].contains(&score.value()), "{line}");
    }
}

#[test]
fn settings_out_of_range_or_out_of_order_are_refused() {
    for bad in [f64::NAN, f64::INFINITY, -0.1, 1.01, 1e300] {
        assert!(Weights::default().with(Domain, bad).is_err());
        assert!(Weights::default().with_rho(bad).is_err());
        assert!(GsarThresholds::new(bad, 0.5).is_err());
    }
    assert_eq!(
        GsarThresholds::new(0.6, 0.6).unwrap_err().to_string(),
        "the regenerate threshold (0.6) must be below the proceed one (0.6)"
    );
    assert_eq!(Weights::default().with_rho(-0.0).unwrap().rho(), 0.0);
    assert_eq!(GsarThresholds::new(0.8, 0.65).unwrap(), GsarThresholds::default());
}

#[test]
fn the_bar_refuses_what_the_bare_score_would_ship() {
    let refuted = [(Grounded, ToolMatch), (Grounded, ToolMatch), (Contradicted, ToolMatch)];
    assert_eq!(assess(&refuted), ("0.8000".into(), Decision::Regenerate));
    let lone = [(Complementary, ComplementaryFinding)];
    assert_eq!(assess(&lone), ("1.0000".into(), Decision::Replan));

    let copies = ["It is up", "it is  UP.", "**It is up!**", "It is up\u{200b}", "It is up"];
    let padded = copies.into_iter().fold(partition(&[(Ungrounded, ToolMatch)]), |p, text| {
        p.with(Grounded, Claim::new(text, ToolMatch).cite("e1"))
    });
    assert!(gsar_score(&padded, &Weights::default()).value() > 0.8);
    assert_eq!(Bar::default().assess(&padded, None).score.value(), 0.5);
}

#[test]
fn a_claim_in_two_buckets_counts_in_the_worse() {
    let both = partition(&[(Grounded, ToolMatch)]).with(Ungrounded, Claim::new("Claim 0", Domain));
    let assessed = Bar::default().assess(&both, None).partition;
    assert_eq!((assessed.grounded.len(), assessed.ungrounded.len()), (0, 1));
}

#[test]
fn a_claim_with_no_reference_or_a_dangling_one_is_ungrounded() {
    let (claim, evidence) = (Claim::new("It is up", ToolMatch), output("up"));
    let score = |claim: Claim, evidence| {
        Bar::default().assess(&Partition::new().with(Grounded, claim), evidence).score.value()
    };
    assert_eq!(score(claim.clone(), None), 0.0);
    assert_eq!(score(claim.clone().cite(" "), None), 0.0);
    assert_eq!(score(claim.clone().cite("e9"), None), 1.0);
    assert_eq!(score(claim.clone().cite("e1").cite("e9"), Some(&evidence)), 0.0);
    assert_eq!(score(claim.cite("e1"), Some(&evidence)), 1.0);
}
