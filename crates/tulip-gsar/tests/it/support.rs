use proptest::test_runner::{Config, RngSeed};
use tulip_core::{Evidence, Source};
use tulip_gsar::{Case, Evaluation, GsarEvaluator, JudgeOutput, Verdict};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Calls every claim grounded in every item, so that only the code's own checks can object.
pub(crate) fn credulous(case: Case<'_>) -> JudgeOutput {
    let items = case.evidence.evidence().items();
    let cite_all = |id| items.iter().fold(Verdict::grounded(id, "e1"), |v, item| v.cite(&item.id));
    case.claims.iter().map(|claim| cite_all(claim.id)).collect()
}

pub(crate) fn evidence<'a>(items: impl IntoIterator<Item = (Source, &'a str)>) -> Evidence {
    let mut evidence = Evidence::new();
    items.into_iter().for_each(|(source, content)| evidence.push(source, content));
    evidence
}

pub(crate) fn output(content: &str) -> Evidence {
    evidence([(Source::tool("probe"), content)])
}

pub(crate) fn call(name: &str, arguments: &str) -> Source {
    Source::Tool { name: name.into(), arguments: arguments.into() }
}

pub(crate) fn check(answer: &str, evidence: &Evidence) -> Evaluation {
    pollster::block_on(GsarEvaluator::new(credulous).check(answer, evidence))
}

/// Asserts that the exact checks pass each true answer whole, and object to each false one.
#[track_caller]
pub(crate) fn sorts(evidence: &Evidence, truths: &[&str], falsehoods: &[&str]) {
    let objection = |answer| {
        let evaluation = check(answer, evidence);
        let fault = evaluation.claims().iter().find(|claim| !claim.verdict.is_supported());
        fault.map(|claim| claim.reason.clone())
    };
    let alarms =
        truths.iter().filter_map(|a| Some(format!("false alarm: {a:?}: {}", objection(a)?)));
    let misses =
        falsehoods.iter().filter(|a| objection(a).is_none()).map(|a| format!("missed: {a:?}"));
    let faults: Vec<_> = alarms.chain(misses).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
