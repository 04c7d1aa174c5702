//! What the wording of a claim says for or against it, and how that is weighed with the model.
//!
//! The log-odds that a claim is grounded are a weighted sum. The weights were fitted by logistic
//! regression, as `docs/embedded-judge.md` describes.

use tulip_core::entailment::Relation;

use super::field;
use super::premise::Premise;
use super::query::Query;
use crate::EvidenceIndex;
use crate::text::words::WordSet;

const BIAS: f64 = -1.13;
/// Of the log-odds of entailment: the whole claim's, averaged with the mean of its clauses'. The
/// model counts for less where the exact checks have placed a claim's values.
const ENTAILMENT: f64 = 0.33;
const ENTAILMENT_WITH_VALUES: f64 = 0.21;
/// Of having such values.
const VALUES: f64 = 0.44;
/// Of the greatest log-odds of contradiction, for a sentence.
const CONTRADICTION: f64 = -0.13;
/// Of the share of its words that the premise has.
const COVERAGE: f64 = 2.22;
/// Of each name, up to two, that is nowhere in the evidence.
const UNKNOWN_NAME: f64 = -0.14;
/// Of the logarithm of its length, against prose, where a long claim is often only partly supported.
const LENGTH: f64 = -0.76;
/// Of comparing or ordering things, which the model is too ready to believe.
const COMPARISON: f64 = -0.26;
/// Of being a note of checked values in the evidence's words, which the model underrates.
const CHECKED_NOTE: f64 = 2.83;
/// Of saying that something was done to an identifier or an amount, which no record or call says.
const UNSEEN_ACTION: f64 = -1.31;

static COMPARING: WordSet = WordSet::new("than before after same more less fewer only last still");

pub(super) struct Wording {
    /// The part of the log-odds that needs no model.
    prior: f64,
    /// The weights of the model's two answers.
    entailment: f64,
    contradiction: f64,
    /// A name that is nowhere in the evidence.
    pub unknown_name: Option<String>,
}

impl Wording {
    pub(super) fn new(claim: &Query, premise: &Premise, index: &EvidenceIndex) -> Self {
        let said = Query::new(&premise.text);
        let is_known = |word: &str| said.has_word(word) || index.has_word(word);
        let share = |has: &dyn Fn(&str) -> bool| {
            let count = claim.words.iter().filter(|word| has(word)).count();
            if claim.words.is_empty() { 1.0 } else { count as f64 / claim.words.len() as f64 }
        };
        let unknown: Vec<_> = claim.proper_words().filter(|word| !is_known(word)).take(2).collect();
        let best = premise.records.first().into_iter().flat_map(|&best| index.lineage(best));
        let is_data = best.into_iter().any(|node| field::is_structured(index, node));

        let text = premise.text.to_lowercase();
        let tools = premise.records.iter().filter_map(|&record| index.lineage(record).last());
        let tools: Vec<_> = tools.map(|root| index.key(root)).collect();
        let has_unseen_action = claim.words.iter().any(|word| {
            (word.ends_with("ed") || ["sent", "paid"].contains(&&**word))
                && !text.contains(word)
                && !tools.iter().any(|tool| Query::new(word).touches(tool))
        });
        let has_value = (claim.tokens.iter())
            .any(|token| !token.is_word() && !token.number().is_some_and(|n| n.spelt));
        let is_checked_note = claim.is_note()
            && has_value
            && !has_unseen_action
            && claim.words.len() > 2
            && share(&is_known) > 0.7;

        let is_checked = claim.tokens.iter().any(|token| !token.is_word());
        let when = |is_so: bool, weight: f64| if is_so { weight } else { 0.0 };
        let prior = BIAS
            + COVERAGE * share(&|word| said.has_word(word))
            + UNKNOWN_NAME * unknown.len() as f64
            + when(!is_data, LENGTH * ((claim.words.len() as f64).ln_1p() - 2.0))
            + when(is_checked, VALUES)
            + when(claim.says(&COMPARING), COMPARISON)
            + when(is_checked_note, CHECKED_NOTE)
            + when(is_data && has_unseen_action && claim.is_specific(), UNSEEN_ACTION);
        Self {
            prior,
            entailment: if is_checked { ENTAILMENT_WITH_VALUES } else { ENTAILMENT },
            contradiction: when(!claim.is_note(), CONTRADICTION),
            unknown_name: unknown.first().map(|&name| name.to_owned()),
        }
    }

    /// From 0 to 1. A claim with one clause is its own clause.
    pub(super) fn support(&self, whole: Relation, clauses: &[Relation]) -> f64 {
        let sum: f64 = clauses.iter().map(|clause| log_odds(clause.entailment)).sum();
        let entailment = f64::midpoint(log_odds(whole.entailment), sum / clauses.len() as f64);
        let contradiction = clauses.iter().map(|clause| clause.contradiction).fold(0.0, f32::max);
        let odds = self.prior
            + self.entailment * entailment
            + self.contradiction * log_odds(contradiction);
        1.0 / (1.0 + (-odds).exp())
    }
}

fn log_odds(probability: f32) -> f64 {
    let probability = f64::from(probability).clamp(1e-5, 1.0 - 1e-5);
    (probability / (1.0 - probability)).ln()
}
