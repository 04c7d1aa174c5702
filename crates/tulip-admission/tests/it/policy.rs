//! Rules, and the decisions that they give.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tulip_admission::Verdict::{Allow, Deny, Hold};
use tulip_admission::{Action, AdmissionError, ControlPolicy, Gate, Limit, Rule, Verdict};

use crate::{only, refund};

fn policy(rules: impl IntoIterator<Item = Rule>) -> ControlPolicy {
    rules.into_iter().fold(ControlPolicy::builder(), |all, rule| all.rule(rule)).build().unwrap()
}

#[test]
fn p1_labels_match_in_any_case_and_an_unknown_one_is_held() {
    let policy = policy([
        Rule::allow("staging").label("staging"),
        Rule::deny("production").label(" PRODUCTION"),
    ]);
    let verdict = |label| policy.evaluate(&Action::new("deploy").label(label)).verdict;
    let labels = ["Production", "production ", "\tStaging", "prod"];
    assert_eq!(labels.map(verdict), [Deny, Deny, Allow, Hold]);
}

#[test]
fn the_strictest_rule_wins_and_every_match_is_listed() {
    let policy = policy([
        Rule::allow("refunds").action("refund"),
        Rule::deny("huge").when(|a| Ok(a.arg::<u32>("amount")? > 9000)).reason("Too much."),
        Rule::hold("large").action("ref*").when(|a| Ok(a.arg::<u32>("amount")? > 100)),
    ]);
    let decision = policy.evaluate(&refund(9001));
    assert_eq!(decision.rules, ["refunds", "huge", "large"].map(Into::into));
    assert_eq!((decision.verdict, &*decision.reason), (Deny, "Too much."));
    assert_eq!([100, 101].map(|amount| policy.evaluate(&refund(amount)).verdict), [Allow, Hold]);
}

#[test]
fn p3_a_rule_that_cannot_be_evaluated_denies_and_is_named() {
    let policy = policy([
        Rule::allow("all"),
        Rule::hold("large").action("refund").when(|a| Ok(a.arg::<f64>("amount")? > 100.0)),
        Rule::allow("buggy").action("other").when(|_| panic!("a bug in a rule")),
    ]);
    for (action, cause) in [
        (
            Action::new("refund"),
            "rule `large` could not be evaluated: the argument `amount` is missing",
        ),
        (refund("5000"), "rule `large` could not be evaluated: the argument `amount` is unusable"),
        (Action::new("other"), "rule `buggy` could not be evaluated: it panicked"),
    ] {
        let decision = policy.evaluate(&action);
        assert_eq!(decision.verdict, Deny);
        assert!(decision.reason.contains(cause), "{decision}");
    }
}

#[test]
fn a_pattern_matches_whole_names_only() {
    let fits = |(pattern, name)| {
        policy([Rule::allow("r").action(pattern)]).evaluate(&Action::new(name)).verdict == Allow
    };
    let yes = [("get_*", "get_"), ("*", "é"), ("a*b*c", "abbc"), ("*_x", "a_x"), ("é*", "éa")];
    let no = [("get", "get_a"), ("a*a", "a"), ("a*b*c", "acb"), ("get_*", "Get_a"), ("ab*", "aé")];
    assert_eq!((yes.map(fits), no.map(fits)), ([true; 5], [false; 5]));
}

#[test]
fn a_fact_about_one_asset_says_nothing_of_another() {
    let action = Action::new("isolate").fact_about("db-1", "compromised", true);
    let knows = |action: Action| action.known_fact::<bool>("compromised").is_ok();
    assert!(knows(action.clone().asset("db-1")));
    assert!(!knows(action.clone().asset("db-1").asset("db-2")));
    assert!(!knows(action));
}

#[test]
fn a_policy_that_cannot_work_is_refused_when_built() {
    let nobody: [&str; 0] = [];
    for (policy, problem) in [
        (only(Rule::allow("a")).rule(Rule::deny("a")), "named twice"),
        (only(Rule::hold("a").approvers(["ann", "ANN "]).quorum(2)), "quorum of 2, but 1"),
        (only(Rule::hold("a").approvers(nobody)), "quorum of 1, but 0"),
        (only(Rule::hold("a").approvers(["team"])).group("team", nobody), "quorum of 1, but 0"),
        (only(Rule::hold("a").quorum(0)), "zero"),
        (only(Rule::allow("a").approvers(["ann"])), "only a hold"),
        (only(Rule::deny("a").actions(nobody)), "names no action"),
        (only(Rule::allow("b")).limit(Limit::sum("a", -1, |a| a.arg("n"))), "bad maximum"),
    ] {
        let error = policy.build().unwrap_err();
        assert!(error.name == "a" && error.problem.contains(problem), "{error}");
    }
}

#[test]
fn a_gate_with_only_a_policy_allows_and_denies_and_says_what_needs_a_store() {
    let rules = only(Rule::allow("refunds").action("refund")).rule(Rule::deny("no").action("drop"));
    let gate = Gate::new(rules.limit(Limit::count("n", 9).label("counted")).build().unwrap());
    let admit = |action| gate.admit_sync(action, |_| Ok(json!("ran")));
    assert_eq!(admit(refund(1)).unwrap().value, "ran");
    assert_eq!(admit(Action::new("drop")).unwrap_err().decision().unwrap().rules, ["no".into()]);
    for action in [refund(1).once(1), refund(1).label("counted"), Action::new("unknown")] {
        assert!(matches!(admit(action), Err(AdmissionError::NoStore { .. })));
    }
}

type Spec = (Verdict, Option<&'static str>, Option<&'static str>, Option<u32>);

fn any_rule() -> impl Strategy<Value = Spec> {
    use prop::{option, sample::select};
    let (names, labels) = (select(&["a", "ab", "a*", "*b", "*"][..]), select(&["x", "y"][..]));
    (select(&[Allow, Hold, Deny][..]), option::of(names), option::of(labels), option::of(0..4_u32))
}

fn rule((n, (verdict, name, label, above)): (usize, Spec)) -> Rule {
    let rule = name.into_iter().fold(Rule::new(&format!("r{n}"), verdict), Rule::action);
    let rule = label.into_iter().fold(rule, Rule::label);
    above.into_iter().fold(rule, |rule, n| rule.when(move |a| Ok(a.arg::<u32>("n")? > n)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn order_never_matters_and_a_further_rule_never_loosens_a_matched_action(
        (rules, shuffled) in prop::collection::vec(any_rule(), 0..8)
            .prop_map(|rules| Vec::from_iter(rules.into_iter().enumerate()))
            .prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        further in any_rule(),
        (name, label, n) in ("a|ab|b", "x|Y|z", prop::option::weighted(0.9, 0..5_u32)),
    ) {
        let action = Action::new(name).label(label).args(&json!({ "n": n })).unwrap();
        let before = policy(rules.iter().copied().map(rule)).evaluate(&action);
        let mut other = policy(shuffled.into_iter().map(rule)).evaluate(&action);
        other.rules.sort();
        prop_assert_eq!(
            (other.verdict, &other.rules, other.policy),
            (before.verdict, &before.rules, before.policy)
        );

        let after = policy(rules.into_iter().chain([(8, further)]).map(rule)).evaluate(&action);
        prop_assert!(before.rules.is_empty() || after.verdict >= before.verdict);
        prop_assert_ne!(after.policy, before.policy);
    }
}
