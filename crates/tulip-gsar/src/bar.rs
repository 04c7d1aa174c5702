//! The one check that guards everything that ships.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use serde::Serialize;
use tulip_core::Evidence;

use crate::{
    Bucket, Claim, Decision, GsarThresholds, JudgedClaim, Partition, Score, Weights, decide,
    gsar_score,
};

/// What a finding, a report or an answer must clear.
///
/// The bare score would ship two true claims and a refuted one, a lone complementary claim, or one
/// claim repeated until it outweighs the rest. So, besides the score:
///
/// - duplicates count once, in the worst bucket that any copy is in;
/// - a supported claim with no reference is ungrounded;
/// - where the evidence is at hand, so is one with a reference that is not in it;
/// - at least one claim must be grounded;
/// - any contradicted claim blocks [`Decision::Proceed`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bar {
    /// The weights and ρ.
    pub weights: Weights,
    /// The scores to reach.
    pub thresholds: GsarThresholds,
}

impl From<GsarThresholds> for Bar {
    fn from(thresholds: GsarThresholds) -> Self {
        Self { thresholds, ..Self::default() }
    }
}

/// How a partition stands against a [`Bar`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The claims as they were scored: each once, with unreferenced ones ungrounded.
    pub partition: Partition,
    /// Their score.
    pub score: Score,
    /// What to do. It can be worse than the score alone calls for.
    pub decision: Decision,
    /// Why, in a sentence.
    pub reason: String,
}

impl Bar {
    /// Assesses a partition. With no evidence, references are opaque strings.
    pub fn assess(&self, partition: &Partition, evidence: Option<&Evidence>) -> Assessment {
        let mut claims: Vec<_> = partition.claims().map(JudgedClaim::from).collect();
        check_references(&mut claims, evidence);
        self.weigh(&claims)
    }

    /// Scores claims whose references have been [checked](check_references).
    pub(crate) fn weigh(&self, claims: &[JudgedClaim]) -> Assessment {
        let partition = self.distinct(claims);
        let score = gsar_score(&partition, &self.weights);
        let by_score = decide(score, &self.thresholds);
        let proceed = self.thresholds.proceed();
        let (decision, reason) = if let Some(claim) = partition.contradicted.first() {
            let worst =
                if partition.grounded.is_empty() { Decision::Replan } else { Decision::Regenerate };
            (by_score.min(worst), format!("the evidence contradicts {:?}", claim.text))
        } else if partition.grounded.is_empty() {
            (Decision::Replan, "no claim is grounded in evidence".to_owned())
        } else if by_score == Decision::Proceed {
            (by_score, format!("the score, {score}, reaches {proceed}"))
        } else {
            (by_score, format!("the score, {score}, is below {proceed}"))
        };
        Assessment { partition, score, decision, reason }
    }

    /// Keeps the least favourable copy of each claim, so that their order does not matter.
    fn distinct(&self, claims: &[JudgedClaim]) -> Partition {
        let harm = |claim: &JudgedClaim| {
            let weight = self.weights.weight(claim.evidence_type);
            match claim.verdict {
                Bucket::Complementary => (0, -weight),
                Bucket::Grounded => (1, -weight),
                Bucket::Ungrounded => (2, weight),
                Bucket::Contradicted => (3, weight),
            }
        };
        let mut places = HashMap::new();
        let mut kept: Vec<(&JudgedClaim, Vec<&String>)> = Vec::new();
        for claim in claims {
            match places.entry((wording(&claim.text), &claim.subject)) {
                Entry::Vacant(place) => {
                    place.insert(kept.len());
                    kept.push((claim, claim.refs.iter().collect()));
                }
                Entry::Occupied(place) => {
                    if let Some((worst, refs)) = kept.get_mut(*place.get()) {
                        refs.extend(&claim.refs);
                        if harm(claim) > harm(worst) {
                            *worst = claim;
                        }
                    }
                }
            }
        }
        kept.into_iter()
            .map(|(claim, refs)| {
                let (text, evidence_type) = (claim.text.clone(), claim.evidence_type);
                (claim.verdict, Claim { text, evidence_type, refs: unique(refs) })
            })
            .collect()
    }
}

/// Makes ungrounded each supported claim that cites nothing, or cites what is not there.
pub(crate) fn check_references(claims: &mut [JudgedClaim], evidence: Option<&Evidence>) {
    let ids: Option<HashSet<&str>> =
        evidence.map(|evidence| evidence.items().iter().map(|item| item.id.as_str()).collect());
    for claim in claims {
        claim.refs.retain(|reference| !reference.trim().is_empty());
        let unknown = |id: &&String| ids.as_ref().is_some_and(|ids| !ids.contains(id.as_str()));
        if !claim.text.chars().any(char::is_alphanumeric) {
            claim.doubt("it says nothing");
        } else if claim.refs.is_empty() {
            claim.doubt("it cites no evidence");
        } else if let Some(id) = claim.refs.iter().find(unknown) {
            claim.doubt(format!("it cites {id:?}, which is not in the evidence"));
        }
    }
}

/// Each string once, in the order first seen.
pub(crate) fn unique<'a>(strings: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    strings.into_iter().filter(|string| seen.insert(*string)).cloned().collect()
}

/// A text without the case, spacing and punctuation in which copies of one claim may differ.
fn wording(text: &str) -> String {
    let text = crate::text::plain(text).to_lowercase();
    let is_decoration = |c: char| !c.is_alphanumeric() && !"-+<>=$€£%".contains(c);
    let words = text.split_whitespace().map(|word| word.trim_matches(is_decoration));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
