//! Where the embedded judge draws its lines, and how they are fitted.

use serde::{Deserialize, Serialize};

use super::weigh::Weighed;
use crate::Bucket;

/// The most true claims that a fitted cut may call contradicted.
const FALSE_CONTRADICTIONS: f64 = 0.02;
/// The least that a fitted cut asks of a contradiction.
const LEAST_REFUTATION: f64 = 0.95;
/// How often a verdict must be right to count as sure, with both kinds of claim weighted alike.
const SURE: f64 = 0.9;

/// Thresholds on two measures of a claim that run from 0 to 1: its support, and its refutation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cuts {
    /// The least support of a grounded claim.
    pub grounded: f64,
    /// Any other claim is contradicted if its refutation is above this.
    pub contradicted: f64,
    /// A cascade passes on the claims whose support is from the first of these up to the second.
    pub unsure: [f64; 2],
}

impl Cuts {
    pub(super) const DEFAULT: Self =
        Self { grounded: 0.5, contradicted: 0.98, unsure: [0.2, 0.85] };

    pub(super) fn is_valid(&self) -> bool {
        [0.0, self.unsure[0], self.grounded, self.unsure[1], 1.0].is_sorted()
            && self.grounded > 0.0
            && (0.5..=1.0).contains(&self.contradicted)
    }

    pub(super) fn bucket(&self, weighed: &Weighed) -> Bucket {
        if weighed.support >= self.grounded {
            Bucket::Grounded
        } else if weighed.refutation > self.contradicted {
            Bucket::Contradicted
        } else {
            Bucket::Ungrounded
        }
    }

    pub(super) fn is_sure(&self, weighed: &Weighed) -> bool {
        let is_near = (self.unsure[0]..self.unsure[1]).contains(&weighed.support);
        weighed.is_exact || !(weighed.is_open || is_near)
    }

    /// Fits cuts to claims, each with whether it is true.
    pub(super) fn fit(claims: &[(&Weighed, bool)]) -> Self {
        let trues = claims.iter().filter(|claim| claim.1).count();
        let weight = |is_true| 1.0 / if is_true { trues } else { claims.len() - trues } as f64;
        // The weights of the true and of the false claims whose support is at least `cut`.
        let above = |cut: f64| {
            let above = claims.iter().filter(|(weighed, _)| weighed.support >= cut);
            above.fold((0.0, 0.0), |(t, f), &(_, is_true)| match is_true {
                true => (t + weight(true), f),
                false => (t, f + weight(false)),
            })
        };
        let grid = || (1..100).map(|step| f64::from(step) / 100.0);
        let merit = |cut: f64| {
            // Averaging neighbours keeps a cut off a lucky gap, and ties go to the default.
            let near =
                [-0.04, -0.02, 0.0, 0.02, 0.04].map(|by| above((cut + by).clamp(0.01, 0.99)));
            near.iter().map(|(t, f)| t - f).sum::<f64>()
                - (cut - Self::DEFAULT.grounded).abs() * 1e-3
        };
        let merits = grid().map(|cut| (cut, merit(cut)));
        let grounded = merits.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.5, |(cut, _)| cut);

        let is_sure = |right: f64, wrong: f64| right > 1e-9 && right >= SURE * (right + wrong);
        let high = grid().find(|&cut| cut >= grounded && is_sure(above(cut).0, above(cut).1));
        let low =
            grid().rfind(|&cut| cut <= grounded && is_sure(1.0 - above(cut).1, 1.0 - above(cut).0));

        let refused =
            claims.iter().filter(|(weighed, is_true)| *is_true && weighed.support < grounded);
        let mut refutations: Vec<_> = refused.map(|(weighed, _)| weighed.refutation).collect();
        refutations.sort_by(|a, b| b.total_cmp(a));
        let allowed = (trues as f64 * FALSE_CONTRADICTIONS) as usize;
        let contradicted = refutations.get(allowed).map_or(0.0, |&cut| cut).max(LEAST_REFUTATION);
        Self { grounded, contradicted, unsure: [low.unwrap_or(0.0), high.unwrap_or(1.0)] }
    }
}
