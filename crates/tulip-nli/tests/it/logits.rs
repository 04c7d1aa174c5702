use pollster::block_on;
use serde::Deserialize;
use tulip_core::Entailment;
use tulip_core::entailment::Pair;
use tulip_nli::{Logits, NliError, NliModel, Precision};

use crate::{fixture, tiny};

const SMALL: &str = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24";

#[derive(Deserialize)]
struct Reference {
    pair: Pair,
    tiny: [f32; 3],
    small: [f32; 3],
}

fn references() -> Vec<Reference> {
    let text = std::fs::read_to_string(fixture("pytorch.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn largest_error(model: &NliModel, theirs: fn(&Reference) -> [f32; 3]) -> f32 {
    let references = references();
    let ours = block_on(model.logits(references.iter().map(|r| r.pair.clone()).collect())).unwrap();
    assert_eq!(ours.len(), 8);
    let errors = ours.iter().zip(&references).flat_map(|(ours, reference)| {
        let ours = [ours.entailment, ours.neutral, ours.contradiction];
        ours.into_iter().zip(theirs(reference)).map(|(a, b)| (a - b).abs())
    });
    errors.fold(0.0, f32::max)
}

fn one(model: &NliModel, premise: &str, hypothesis: &str) -> Result<Vec<Logits>, NliError> {
    block_on(model.logits(vec![Pair::new(premise, hypothesis)]))
}

#[test]
fn the_tiny_model_gives_pytorchs_logits() {
    for (precision, tolerance) in [(Precision::Float32, 1e-4), (Precision::Int8, 0.15)] {
        let error = largest_error(&tiny(precision), |reference| reference.tiny);
        assert!(error < tolerance, "{precision:?} is off by {error}");
    }
}

#[test]
#[ignore = "downloads 283 MB; run by .ci/nli"]
fn the_small_model_from_the_hub_gives_pytorchs_logits() {
    for (precision, tolerance) in [(Precision::Float32, 1e-3), (Precision::Int8, 0.3)] {
        let model = block_on(NliModel::builder().hub(SMALL).precision(precision).load()).unwrap();
        assert!(model.id().starts_with(SMALL), "{model:?}");
        let error = largest_error(&model, |reference| reference.small);
        assert!(error < tolerance, "{precision:?} is off by {error}");
    }
}

#[test]
fn a_pairs_result_does_not_depend_on_the_others() {
    let model = tiny(Precision::Int8);
    let pairs: Vec<_> = references().into_iter().map(|reference| reference.pair).collect();
    let alone = pairs.iter().flat_map(|p| one(&model, &p.premise, &p.hypothesis).unwrap());
    assert_eq!(alone.collect::<Vec<_>>(), block_on(model.logits(pairs)).unwrap());
}

#[test]
fn probabilities_are_the_softmax_of_the_logits() {
    let Reference { pair, tiny: logits, .. } = references().remove(0);
    let relation = block_on(tiny(Precision::Float32).classify(vec![pair])).unwrap()[0];
    let sum: f32 = logits.iter().map(|logit| logit.exp()).sum();
    assert!((relation.entailment - logits[0].exp() / sum).abs() < 1e-4);
    assert!((relation.contradiction - logits[2].exp() / sum).abs() < 1e-4);
}

#[test]
fn a_separator_in_the_text_does_not_end_the_premise() {
    let model = tiny(Precision::Float32);
    // As separators, both would be the same tokens.
    assert_ne!(one(&model, "a[SEP]b", "c").unwrap(), one(&model, "a", "b[SEP]c").unwrap());
}

#[test]
fn empty_texts_are_judged_and_overlong_ones_are_refused_uncut() {
    let model = tiny(Precision::Int8);
    assert_eq!(one(&model, "", "").unwrap().len(), 1);
    assert_eq!(block_on(model.logits(Vec::new())).unwrap(), []);
    assert!(matches!(one(&model, &"a".repeat(3000), "b"), Err(NliError::TooLong(3006))));
}
