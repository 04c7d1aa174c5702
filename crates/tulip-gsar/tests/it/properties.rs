use proptest::prelude::*;
use tulip_gsar::strategies::{claim, partition, thresholds, weights};
use tulip_gsar::*;

use crate::support::{check, output, seeded};

fn total(claims: &[Claim], weights: &Weights) -> f64 {
    claims.iter().map(|claim| weights.weight(claim.evidence_type)).sum()
}

/// Text dense in what the readers treat specially.
fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        "web-01",
        "10.0.0.1",
        "::1",
        "$1,249.50",
        "May 24",
        "7:00 PM",
        "12",
        "3.5",
        "-",
        ".",
        ". ",
        ": ",
        ",",
        "|",
        "\n",
        "\n\n",
        "\r\n",
        "- ",
        "# ",
        "```",
        "**",
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        "/",
        "=",
        "%",
        " ",
        "  ",
        "é",
        "İ",
        "漢",
        "。",
        "\u{feff}",
        "\u{a0}",
        "_",
        "total",
        "hosts",
        "---",
        "?",
        "v",
        "1e-3",
        "@",
        "'",
        ")",
        ">",
        "\t",
        "{\"a\":",
        "ending in",
        "…",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40).prop_map(|p| p.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_score_lies_between_zero_and_one(p in partition(), w in weights()) {
        prop_assert!((0.0..=1.0).contains(&gsar_score(&p, &w).value()));
    }

    #[test]
    fn grounding_an_ungrounded_claim_never_lowers_the_score(
        p in partition(), w in weights(), c in claim(),
    ) {
        let before = gsar_score(&p.clone().with(Bucket::Ungrounded, c.clone()), &w);
        prop_assert!(gsar_score(&p.with(Bucket::Grounded, c), &w) >= before);
    }

    #[test]
    fn a_contradicted_claim_never_raises_the_score(p in partition(), w in weights(), c in claim()) {
        let before = gsar_score(&p, &w);
        prop_assert!(gsar_score(&p.with(Bucket::Contradicted, c), &w) <= before);
    }

    #[test]
    fn a_complementary_claim_never_lowers_the_score(p in partition(), w in weights(), c in claim()) {
        let before = gsar_score(&p, &w);
        prop_assert!(gsar_score(&p.with(Bucket::Complementary, c), &w) >= before);
    }

    #[test]
    fn dropping_the_contradicted_claims_would_raise_the_score(p in partition(), w in weights()) {
        let before = gsar_score(&p, &w);
        prop_assume!(w.rho() * total(&p.contradicted, &w) > 0.0 && before.value() > 0.0);
        let dropped = Partition { contradicted: Vec::new(), ..p };
        prop_assert!(gsar_score(&dropped, &w) > before);
    }

    #[test]
    fn an_inference_in_place_of_a_tool_match_lowers_the_score(p in partition(), w in weights()) {
        prop_assume!(total(&p.ungrounded, &w) + w.rho() * total(&p.contradicted, &w) > 0.0);
        prop_assume!(w.weight(EvidenceType::ToolMatch) > w.weight(EvidenceType::Inference));
        let with = |kind| gsar_score(&p.clone().with(Bucket::Grounded, Claim::new("c", kind)), &w);
        prop_assert!(with(EvidenceType::Inference) < with(EvidenceType::ToolMatch));
    }

    #[test]
    fn the_order_of_claims_does_not_matter(
        (p, shuffled) in partition().prop_flat_map(|p| {
            let claims: Vec<_> = p.claims().map(|(bucket, c)| (bucket, c.clone())).collect();
            (Just(p), Just(claims).prop_shuffle().prop_map(Partition::from_iter))
        }),
        w in weights(),
    ) {
        prop_assert_eq!(gsar_score(&p, &w), gsar_score(&shuffled, &w));
    }

    #[test]
    fn a_higher_score_never_gets_a_worse_decision(
        p in partition(), q in partition(), w in weights(), t in thresholds(),
    ) {
        let (a, b) = (gsar_score(&p, &w), gsar_score(&q, &w));
        prop_assert!(decide(a.min(b), &t) <= decide(a.max(b), &t));
    }

    #[test]
    fn an_invented_identifier_never_ships_whatever_text_is_around_it(
        before in awkward_text(), after in awkward_text(), evidence in awkward_text(),
    ) {
        let evaluation = check(&format!("{before} CVE-2099-0001 {after}"), &output(&evidence));
        prop_assert!(!evaluation.report().unwrap_or("").contains("CVE-2099-0001"));
        prop_assert!(evaluation.claims_in(Bucket::Ungrounded).any(|c| c.contains("CVE-2099-0001")));
    }
}
