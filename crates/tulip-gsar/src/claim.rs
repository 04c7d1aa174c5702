//! Claims, and the four buckets that they are sorted into.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One assertion, what it rests on, and where to find that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// What is asserted.
    pub text: String,
    /// What kind of thing it rests on, which gives it its weight.
    #[serde(rename = "type")]
    pub evidence_type: EvidenceType,
    /// The ids of the evidence that it rests on.
    #[serde(default, alias = "evidence_refs")]
    pub refs: Vec<String>,
}

impl Claim {
    /// A claim that cites nothing yet.
    pub fn new(text: impl Into<String>, evidence_type: EvidenceType) -> Self {
        Self { text: text.into(), evidence_type, refs: Vec::new() }
    }

    /// Adds a reference to evidence.
    #[must_use]
    pub fn cite(mut self, reference: impl Into<String>) -> Self {
        self.refs.push(reference.into());
        self
    }
}

/// What a claim rests on. [`Weights`](crate::Weights) gives each its weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceType {
    /// A row of tool output.
    ToolMatch,
    /// A typed field of a step's output.
    SpecificData,
    /// The alert or request that started the run.
    SignalMatch,
    /// An additional perspective.
    ComplementaryFinding,
    /// Several sources combined.
    Synthesis,
    /// An observed absence.
    NegEvidence,
    /// The model's own reasoning.
    Inference,
    /// Background knowledge.
    Domain,
}

impl EvidenceType {
    /// Every type, heaviest first by the default weights.
    pub const ALL: [Self; 8] = [
        Self::ToolMatch,
        Self::SpecificData,
        Self::SignalMatch,
        Self::ComplementaryFinding,
        Self::Synthesis,
        Self::NegEvidence,
        Self::Inference,
        Self::Domain,
    ];
}

/// Where a claim stands against the evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bucket {
    /// The evidence supports it.
    Grounded,
    /// The evidence does not support it, or supports only part of it.
    Ungrounded,
    /// The evidence refutes it.
    Contradicted,
    /// A supported, extra perspective that neither repeats nor conflicts with the other claims.
    Complementary,
}

impl Bucket {
    /// Every bucket.
    pub const ALL: [Self; 4] =
        [Self::Grounded, Self::Ungrounded, Self::Contradicted, Self::Complementary];

    /// Whether a claim in this bucket may be presented as fact.
    pub fn is_supported(self) -> bool {
        matches!(self, Self::Grounded | Self::Complementary)
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Claims, each in one [`Bucket`].
///
/// Reading one refuses unknown keys, as a misspelt `contradicted` would raise the score.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Partition {
    /// G: supported by the evidence.
    pub grounded: Vec<Claim>,
    /// U: not supported.
    pub ungrounded: Vec<Claim>,
    /// X: refuted.
    pub contradicted: Vec<Claim>,
    /// K: extra perspectives.
    pub complementary: Vec<Claim>,
}

impl Partition {
    /// A partition with no claims.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a claim to a bucket.
    #[must_use]
    pub fn with(mut self, bucket: Bucket, claim: Claim) -> Self {
        match bucket {
            Bucket::Grounded => self.grounded.push(claim),
            Bucket::Ungrounded => self.ungrounded.push(claim),
            Bucket::Contradicted => self.contradicted.push(claim),
            Bucket::Complementary => self.complementary.push(claim),
        }
        self
    }

    /// Every claim, with its bucket.
    pub fn claims(&self) -> impl Iterator<Item = (Bucket, &Claim)> {
        let buckets = [&self.grounded, &self.ungrounded, &self.contradicted, &self.complementary];
        Bucket::ALL
            .into_iter()
            .zip(buckets)
            .flat_map(|(bucket, claims)| claims.iter().map(move |claim| (bucket, claim)))
    }
}

impl FromIterator<(Bucket, Claim)> for Partition {
    fn from_iter<I: IntoIterator<Item = (Bucket, Claim)>>(claims: I) -> Self {
        claims.into_iter().fold(Self::new(), |all, (bucket, claim)| all.with(bucket, claim))
    }
}
