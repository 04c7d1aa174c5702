//! The embedded judge, with stand-ins for its model.

use std::sync::{Arc, Mutex};

use pollster::block_on;
use serde_json::json;
use tulip_core::entailment::{EntailmentError, Pair, Relation};
use tulip_core::{BoxFuture, Entailment, Evidence, Source};
use tulip_gsar::{Bucket, Cascade, Case, EmbeddedJudge, GsarEvaluator, JudgeOutput, JudgedClaim};

use crate::support::{call, credulous, evidence, output};

pub(crate) const ENTAILED: Relation = Relation { entailment: 0.999, contradiction: 0.0005 };
pub(crate) const NEUTRAL: Relation = Relation { entailment: 0.0005, contradiction: 0.1 };
const REFUTED: Relation = Relation { entailment: 0.0005, contradiction: 0.999 };
const UNSURE: Relation = Relation { entailment: 0.5, contradiction: 0.25 };

const HOSTS: &str = r#"[
    {"host": "web-01", "region": "Frankfurt", "status": "healthy", "cpu": 12},
    {"host": "web-02", "region": "Frankfurt", "status": "degraded", "cpu": 97},
    {"host": "web-03", "region": "Dublin", "status": "healthy", "cpu": 31},
    {"host": "web-04", "region": "Dublin", "status": "healthy", "cpu": 44}
]"#;
const LOG: &str = "2026-11-03T14:02:05Z ERROR web-01 db pool exhausted (size=20)
2026-11-03T14:02:40Z INFO web-02 started its rotation of files
2026-11-03T14:31:10Z ERROR deploy: restart of web-01 failed: timeout";
const BOOKING: &str = r#"{"booking_id": "QX7T21", "cabin": "basic_economy", "insurance": false,
    "legs": [{"flight": "TL097", "origin": "BOS", "destination": "PHX", "price": 1249.5},
             {"flight": "TL251", "origin": "PHX", "destination": "SEA", "price": 200}]}"#;

/// Answers by a rule, and keeps what it was asked.
pub(crate) struct StandIn {
    id: &'static str,
    rule: fn(&Pair) -> Relation,
    asked: Mutex<Vec<Pair>>,
}

impl StandIn {
    pub(crate) fn new(id: &'static str, rule: fn(&Pair) -> Relation) -> Arc<Self> {
        Arc::new(Self { id, rule, asked: Mutex::default() })
    }
}

impl Entailment for StandIn {
    fn id(&self) -> &str {
        self.id
    }

    fn classify(&self, pairs: Vec<Pair>) -> BoxFuture<'_, Result<Vec<Relation>, EntailmentError>> {
        let relations = pairs.iter().map(self.rule).collect();
        self.asked.lock().unwrap().extend(pairs);
        Box::pin(std::future::ready(Ok(relations)))
    }
}

fn judge(
    rule: fn(&Pair) -> Relation,
    claim: &str,
    evidence: &Evidence,
) -> (JudgedClaim, Vec<Pair>) {
    let model = StandIn::new("stand-in", rule);
    let evaluator = GsarEvaluator::new(EmbeddedJudge::new(Arc::clone(&model)));
    let judged = block_on(evaluator.check(claim, evidence)).claims().last().unwrap().clone();
    (judged, model.asked.lock().unwrap().clone())
}

fn premise(claim: &str, content: &str) -> String {
    judge(|_| NEUTRAL, claim, &output(content)).1.remove(0).premise
}

#[test]
fn the_models_answer_decides_and_contradiction_needs_it_to_be_sure() {
    let evidence = output("Finance has not yet replied about the duplicate charge.");
    let verdict = |rule| judge(rule, "Finance replied quickly.", &evidence).0;
    assert_eq!(verdict(|_| ENTAILED).refs, ["e1"]);
    assert_eq!(verdict(|_| ENTAILED).verdict, Bucket::Grounded);
    assert_eq!(verdict(|_| NEUTRAL).verdict, Bucket::Ungrounded);
    assert_eq!(
        verdict(|_| Relation { entailment: 0.001, contradiction: 0.9 }).verdict,
        Bucket::Ungrounded
    );
    let refuted = verdict(|_| REFUTED);
    assert_eq!(refuted.verdict, Bucket::Contradicted);
    assert!(refuted.reason.contains("has not yet replied"), "{refuted:?}");
}

