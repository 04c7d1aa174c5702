//! Proptest strategies, for testing your own weights, thresholds or judges.
//!
//! ```
//! use proptest::prelude::*;
//! use tulip_gsar::{Bucket, EvidenceType, Weights, gsar_score, strategies};
//!
//! let mine = Weights::default().with(EvidenceType::Domain, 0.2)?;
//! proptest!(|(partition in strategies::partition(), claim in strategies::claim())| {
//!     let before = gsar_score(&partition, &mine);
//!     let after = gsar_score(&partition.with(Bucket::Contradicted, claim), &mine);
//!     prop_assert!(after <= before);
//! });
//! # Ok::<(), tulip_gsar::InvalidSetting>(())
//! ```

use proptest::prelude::*;
use proptest::{array, collection, sample};

use crate::{Bucket, Claim, EvidenceType, GsarThresholds, Partition, Weights};

/// Any evidence type.
pub fn evidence_type() -> impl Strategy<Value = EvidenceType> {
    sample::select(&EvidenceType::ALL)
}

/// A claim of any type, with one reference.
pub fn claim() -> impl Strategy<Value = Claim> {
    (any::<u32>(), evidence_type())
        .prop_map(|(number, kind)| Claim::new(format!("claim {number}"), kind).cite("e1"))
}

/// Up to 24 claims, in any buckets. Empty buckets are common.
pub fn partition() -> impl Strategy<Value = Partition> {
    let claims = |most| collection::vec((sample::select(&Bucket::ALL), claim()), 0..=most);
    prop_oneof![claims(3), claims(24)].prop_map(Partition::from_iter)
}

/// Any weights and ρ. Zero, one and round values are common.
pub fn weights() -> impl Strategy<Value = Weights> {
    (array::uniform8(fraction()), fraction()).prop_filter_map("out of range", |(values, rho)| {
        let start = Weights::default().with_rho(rho).ok()?;
        let mut pairs = EvidenceType::ALL.into_iter().zip(values);
        pairs.try_fold(start, |weights, (kind, value)| weights.with(kind, value).ok())
    })
}

/// Any valid thresholds.
pub fn thresholds() -> impl Strategy<Value = GsarThresholds> {
    (fraction(), fraction())
        .prop_filter_map("equal", |(a, b)| GsarThresholds::new(a.max(b), a.min(b)).ok())
}

fn fraction() -> impl Strategy<Value = f64> {
    prop_oneof![
        1 => Just(0.0),
        1 => Just(1.0),
        3 => (0..=20u8).prop_map(|twentieths| f64::from(twentieths) / 20.0),
        3 => 0.0..=1.0,
    ]
}
