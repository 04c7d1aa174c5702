//! The exact checks, which stand over every judge.
//!
//! Each identifier, figure, date and time in a claim must occur in the evidence, in the record that
//! the claim is about. In order:
//!
//! - [`reading`] finds a claim's values, and [`lookup`] finds where they occur;
//! - [`subject`] works out what each value is said of, and [`placement`], [`field`] and [`mod@unit`]
//!   whether it occurs there;
//! - [`mod@derive`], [`aggregate`] and [`span`] accept totals, differences, counts and lengths of time
//!   that follow from checked values;
//! - [`action`] refutes a claim that a refused call was done;
//! - [`verbatim`] grounds a claim that only reads out one record.

mod action;
mod aggregate;
mod anchor;
mod derive;
mod field;
mod lookup;
mod placement;
mod reading;
mod span;
mod subject;
mod unit;
mod verbatim;

use std::collections::HashMap;

pub(crate) use lookup::scales;
use reading::Reading;
use subject::Subjects;
use tulip_core::Source;
pub(crate) use unit::is_unit;

use crate::text;
use crate::{Answer, Bucket, EvidenceIndex, JudgedClaim, Statement};

/// What the exact checks made of a claim.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExactCheck {
    /// It says nothing beyond the fields and values of one record.
    Grounded {
        /// The id of the item that holds the record.
        reference: String,
    },
    /// Its values, if it has any, are in order. The rest is for a judge.
    Passed,
    /// A value is not in the evidence, or not in the record that the claim is about.
    Ungrounded {
        /// Which value, and what is wrong with it.
        reason: String,
    },
    /// It says that a call was done, and the call was refused.
    Contradicted {
        /// Which call.
        reason: String,
        /// The id of the refusal.
        reference: String,
    },
}

/// One value of one claim, and what is wrong with it, if anything.
struct Checked {
    piece: usize,
    token: usize,
    fault: Option<String>,
}

pub(crate) fn check(answer: &Answer<'_>, index: &EvidenceIndex) -> Vec<Statement> {
    let readings: Vec<_> = answer.pieces.iter().map(|piece| Reading::new(piece, index)).collect();
    let subjects = Subjects::new(&answer.pieces, &readings, index);
    let mut values: Vec<Checked> = Vec::new();
    for (piece, reading) in readings.iter().enumerate() {
        for &token in &reading.values {
            values.push(Checked { piece, token, fault: placement::fault(&subjects, piece, token) });
        }
    }
    let absent: Vec<bool> = values.iter().map(|value| value.fault.is_some()).collect();
    derive::clear_derived(&mut values, &subjects);
    let mut derived: HashMap<usize, Vec<String>> = HashMap::new();
    for (value, _) in
        values.iter().zip(absent).filter(|(value, absent)| *absent && value.fault.is_none())
    {
        let stated = readings.get(value.piece).map(|reading| reading.restate(value.token));
        derived.entry(value.piece).or_default().extend(stated);
    }
    let mut faults = HashMap::new();
    for Checked { piece, fault, .. } in values.into_iter().rev() {
        faults.extend(fault.map(|fault| (piece, fault)));
    }

    let calls = action::Calls::new(index.evidence());
    let claims = answer.pieces.iter().zip(&readings).enumerate().filter(|(_, p)| p.0.is_claim);
    let statement =
        |(id, (at, (piece, reading))): (usize, (usize, (&crate::answer::Piece, &Reading)))| {
            let fault = faults.remove(&at).or_else(|| subjects.unknown(at));
            let exact = (calls.refute(reading))
                .or_else(|| fault.map(|reason| ExactCheck::Ungrounded { reason }))
                .or_else(|| verbatim::ground(&subjects, at))
                .unwrap_or(ExactCheck::Passed);
            let (context, subject) = subjects.describe(at);
            let derived = derived.remove(&at).unwrap_or_default();
            Statement { id, text: piece.text.clone(), context, exact, subject, derived }
        };
    (1..).zip(claims).map(statement).collect()
}

/// Holds a judge's verdicts to the exact checks, and to what their references can show.
pub(crate) fn overrule(claims: &mut [JudgedClaim], checked: &[Statement], index: &EvidenceIndex) {
    let items = index.evidence().items();
    let sources: HashMap<&str, &Source> = items.iter().map(|i| (&*i.id, &i.source)).collect();
    let mut prompts = None;
    for (claim, statement) in claims.iter_mut().zip(checked) {
        match &statement.exact {
            ExactCheck::Contradicted { reason, reference } => {
                claim.verdict = Bucket::Contradicted;
                (claim.reason, claim.refs) = (reason.clone(), vec![reference.clone()]);
            }
            ExactCheck::Ungrounded { reason } if claim.verdict != Bucket::Contradicted => {
                (claim.verdict, claim.reason) = (Bucket::Ungrounded, reason.clone());
            }
            _ => {}
        }
        let cited: Vec<_> = claim.refs.iter().filter_map(|id| sources.get(id.as_str())).collect();
        let observed =
            |s: &&&Source| matches!(s, Source::Tool { .. } | Source::Gate { ran: true, .. });
        if !claim.verdict.is_supported() || cited.iter().any(observed) {
            continue;
        }
        let tokens = text::tokens(&text::plain(&claim.text));
        let is_prompt = |source: &&&Source| matches!(source, Source::User | Source::System);
        if cited.iter().any(|source| !is_prompt(source)) && action::reports_failure(&tokens, &[]) {
            continue;
        }
        if !cited.iter().any(is_prompt) {
            claim.doubt("it rests only on a call that failed or was refused");
        } else if !prompts.get_or_insert_with(|| action::Prompts::new(items)).bear_on(&tokens) {
            claim.doubt("it rests only on a prompt that does not state it");
        }
    }
}

/// The identifiers in a text that occur nowhere in the evidence.
pub(crate) fn unknown_identifiers(text: &str, index: &EvidenceIndex) -> Vec<String> {
    let piece = Answer::of_claims([text]).pieces;
    let reading = piece.iter().map(|piece| Reading::new(piece, index));
    reading
        .flat_map(|r| r.unknown.iter().map(|&at| r.quote(at).to_owned()).collect::<Vec<_>>())
        .collect()
}

/// Whether a claim names others of an asset's kind, none of which shares a record with the asset.
pub(crate) fn is_about_another(claim: &str, asset: &str, index: &EvidenceIndex) -> bool {
    let answer = Answer::of_claims([claim, asset]);
    let readings: Vec<_> = answer.pieces.iter().map(|piece| Reading::new(piece, index)).collect();
    let [claim, asset] = readings.as_slice() else { return false };
    let Some(asset) = asset.anchors.first() else { return false };
    let mut peers = claim.anchors.iter().filter(|anchor| anchor.is_peer(asset)).peekable();
    let meets = |peer: &anchor::Anchor<'_>| {
        let together =
            |e: &crate::index::Entry| asset.relation(e.node, index) == anchor::Relation::Together;
        peer.entries.iter().take(256).any(together)
    };
    peers.peek().is_some() && !peers.any(meets)
}
