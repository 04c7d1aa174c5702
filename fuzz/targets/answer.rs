//! Splits an answer, and cuts some of its claims.
#![no_main]

use std::ops::Range;

use tulip::core::{Evidence, Source};
use tulip::gsar::{Answer, Case, GsarEvaluator, GsarThresholds, JudgeOutput, Verdict};
use tulip_fuzz::Input;

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut input = input;
    let (step, text) = (2 + input.pick(6), input.text());
    let Ok(answer) = Answer::split(&text) else { return };
    let pieces = pieces(&answer);
    assert_eq!(answer.has_claims(), pieces.iter().any(|(_, is_claim)| *is_claim));
    let mut end = 0;
    for (span, _) in &pieces {
        assert!(text.get(span.clone()).is_some(), "{span:?} is not in the text");
        assert!(std::mem::replace(&mut end, span.end) <= span.start, "{span:?} overlaps");
    }

    let judge = move |case: Case<'_>| -> JudgeOutput {
        let verdict = |id| match id % step {
            0 => Verdict::ungrounded(id, "cut"),
            _ => Verdict::grounded(id, "e1"),
        };
        case.claims.iter().map(|claim| verdict(claim.id)).collect()
    };
    let mut evidence = Evidence::new();
    evidence.push(Source::tool("probe"), "web-01 cpu=41");
    let evaluator = GsarEvaluator::new(judge).bar(GsarThresholds::new(0.01, 0.0).unwrap());
    let evaluation = pollster::block_on(evaluator.check(&text, &evidence));
    let Some(report) = evaluation.report() else { return };
    if evaluation.claims().iter().all(|claim| claim.verdict.is_supported()) {
        return assert_eq!(report, &*text);
    }

    let (mut claims, mut unread) = (evaluation.claims().iter(), report);
    let (mut uncut, mut from) = (String::new(), 0);
    for (span, is_claim) in pieces {
        if is_claim && !claims.next().unwrap().verdict.is_supported() {
            uncut += &text[from..span.start];
            from = span.end;
        } else {
            (_, unread) = unread.split_once(text[span].trim()).expect("a kept piece is missing");
        }
    }
    let mut uncut = uncut.chars().chain(text[from..].chars());
    assert!(report.chars().all(|c| uncut.any(|kept| kept == c)), "cut text is in {report:?}");
});

/// Where each piece lies, and whether it is a claim. Only `Debug` shows these.
fn pieces(answer: &Answer<'_>) -> Vec<(Range<usize>, bool)> {
    let shown = format!("{answer:#?}");
    let field = |name| {
        shown.lines().filter_map(move |line| line.trim().strip_prefix(name)?.strip_suffix(','))
    };
    let spans = field("span: ").map(|span| {
        let (start, end) = span.split_once("..").unwrap();
        start.parse().unwrap()..end.parse().unwrap()
    });
    spans.zip(field("is_claim: ").map(|flag| flag == "true")).collect()
}
