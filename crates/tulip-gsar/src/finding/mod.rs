//! Findings, which exist only if their claims cleared the bar.

mod candidate;
mod taxonomy;

use std::fmt;

pub use candidate::{Candidate, Indicator, Severity};
use serde::{Deserialize, Serialize};
pub use taxonomy::{AtlasId, OwaspAsi, OwaspLlm, Tag, UnknownTag};
use tulip_core::Evidence;

use crate::bar::{check_references, unique};
use crate::{
    Answer, Assessment, Bar, Claim, Decision, EvidenceIndex, JudgedClaim, Partition, Score, exact,
};

/// Makes a finding of a candidate whose claims clear the bar, and abstains otherwise.
///
/// References are taken on trust, so the finding cannot [justify](Finding::justifies) an action.
/// For that, use [`ground_finding_against`].
///
/// ```
/// use tulip_gsar::*;
///
/// let candidate = Candidate::new("Expired certificate", Severity::High, "shop.example");
/// let claim = Claim::new("The certificate has expired", EvidenceType::ToolMatch);
///
/// let cited = Partition::new().with(Bucket::Grounded, claim.clone().cite("scan-7"));
/// assert!(ground_finding(candidate.clone(), cited, &Bar::default()).is_ok());
///
/// let uncited = Partition::new().with(Bucket::Grounded, claim);
/// assert!(ground_finding(candidate, uncited, &Bar::default()).is_err());
/// ```
pub fn ground_finding(
    candidate: Candidate,
    partition: Partition,
    bar: &Bar,
) -> Result<Finding, Abstention> {
    conclude(candidate, bar.assess(&partition, None), false)
}

/// Like [`ground_finding`], with the evidence at hand.
///
/// Each reference must be the id of an item, and each claim must pass the exact checks. The
/// candidate's indicators, and the identifiers in its title and description, must occur in the
/// evidence.
pub fn ground_finding_against(
    candidate: Candidate,
    partition: Partition,
    bar: &Bar,
    evidence: &Evidence,
) -> Result<Finding, Abstention> {
    let index = EvidenceIndex::new(evidence);
    let mut claims: Vec<_> = partition.claims().map(JudgedClaim::from).collect();
    check_references(&mut claims, Some(evidence));
    let answer = Answer::of_claims(claims.iter().map(|claim| claim.text.as_str()));
    exact::overrule(&mut claims, &answer.check(&index), &index);
    let mut assessment = bar.weigh(&claims);

    let invented = exact::unknown_identifiers(&candidate.title, &index)
        .into_iter()
        .chain(exact::unknown_identifiers(&candidate.description, &index))
        .filter(|name| !same_asset(name, &candidate.asset))
        .chain(candidate.indicators.iter().map(|indicator| indicator.value().to_owned()))
        .find(|value| !index.mentions(value, |_| true));
    if let (Some(value), Decision::Proceed) = (invented, assessment.decision) {
        assessment.decision = Decision::Regenerate;
        assessment.reason = format!("the candidate names {value:?}, which is not in the evidence");
    }

    let cited = unique(
        (assessment.partition.grounded.iter())
            .filter(|claim| !exact::is_about_another(&claim.text, &candidate.asset, &index))
            .flat_map(|claim| &claim.refs),
    );
    let asset_verified = index.mentions(&candidate.asset, |item| cited.contains(&item.id));
    conclude(candidate, assessment, asset_verified)
}

fn conclude(
    candidate: Candidate,
    assessment: Assessment,
    asset_verified: bool,
) -> Result<Finding, Abstention> {
    let Assessment { partition, score, decision, reason } = assessment;
    let stored = StoredFinding { version: Version, candidate, partition };
    if decision != Decision::Proceed {
        return Err(Abstention { stored: Box::new(stored), score, decision, reason });
    }
    let supported = stored.partition.claims().filter(|(bucket, _)| bucket.is_supported());
    let refs = unique(supported.flat_map(|(_, claim)| &claim.refs));
    Ok(Finding { stored, score, refs, asset_verified })
}

fn same_asset(one: &str, other: &str) -> bool {
    one.trim().eq_ignore_ascii_case(other.trim())
}

/// A candidate whose claims cleared the bar. Holding one is the proof.
///
/// It has no constructor and no `Deserialize`. A stored one is read as a [`StoredFinding`] and
/// grounded again.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    stored: StoredFinding,
    score: Score,
    refs: Vec<String>,
    asset_verified: bool,
}

impl Finding {
    /// What was found.
    pub fn candidate(&self) -> &Candidate {
        &self.stored.candidate
    }

    /// The score of its claims.
    pub fn score(&self) -> Score {
        self.score
    }

    /// Its claims, as they were scored.
    pub fn partition(&self) -> &Partition {
        &self.stored.partition
    }

    /// The claims that it does not vouch for.
    pub fn ungrounded_claims(&self) -> &[Claim] {
        &self.stored.partition.ungrounded
    }

    /// The evidence that its supported claims cite.
    pub fn refs(&self) -> &[String] {
        &self.refs
    }

    /// The one asset on which it can justify an action.
    ///
    /// `None` unless it was grounded [against evidence](ground_finding_against), and its asset
    /// occurs in the evidence that its grounded claims cite.
    pub fn verified_asset(&self) -> Option<&str> {
        self.asset_verified.then_some(self.candidate().asset.as_str())
    }

    /// Whether it can justify an action on `asset`. ASCII case and surrounding space are ignored.
    pub fn justifies(&self, asset: &str) -> bool {
        self.verified_asset().is_some_and(|verified| same_asset(verified, asset))
    }
}

/// A candidate whose claims did not clear the bar, kept so that it can be reopened.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Abstention {
    #[serde(flatten)]
    stored: Box<StoredFinding>,
    score: Score,
    decision: Decision,
    reason: String,
}

impl Abstention {
    /// What was proposed.
    pub fn candidate(&self) -> &Candidate {
        &self.stored.candidate
    }

    /// Its claims, as they were scored.
    pub fn partition(&self) -> &Partition {
        &self.stored.partition
    }

    /// Their score.
    pub fn score(&self) -> Score {
        self.score
    }

    /// Whether to rewrite it or to gather more. Never [`Decision::Proceed`].
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// Why it is not a finding.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Abstention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "abstained from {:?}: {}", self.candidate().title, self.reason)
    }
}

impl std::error::Error for Abstention {}

/// A serialised [`Finding`] or [`Abstention`], read back. It proves nothing until it is grounded
/// again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredFinding {
    version: Version,
    /// What was proposed.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// Its claims.
    pub partition: Partition,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            _ => Err(format!("this finding has format version {version}; only 1 can be read")),
        }
    }
}
