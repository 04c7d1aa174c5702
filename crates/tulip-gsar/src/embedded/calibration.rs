//! Cuts fitted to a user's own claims, and the file that keeps them.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::cuts::Cuts;
use super::weigh::Weighed;
use crate::measure::AT_ONCE;
use crate::{Answer, Case, Confusion, EmbeddedJudge, EvidenceIndex, LabelledClaim, Unjudged};

const VERSION: u32 = 1;
const FOLDS: usize = 5;
/// The fewest claims of each kind to fit cuts to.
const FEWEST: usize = 10;

/// The [`EmbeddedJudge`]'s cuts for one model, from [`EmbeddedJudge::calibrate`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    version: u32,
    model: String,
    cuts: Cuts,
}

/// What [`EmbeddedJudge::calibrate`] found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Calibrated {
    /// The cuts, fitted to all the claims.
    pub calibration: Calibration,
    /// Each claim's verdict under cuts fitted to the other four of five folds.
    pub cross_validated: Confusion,
    /// Each claim's verdict under the cuts that the judge had.
    pub before: Confusion,
}

/// Why cuts could not be fitted, kept or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CalibrationError {
    /// There are too few claims of one kind.
    #[error(
        "{supported} of the claims are grounded and {other} are not; label at least {FEWEST} of each"
    )]
    TooFew {
        /// How many are labelled grounded or complementary.
        supported: usize,
        /// How many are not.
        other: usize,
    },
    /// The model failed.
    #[error(transparent)]
    Unjudged(#[from] Unjudged),
    /// The file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file holds something else.
    #[error("it is not a calibration that this version can use: {0}")]
    Invalid(String),
    /// The cuts were fitted to another model.
    #[error("it was fitted to {fitted}, and the judge uses {used}; calibrate again")]
    OtherModel {
        /// The model that they were fitted to.
        fitted: String,
        /// The judge's model.
        used: String,
    },
}

impl Calibration {
    /// Reads what [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CalibrationError> {
        let text = fs::read_to_string(path)?;
        let read = serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}'));
        read.map_err(|error| CalibrationError::Invalid(error.to_string()))
    }

    /// Writes it as JSON. It replaces an earlier calibration, and no other file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), CalibrationError> {
        if fs::metadata(&path).is_ok_and(|file| file.len() > 0) && Self::load(&path).is_err() {
            let reason = "it exists and is not a calibration, so it was left as it is";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, reason).into());
        }
        Ok(fs::write(path, serde_json::to_string_pretty(self).map_err(io::Error::from)? + "\n")?)
    }
}

impl EmbeddedJudge {
    /// Uses fitted cuts, which must be for this judge's model.
    pub fn calibrated(self, calibration: &Calibration) -> Result<Self, CalibrationError> {
        let Calibration { version, model, cuts } = calibration.clone();
        if version != VERSION {
            Err(CalibrationError::Invalid(format!("its version is {version}, not {VERSION}")))
        } else if !cuts.is_valid() {
            Err(CalibrationError::Invalid("its cuts are out of order, or out of range".into()))
        } else if model != self.model.id() {
            Err(CalibrationError::OtherModel { fitted: model, used: self.model.id().to_owned() })
        } else {
            Ok(Self { cuts, ..self })
        }
    }

    /// Fits the cuts to labelled claims, and calls `on_claim` as each is read.
    ///
    /// The cut for "grounded" gives the best balanced accuracy, and that for "contradicted" refutes
    /// at most 2% of the true claims. Claims with the same evidence share a fold, unless there are
    /// fewer bodies of evidence than folds.
    pub async fn calibrate(
        &self,
        claims: &[LabelledClaim],
        mut on_claim: impl FnMut(),
    ) -> Result<Calibrated, CalibrationError> {
        let supported = claims.iter().filter(|claim| claim.label.is_supported()).count();
        if supported.min(claims.len() - supported) < FEWEST {
            return Err(CalibrationError::TooFew { supported, other: claims.len() - supported });
        }
        let pending: Vec<_> =
            (1..).zip(claims).map(|(n, claim)| self.weigh_one(n, claim)).collect();
        let weighed = stream::iter(pending).buffered(AT_ONCE).inspect(|_| on_claim());
        let weighed: Vec<Weighed> = weighed.try_concat().await?;

        let rows = || claims.iter().map(|claim| claim.label).zip(&weighed).zip(folds(claims));
        let fit = |held_out: Option<usize>| {
            let rest = rows().filter(|&(_, fold)| Some(fold) != held_out);
            Cuts::fit(&Vec::from_iter(rest.map(|((label, it), _)| (it, label.is_supported()))))
        };
        let cross_validated = (0..FOLDS).flat_map(|held_out| {
            let cuts = fit(Some(held_out));
            let fold = rows().filter(move |&(_, fold)| fold == held_out);
            fold.map(move |((label, weighed), _)| (label, cuts.bucket(weighed)))
        });
        Ok(Calibrated {
            calibration: Calibration {
                version: VERSION,
                model: self.model.id().into(),
                cuts: fit(None),
            },
            cross_validated: cross_validated.collect(),
            before: rows()
                .map(|((label, weighed), _)| (label, self.cuts.bucket(weighed)))
                .collect(),
        })
    }

    async fn weigh_one(
        &self,
        place: usize,
        claim: &LabelledClaim,
    ) -> Result<Vec<Weighed>, Unjudged> {
        let evidence = &EvidenceIndex::new(&claim.evidence);
        let claims = &Answer::of_claims([claim.claim.as_str()]).check(evidence);
        let weighed = self.weigh(Case { claims, evidence }).await;
        weighed.map_err(|error| Unjudged { place, reason: error.to_string() })
    }
}

/// The fold of each claim.
fn folds(claims: &[LabelledClaim]) -> Vec<usize> {
    let mut bodies = HashMap::new();
    let folds = claims.iter().map(|claim| {
        let body: Vec<&str> = claim.evidence.items().iter().map(|item| &*item.content).collect();
        let next = bodies.len() % FOLDS;
        *bodies.entry(body).or_insert(next)
    });
    let folds = folds.collect();
    if bodies.len() < FOLDS { (0..FOLDS).cycle().take(claims.len()).collect() } else { folds }
}
