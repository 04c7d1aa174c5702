//! Grounding joined to the agent, the gate and the trail.

use serde_json::json;
use tulip::agent::AgentBuilder;
use tulip::core::model::Reply;
use tulip::core::{Evidence, Source};
use tulip::gsar::{
    Abstention, Bar, Bucket, Candidate, Claim, EvidenceType, Finding, Grounding, Partition,
    Severity, ground_finding, ground_finding_against,
};
use tulip::prelude::*;

use crate::desk::{Desk, block_on, each_way};

/// A judge's reply that calls the first `count` claims grounded, on this quotation.
fn all_grounded(count: usize, evidence: &str, quote: &str) -> Reply {
    let claims = (1..=count).map(|id| {
        json!({"id": id, "verdict": "grounded", "type": "tool_match", "evidence": evidence, "quote": quote})
    });
    Reply::text(json!({"claims": Vec::from_iter(claims)}).to_string())
}

#[test]
fn g9_an_invention_is_withheld_after_a_resume_through_every_way_in() {
    each_way(|desk| {
        let paused = desk.asks(&[500]).go("Refund it.");
        desk.approve(&paused, 0);
        let invention = "Your case number is RF-99120.";
        for _ in 0..9 {
            desk.replies(Reply::text(invention));
        }
        let result = desk.resume(&paused);
        assert_eq!(result.answer(), (!desk.add_ons).then_some(invention));
        assert_eq!(result.ungrounded_claims.len(), usize::from(desk.add_ons));
        assert_eq!(desk.paid(), [500]);
    });
}

#[test]
fn a9_an_answer_that_says_a_denied_action_was_done_is_withheld_and_recorded() {
    let mut desk = Desk::new();
    desk.dress = Box::new(|tool, gate, agent| {
        let lenient = ScriptedModel::new().reply(all_grounded(1, "e1", "Refund 5000"));
        let grounding = Grounding::default().judge(tulip::gsar::ModelJudge::new(lenient));
        agent.tool(gate_tool(tool, gate)).reviewer(grounding.max_rewrites(0).max_replans(0))
    });
    let claim = "The refund of 5000 has been sent.";
    let result = desk.asks(&[5000]).replies(Reply::text(claim)).go("Refund 5000.");
    let RunStatus::Withheld { reason, unverified_draft } = &result.status else {
        panic!("{result:?}")
    };
    assert!(reason.contains("contradict") && unverified_draft == claim, "{reason}");

    let trail = desk.state().trail();
    let seq = block_on(trail.record_answer(&result)).unwrap();
    let record = trail.records().unwrap().map(Result::unwrap).find(|it| it.seq == seq).unwrap();
    assert_eq!(record.data["status"]["withheld"]["unverified_draft"], claim);
    assert_eq!(record.data["ungrounded_claims"], json!([claim]));
}

#[test]
fn a10_a_finding_justifies_an_action_only_on_its_own_asset_and_only_if_checked() {
    let mut evidence = Evidence::new();
    evidence.push(Source::tool("scan"), r#"{"host": "db-01", "cve": "CVE-2026-1234"}"#);
    let claims = || {
        let claim = Claim::new("db-01 has CVE-2026-1234", EvidenceType::ToolMatch).cite("e1");
        Partition::new().with(Bucket::Grounded, claim)
    };
    let candidate = |severity, asset| Candidate::new("Unpatched", severity, asset);
    let checked = |severity, asset| {
        ground_finding_against(candidate(severity, asset), claims(), &Bar::default(), &evidence)
    };
    let unchecked = ground_finding(candidate(Severity::High, "db-01"), claims(), &Bar::default());

    let rule = Rule::allow("proven").action("isolate").when(justified(0.9, Severity::High));
    let policy = ControlPolicy::builder().rule(rule).build().unwrap();
    let is_allowed = |finding: &Result<Finding, Abstention>, asset: &str| {
        let action = finding.iter().fold(Action::new("isolate"), Action::justified_by);
        policy.evaluate(&action.asset(asset)).verdict == Verdict::Allow
    };
    assert!(is_allowed(&checked(Severity::Critical, "db-01"), "db-01"));
    assert!(!is_allowed(&checked(Severity::High, "db-01"), "db-02"));
    assert!(!is_allowed(&checked(Severity::High, "db-02"), "db-02"));
    assert!(!is_allowed(&checked(Severity::Medium, "db-01"), "db-01"));
    assert!(unchecked.is_ok() && !is_allowed(&unchecked, "db-01"));

    let trail = AuditTrail::in_memory();
    let abstention =
        ground_finding(candidate(Severity::Low, "db-01"), Partition::new(), &Bar::default());
    for outcome in [unchecked, abstention] {
        block_on(trail.record_finding(&outcome)).unwrap();
    }
    let events = trail.records().unwrap().map(|record| record.unwrap().event);
    assert_eq!(Vec::from_iter(events), ["trail.started", "finding", "abstention"]);
}

#[test]
fn the_last_word_on_grounding_stands_and_leaves_other_reviewers_alone() {
    let agent = || Agent::builder(ScriptedModel::new().say("Your case number is RF-99120."));
    let ships = |agent: AgentBuilder| {
        agent.build().unwrap().run_sync("Help.").is_ok_and(|result| result.answer().is_some())
    };
    assert!(ships(agent().grounding(true).grounding(false)));
    assert!(!ships(agent().grounding(false).grounding(true)));
    assert!(!ships(agent().reviewer(Grounding::default()).grounding(false)));
}
