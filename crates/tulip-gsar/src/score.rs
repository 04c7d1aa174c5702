//! GSAR's score and decision, in exact arithmetic.
//!
//! Settings are held as decimals and sums as integers, so a partition that lands on a threshold is
//! on it, in whatever order its claims come.

use std::fmt;

use num_rational::Ratio;
use serde::{Deserialize, Serialize};

use crate::{Claim, EvidenceType, Partition};

/// `S = (W(G) + W(K)) / (W(G) + W(U) + ρ·W(X) + W(K))`, or 0.5 where nothing has any weight.
///
/// This is the bare formula. Whatever ships must clear a [`Bar`](crate::Bar), which also refuses
/// padding, missing references and contradictions.
pub fn gsar_score(partition: &Partition, weights: &Weights) -> Score {
    let sum = |claims: &[Claim]| -> u128 {
        claims.iter().map(|claim| u128::from(weights.of(claim.evidence_type).0)).sum()
    };
    let supported = (sum(&partition.grounded) + sum(&partition.complementary)) * u128::from(ONE);
    let against = sum(&partition.ungrounded) * u128::from(ONE)
        + sum(&partition.contradicted) * u128::from(weights.rho.0);
    Score(match supported + against {
        0 => Ratio::new_raw(1, 2),
        all => Ratio::new_raw(supported, all),
    })
}

/// What a score calls for. A score on a threshold has reached it.
pub fn decide(score: Score, thresholds: &GsarThresholds) -> Decision {
    let reaches = |Fraction(threshold)| score.0 >= Ratio::new_raw(threshold.into(), ONE.into());
    if reaches(thresholds.proceed) {
        Decision::Proceed
    } else if reaches(thresholds.regenerate) {
        Decision::Regenerate
    } else {
        Decision::Replan
    }
}

/// An exact score from 0 to 1. It serialises as a number, and prints with four decimals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "f64")]
pub struct Score(Ratio<u128>);

impl Score {
    /// The score as a float.
    pub fn value(self) -> f64 {
        let (numerator, denominator) = self.0.reduced().into_raw();
        numerator as f64 / denominator as f64
    }
}

impl From<Score> for f64 {
    fn from(score: Score) -> Self {
        score.value()
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}", f.precision().unwrap_or(4), self.value())
    }
}

impl fmt::Debug for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Score({})", self.0.reduced())
    }
}

/// What to do with a report. Ordered from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Gather more evidence.
    Replan,
    /// Write it again from the same evidence.
    Regenerate,
    /// Ship it.
    Proceed,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The weight of each [`EvidenceType`], and ρ, the share of a contradicted claim's weight that
/// counts against the score. The default is the paper's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Weights {
    by_type: [Fraction; 8],
    rho: Fraction,
}

impl Default for Weights {
    fn default() -> Self {
        let by_type = [100, 95, 90, 85, 80, 70, 60, 60].map(Fraction::percent);
        Self { by_type, rho: Fraction::percent(50) }
    }
}

impl Weights {
    /// Sets one type's weight, from 0 to 1.
    pub fn with(mut self, kind: EvidenceType, weight: f64) -> Result<Self, InvalidSetting> {
        if let Some(slot) = self.by_type.get_mut(kind as usize) {
            *slot = Fraction::new("a weight", weight)?;
        }
        Ok(self)
    }

    /// Sets ρ, from 0 to 1.
    pub fn with_rho(self, rho: f64) -> Result<Self, InvalidSetting> {
        Ok(Self { rho: Fraction::new("rho", rho)?, ..self })
    }

    /// One type's weight.
    pub fn weight(&self, kind: EvidenceType) -> f64 {
        self.of(kind).value()
    }

    /// ρ.
    pub fn rho(&self) -> f64 {
        self.rho.value()
    }

    fn of(&self, kind: EvidenceType) -> Fraction {
        self.by_type.get(kind as usize).copied().unwrap_or(Fraction(0))
    }
}

/// The scores at which a report proceeds or is regenerated: 0.80 and 0.65 by default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GsarThresholds {
    proceed: Fraction,
    regenerate: Fraction,
}

impl Default for GsarThresholds {
    fn default() -> Self {
        Self { proceed: Fraction::percent(80), regenerate: Fraction::percent(65) }
    }
}

impl GsarThresholds {
    /// Thresholds from 0 to 1, with `regenerate` below `proceed`.
    pub fn new(proceed: f64, regenerate: f64) -> Result<Self, InvalidSetting> {
        let thresholds = Self {
            proceed: Fraction::new("the proceed threshold", proceed)?,
            regenerate: Fraction::new("the regenerate threshold", regenerate)?,
        };
        if thresholds.regenerate >= thresholds.proceed {
            return Err(InvalidSetting::ThresholdOrder { proceed, regenerate });
        }
        Ok(thresholds)
    }

    /// The least score that ships.
    pub fn proceed(&self) -> f64 {
        self.proceed.value()
    }

    /// The least score that is worth a rewrite.
    pub fn regenerate(&self) -> f64 {
        self.regenerate.value()
    }
}

/// A weight, ρ or threshold that cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSetting {
    /// It is not a number from 0 to 1.
    #[error("{name} must be a number from 0 to 1, not {value}")]
    OutOfRange {
        /// Which setting.
        name: &'static str,
        /// What was given.
        value: f64,
    },
    /// The thresholds are equal or the wrong way round.
    #[error("the regenerate threshold ({regenerate}) must be below the proceed one ({proceed})")]
    ThresholdOrder {
        /// The proceed threshold given.
        proceed: f64,
        /// The regenerate threshold given.
        regenerate: f64,
    },
}

/// Fourteen places leave room in 128 bits for the sum of thirty billion claims.
const PLACES: usize = 14;
const ONE: u64 = 10u64.pow(PLACES as u32);

/// A number from 0 to 1, in units of 1/[`ONE`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fraction(u64);

impl Fraction {
    /// Takes the decimal that the caller wrote: `0.8` is four fifths, not the float nearest to it.
    fn new(name: &'static str, value: f64) -> Result<Self, InvalidSetting> {
        let digits = format!("{:0<1$.1$}", value.abs().to_string().replace('.', ""), PLACES + 1);
        match digits.parse() {
            Ok(units) if (0.0..=1.0).contains(&value) => Ok(Self(units)),
            _ => Err(InvalidSetting::OutOfRange { name, value }),
        }
    }

    fn percent(percent: u64) -> Self {
        Self(ONE / 100 * percent)
    }

    fn value(self) -> f64 {
        self.0 as f64 / ONE as f64
    }
}

impl fmt::Debug for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}
