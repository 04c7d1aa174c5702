//! What may be said of the incident afterwards.

use std::io::Write;

use tulip::causal::{Event, build_causal_chain};
use tulip::core::{EvidenceItem, Source};
use tulip::gsar::{
    Bar, Bucket, Candidate, Claim, EvidenceType, Partition, Severity, ground_finding_against,
};
use tulip::prelude::*;

use crate::Result;

pub(crate) async fn answer(result: &RunResult, trail: &AuditTrail, out: &mut impl Write) -> Result {
    trail.record_answer(result).await?;
    match result.require_answer() {
        Ok(answer) => writeln!(out, "\nAnswer: {}", plain(answer))?,
        Err(why) => writeln!(out, "\n{}", plain(&why.to_string()))?,
    }
    for claim in &result.ungrounded_claims {
        writeln!(out, "  Kept out: {}", plain(claim))?;
    }
    Ok(())
}

pub(crate) async fn findings(
    result: &RunResult,
    trail: &AuditTrail,
    out: &mut impl Write,
) -> Result {
    let metrics = results_of(result, "get_metrics").map(|item| &item.id).next();
    writeln!(out)?;
    for (title, claim) in [
        ("The connection pool is too small", "web-01 had 100 connections in use"),
        ("The host was attacked", "web-01 was hit by CVE-2026-41234"),
    ] {
        let claim =
            metrics.into_iter().fold(Claim::new(claim, EvidenceType::ToolMatch), Claim::cite);
        let (candidate, claims) = (
            Candidate::new(title, Severity::High, "web-01"),
            Partition::new().with(Bucket::Grounded, claim),
        );
        let outcome = ground_finding_against(candidate, claims, &Bar::default(), &result.evidence);
        trail.record_finding(&outcome).await?;
        match outcome {
            Ok(finding) => writeln!(out, "Finding: {title} (score {:.2})", finding.score())?,
            Err(abstention) => writeln!(out, "Abstained: {title} ({})", abstention.reason())?,
        }
    }
    Ok(())
}

pub(crate) fn root_cause(result: &RunResult, out: &mut impl Write) -> Result {
    let mut events = Vec::<Event>::new();
    for item in results_of(result, "get_events") {
        events.extend(serde_json::from_str::<Vec<_>>(&item.content)?);
    }
    for cause in build_causal_chain(events)?.summary().root_causes {
        writeln!(out, "Root cause: {cause}")?;
    }
    Ok(())
}

fn results_of<'a>(result: &'a RunResult, tool: &'a str) -> impl Iterator<Item = &'a EvidenceItem> {
    let items = result.evidence.items().iter();
    items.filter(move |item| matches!(&item.source, Source::Tool { name, .. } if &**name == tool))
}

/// A model's text with nothing in it that a terminal would obey.
pub(crate) fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}
