use serde_json::json;
use tulip_core::{Evidence, Source};
use tulip_gsar::*;

use crate::support::{call, evidence};

fn scans() -> Evidence {
    let failed =
        Source::ToolError { name: "scan".into(), arguments: r#"{"host":"web-04"}"#.into() };
    evidence([
        (call("scan", "{}"), "web-01 beacons to 203.0.113.9\nweb-02 is idle"),
        (call("scan", "{}"), "web-03 is idle, as is the payments db"),
        (failed, "web-04 is unreachable"),
    ])
}

fn candidate(asset: &str) -> Candidate {
    Candidate::new("Beacon", Severity::High, asset)
}

fn claiming(text: &str, reference: &str) -> Partition {
    Partition::new()
        .with(Bucket::Grounded, Claim::new(text, EvidenceType::ToolMatch).cite(reference))
}

fn ground(candidate: Candidate, partition: Partition) -> Result<Finding, Abstention> {
    ground_finding_against(candidate, partition, &Bar::default(), &scans())
}

fn beacon() -> Partition {
    claiming("web-01 beacons to 203.0.113.9", "e1")
}

#[test]
fn a_finding_justifies_an_action_only_on_the_asset_that_its_evidence_is_about() {
    let finding = ground(candidate("web-01"), beacon()).unwrap();
    assert!(finding.justifies(" WEB-01"));
    assert!(!finding.justifies("web-02") && !finding.justifies("web-0") && !finding.justifies(""));
    for other in ["web-02", "web-03", "web-0", "web", "", "payments db"] {
        assert_eq!(ground(candidate(other), beacon()).unwrap().verified_asset(), None, "{other}");
    }
    let echoed = ground(candidate("web-04"), claiming("The scan failed", "e3")).unwrap();
    assert_eq!(echoed.verified_asset(), None);
    assert!(
        ground(candidate("Payments DB"), claiming("It is idle", "e2"))
            .unwrap()
            .justifies("payments db")
    );
}

#[test]
fn a_finding_whose_references_were_never_checked_justifies_nothing() {
    let finding = ground_finding(candidate("web-01"), beacon(), &Bar::default()).unwrap();
    assert_eq!((finding.verified_asset(), finding.refs()), (None, &["e1".to_owned()][..]));
}

#[test]
fn an_invented_or_misplaced_value_anywhere_in_a_finding_makes_it_abstain() {
    let (real, invented) =
        (Indicator::Ip("203.0.113.9".into()), Indicator::Ip("203.0.113.99".into()));
    assert!(ground(candidate("web-01").indicator(real), beacon()).is_ok());
    for (candidate, partition) in [
        (candidate("web-01").indicator(invented), beacon()),
        (candidate("web-01").indicator(Indicator::User("mallory".into())), beacon()),
        (candidate("web-01").description("Exploits CVE-2024-9999."), beacon()),
        (candidate("web-01"), claiming("web-01 beacons to 203.0.113.10", "e1")),
        (candidate("web-02"), claiming("web-02 beacons to 203.0.113.9", "e1")),
        (candidate("web-01"), claiming("web-01 beacons", "e9")),
        (candidate("web-01"), Partition::new()),
    ] {
        let abstention = ground(candidate.clone(), partition).unwrap_err();
        assert_eq!(abstention.candidate(), &candidate);
        assert_ne!(abstention.decision(), Decision::Proceed);
    }
}

#[test]
fn a_finding_lists_its_ungrounded_claims_apart() {
    let guess = Claim::new("It is a state actor", EvidenceType::Inference);
    let bar = Bar::from(GsarThresholds::new(0.6, 0.5).unwrap());
    let partition = beacon().with(Bucket::Grounded, guess.clone());
    let finding = ground_finding(candidate("web-01"), partition, &bar).unwrap();
    assert_eq!(
        (finding.ungrounded_claims(), finding.partition().grounded.len()),
        (&[guess][..], 1)
    );
}

#[test]
fn a_stored_finding_or_abstention_is_read_as_a_candidate_and_grounded_again() {
    let tagged = candidate("web-01").tag(OwaspLlm::PromptInjection).tag(AtlasId::PROMPT_INJECTION);
    let finding = ground(tagged.clone(), beacon()).unwrap();
    let mut stored = json!(finding);
    assert_eq!((&stored["tags"], &stored["score"]), (&json!(["LLM01", "AML.T0051"]), &json!(1.0)));
    assert_eq!(serde_json::from_value::<Candidate>(stored.clone()).unwrap(), tagged);

    let abstention =
        ground(tagged, beacon().with(Bucket::Ungrounded, Claim::new("x", EvidenceType::Domain)));
    let reopened: StoredFinding = serde_json::from_value(json!(abstention.unwrap_err())).unwrap();
    let partition = Partition { ungrounded: Vec::new(), ..reopened.partition };
    assert_eq!(ground(reopened.candidate, partition).unwrap(), finding);

    stored["version"] = json!(2);
    let error = serde_json::from_value::<StoredFinding>(stored).unwrap_err();
    assert!(error.to_string().contains("format version 2"));
}

#[test]
fn tags_are_read_by_id_and_any_atlas_id_is_one() {
    assert_eq!(" asi02".parse(), Ok(Tag::from(OwaspAsi::ToolMisuse)));
    assert_eq!("AML.T0051".parse::<Tag>().unwrap().name(), Some("LLM Prompt Injection"));
    assert_eq!("aml.t0099.001".parse::<Tag>().unwrap().id(), "AML.T0099.001");
    assert!(["LLM11", "AML.T51", "T0051", ""].iter().all(|id| id.parse::<Tag>().is_err()));
}

#[test]
fn a_finding_can_be_neither_built_nor_deserialised() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