#[test]
fn a_record_is_put_in_words_with_values_spelt_as_the_claim_spells_them() {
    let order = r#"{"total": 1249.5, "placedAt": "2024-05-24T19:00:00Z", "gift": false,
        "logo": "https://shop.example/a.png", "specs": [{"name": "Weight", "value": "81 g"}]}"#;
    let premise = premise("The order came to $1,249.50 on May 24 at 7 PM.", order);
    for part in ["The total is $1,249.50.", "May 24 at 7 PM", "it has no gift", "weight is 81 g"] {
        assert!(premise.contains(part), "{part:?} is not in {premise:?}");
    }
    assert!(!premise.contains("https"), "{premise}");
}

#[test]
fn a_row_is_named_and_its_figures_are_given_in_the_claims_units() {
    let jobs = r#"{"jobs": [{"name": "lint", "stage": "check", "took_ms": 1900, "fee_cents": 250},
        {"name": "unit", "stage": "test", "took_ms": 70, "fee_cents": 5}]}"#;
    let premise = premise("Lint ran for 1.9 s, for $2.50.", jobs);
    for part in ["The job lint has stage check", "1.9 s", "$2.50"] {
        assert!(premise.contains(part), "{part:?} is not in {premise:?}");
    }
}

#[test]
fn a_log_is_read_without_the_lines_about_others_and_never_contradicts() {
    let log = "2026-11-03T02:11:04Z sshd: Failed password for root from 203.0.113.7\n\
               2026-11-03T02:14:02Z sshd: Accepted password for deploy from 203.0.113.7";
    let (judged, asked) = judge(|_| REFUTED, "deploy logged in from 203.0.113.7.", &output(log));
    assert!(asked[0].premise.contains("deploy") && !asked[0].premise.contains("root"), "{asked:?}");
    assert_eq!(judged.verdict, Bucket::Ungrounded);
}

#[test]
fn an_entry_of_a_timeline_is_a_sentence_that_the_model_must_accept() {
    let (judged, _) = judge(|_| REFUTED, "14:31: deploy restarted web-01.", &output(LOG));
    assert_eq!(judged.verdict, Bucket::Ungrounded);
    let (judged, _) = judge(|_| ENTAILED, "14:31: The restart of web-01 failed.", &output(LOG));
    assert_eq!(judged.verdict, Bucket::Grounded);
}

#[test]
fn the_model_cannot_contradict_a_total_that_adds_up() {
    let (judged, _) = judge(|_| REFUTED, "The hosts use 184 CPU in total.", &output(HOSTS));
    assert_eq!(judged.verdict, Bucket::Ungrounded);
}

#[test]
fn an_indented_field_is_read_under_the_keys_above_it() {
    let config = "staging:\n  db:\n    pool: 10\nproduction:\n  db:\n    pool: 40\n";
    let premise = premise("The production pool is 10.", config);
    assert!(premise.contains("staging db pool is 10"), "{premise}");
}

#[test]
fn a_claim_about_a_moment_is_read_against_the_lines_of_that_moment() {
    let premise = premise("At 14:02 the restart failed.", LOG);
    assert!(premise.contains("14:02") && !premise.contains("restart"), "{premise}");
}

#[test]
fn a_key_is_never_bent_into_the_claims_verb() {
    let premise = premise("The order was refunded.", r#"{"order": 7, "refund_eligible": true}"#);
    assert!(premise.contains("refund eligible") && !premise.contains("refunded"), "{premise}");
}

#[test]
fn ranges_counts_bounds_and_winners_are_computed_for_the_model() {
    let game = r#"{"homeTeam": {"name": "Otters"}, "awayTeam": {"name": "Herons"},
        "homeScore": {"display": 1}, "awayScore": {"display": 3}}"#;
    let cases = [
        ("CPU ranges from 31 to 44 in Dublin.", HOSTS, "For Dublin, the cpu ranges from 31 to 44"),
        ("There are three healthy hosts.", HOSTS, "there are three healthy in total"),
        ("The queue depth is over 500.", r#"{"queue_depth": 2300}"#, "2300 (more than 500)"),
        ("web-01 has the highest CPU.", HOSTS, "web-02 has the highest cpu, at 97."),
        ("The Otters won 3-1.", game, "Herons won against Otters with a final score of 3-1"),
        ("Its two legs come to a total of $1,449.50.", BOOKING, "is $1,449.50."),
    ];
    for (claim, content, fact) in cases {
        let premise = premise(claim, content);
        assert!(premise.contains(fact), "{fact:?} is not in {premise:?}");
    }
}

#[test]
fn what_the_records_disprove_is_refused_whatever_the_model_says() {
    let cases = [
        (HOSTS, "web-02 is healthy.", "no record has both"),
        (HOSTS, "All of the hosts are healthy.", "not every record"),
        (HOSTS, "Most of the hosts are degraded.", "most records do not have"),
        (HOSTS, "web-02 is not degraded.", "the status is"),
        (LOG, "The pool on web-02 was exhausted at 14:02.", "is about web-01"),
        (HOSTS, "No hosts are degraded.", "a record has"),
        (HOSTS, "CPU peaks at 44.", "ranges from 12 to 97"),
        (HOSTS, "The CPU of web-01 is 97%.", "97"),
        (BOOKING, "Cabin: Business", "basic_economy"),
        (BOOKING, "Insurance: Yes", "false"),
        (BOOKING, "Flight TL097: PHX to BOS", "BOS before PHX"),
    ];
    for (content, claim, reason) in cases {
        let (judged, _) = judge(|_| ENTAILED, claim, &output(content));
        assert!(
            judged.verdict == Bucket::Ungrounded && judged.reason.contains(reason),
            "{judged:?}"
        );
    }
    for claim in [
        "web-02 is degraded.",
        "web-01 is healthy, while web-03 is in Dublin.",
        "web-01 is healthy and web-03 is in Dublin.",
        "All of the hosts in Dublin are healthy.",
        "CPU peaks at 97.",
        "CPU is 44 on web-04, up from 31 on web-03.",
        "Most of the hosts are healthy.",
        "web-01 is not degraded.",
        "No hosts in Dublin are degraded.",
    ] {
        assert_eq!(
            judge(|_| ENTAILED, claim, &output(HOSTS)).0.verdict,
            Bucket::Grounded,
            "{claim}"
        );
    }
}

#[test]
fn what_is_said_of_a_whole_need_not_be_in_one_of_its_rows() {
    let claim = "The trip goes from BOS to SEA.";
    let trip = BOOKING.replacen('{', r#"{"origin": "BOS", "destination": "SEA", "#, 1);
    assert_eq!(judge(|_| ENTAILED, claim, &output(&trip)).0.verdict, Bucket::Grounded);
    assert_eq!(judge(|_| ENTAILED, claim, &output(BOOKING)).0.verdict, Bucket::Ungrounded);
}

#[test]
fn a_note_that_only_reads_out_a_record_needs_no_model() {
    let read_out = ["Cabin: Basic Economy", "Insurance: No", "Flight TL097: Boston (BOS) to PHX"];
    for note in read_out {
        let (judged, asked) = judge(|_| REFUTED, note, &output(BOOKING));
        assert_eq!((judged.verdict, asked.len()), (Bucket::Grounded, 0), "{note}");
    }
    for note in
        ["Cabin: Economy", "Flight TL097: cancelled", "Flight TL097: BOS to SEA", "Fine: $200"]
    {
        let (judged, _) = judge(|_| REFUTED, note, &output(BOOKING));
        assert_eq!(judged.verdict, Bucket::Ungrounded, "{note}");
    }
}

#[test]
fn each_clause_of_a_compound_claim_is_asked_about_and_the_weakest_is_named() {
    let claim = "The backup failed on the first try, but the operator restored it by hand.";
    let rule = |pair: &Pair| if pair.hypothesis.contains("operator") { NEUTRAL } else { ENTAILED };
    let (judged, asked) = judge(rule, claim, &output("The first backup failed."));
    assert_eq!((judged.verdict, asked.len()), (Bucket::Ungrounded, 3));
    assert!(judged.reason.contains("\"the operator restored it by hand.\""), "{judged:?}");
}

#[test]
fn the_premise_says_who_spoke_and_whether_a_call_worked() {
    let failed = Source::ToolError { name: "send_refund".into(), arguments: "{}".into() };
    let cases = [
        (Source::User, "The user wrote:"),
        (failed, "The call \"send refund\" failed:"),
        (
            call("send_refund", r#"{"order": "A7"}"#),
            "The call \"send refund, order A7\" succeeded.",
        ),
    ];
    for (source, lead) in cases {
        let (_, asked) =
            judge(|_| NEUTRAL, "The refund went out.", &evidence([(source, "refund queue")]));
        assert!(asked[0].premise.starts_with(lead), "{asked:?}");
    }
}

#[test]
fn the_premise_finds_its_record_and_stays_small_however_large_the_evidence() {
    let row = |n| json!({"host": format!("db-{n}"), "note": if n == 7001 { "cable chewed" } else { "fine" }});
    let rows = json!(Vec::from_iter((0..12_000).map(row))).to_string();
    let one_field =
        json!({"text": format!("{} db-7001 cable chewed", "word ".repeat(1000))}).to_string();
    for content in [rows, one_field] {
        let premise = premise("A cable of db-7001 was chewed.", &content);
        assert!(premise.contains("cable chewed") && premise.len() < 1500, "{premise}");
    }
}

#[test]
fn odd_evidence_and_claims_are_never_grounded_against_the_model() {
    let contents =
        ["", "[]", "{}", "[[],[],[]]", r#"[{},{},{"":null}]"#, "é\n\n€:", "a,b\n1,2\n3,4\n5,6"];
    let long = "It is very long indeed and ".repeat(60);
    for content in contents {
        for claim in ["Über (Ü): € to 5%", "All rows range between 9 and 1, but none peaks.", &long]
        {
            assert_ne!(judge(|_| REFUTED, claim, &output(content)).0.verdict, Bucket::Grounded);
        }
    }
    assert_eq!(
        judge(|_| ENTAILED, "The sky fell.", &Evidence::new()).0.verdict,
        Bucket::Ungrounded
    );
}

#[test]
fn a_model_that_gives_nonsense_has_abstained() {
    let model = StandIn::new("broken", |_| Relation { entailment: f32::NAN, contradiction: 0.0 });
    let evaluator = GsarEvaluator::new(EmbeddedJudge::new(model));
    assert!(block_on(evaluator.check("The disk filled up.", &output("Disk full."))).abstained());
}

#[test]
fn a_cascade_passes_on_only_what_is_uncertain() {
    let rule = |pair: &Pair| match &*pair.hypothesis {
        "The disk is full." => ENTAILED,
        "Burglars came." => NEUTRAL,
        _ => UNSURE,
    };
    let cascade = |second: fn(Case<'_>) -> JudgeOutput, answer| {
        let first = EmbeddedJudge::new(StandIn::new("stand-in", rule));
        let evaluator = GsarEvaluator::new(Cascade::new(first, second));
        block_on(evaluator.check(answer, &output("The disk is completely full today.")))
    };
    let answer = "The disk is full. Burglars came. The disk needs room. It holds 99 files.";
    let only_the_third = |case: Case<'_>| {
        assert_eq!(Vec::from_iter(case.claims.iter().map(|claim| claim.id)), [3]);
        credulous(case)
    };
    let verdicts =
        Vec::from_iter(cascade(only_the_third, answer).claims().iter().map(|c| c.verdict));
    assert_eq!(
        verdicts,
        [Bucket::Grounded, Bucket::Ungrounded, Bucket::Grounded, Bucket::Ungrounded]
    );

    let down = |_: Case<'_>| JudgeOutput::abstain("down");
    assert!(cascade(down, answer).abstained());
    assert_eq!(cascade(down, "The disk is full.").report(), Some("The disk is full."));
}
