//! Grounds a claim that says nothing beyond the fields and values of one record.

use std::collections::HashSet;

use tulip_core::Source;

use super::anchor::Strength;
use super::reading::{REACH, Reading};
use super::subject::Subjects;
use super::{ExactCheck, lookup};
use crate::EvidenceIndex;
use crate::index::{Entry, NodeId};
use crate::text::words::{self, WordSet, stem};
use crate::text::{self, Token};

/// Words that only hold fields and values together.
static GLUE: WordSet = WordSet::new("the a an is are has have its of and with for s");
/// Words of a key that a claim may leave out.
static IMPLIED: WordSet = WordSet::new("id name number percent pct usd ms");
/// The most records, and the most fields of one, that are tried.
const LIMIT: usize = 64;

pub(super) fn ground(subjects: &Subjects<'_>, piece: usize) -> Option<ExactCheck> {
    let (reading, index) = (subjects.readings.get(piece)?, subjects.index);
    (reading.tokens.len() <= REACH && !reading.text.contains(['?', '<', '>', '≠', '~']))
        .then_some(())?;
    let is_name = |anchor: &&super::anchor::Anchor<'_>| anchor.strength != Strength::Moment;
    let anchor = reading.anchors.iter().filter(is_name).min_by_key(|a| a.entries.len())?;
    let entries = anchor.entries.iter().rev().filter(|entry| index.is_evidence(entry));
    // Only the latest record of each tool can speak for the present, but any for its own time.
    let mut tools = HashSet::new();
    let is_timed = reading.tokens.iter().any(|token| matches!(token.value, text::Value::Time(_)));
    let is_latest = |&record: &NodeId| {
        tools.insert(index.lineage(record).last().map(|root| index.key(root))) || is_timed
    };
    let mut records = entries.take(LIMIT).map(|entry| index.record(entry.node)).filter(is_latest);
    records.find_map(|record| ground_in(reading, record, index))
}

fn ground_in(reading: &Reading<'_>, record: NodeId, index: &EvidenceIndex) -> Option<ExactCheck> {
    let item = index.item(record).filter(|item| matches!(item.source, Source::Tool { .. }))?;
    let is_line = || {
        let words = |tokens: &[Token]| {
            tokens.iter().map(|t| (t.text.clone(), t.number().map(|n| n.value))).collect::<Vec<_>>()
        };
        index.text(record).len() <= 2048
            && words(&text::tokens(&text::plain(index.text(record)))) == words(&reading.tokens)
    };
    (reads_out(reading, record, index) || is_line())
        .then(|| ExactCheck::Grounded { reference: item.id.clone() })
}

/// Whether every token is glue, the whole value of a field, or the whole key of such a field.
fn reads_out(reading: &Reading<'_>, record: NodeId, index: &EvidenceIndex) -> bool {
    let fields: Vec<NodeId> = index.children(record).take(LIMIT).collect();
    let mut label: Vec<&str> = Vec::new();
    let (mut at, mut unlabelled, mut stated) = (0, 0, 0);
    while let Some(token) = reading.tokens.get(at) {
        let matches = fields
            .iter()
            .filter_map(|&field| Some((field, value_length(reading, at, field, index)?)));
        let matches: Vec<_> = matches.collect();
        let named =
            |words: &[&str]| matches.iter().find(|(field, _)| is_key(words, index.key(*field)));
        if let Some((_, length)) = named(&label) {
            label.clear();
            at += length;
        } else if let Some((_, length)) = named(&reading.after(at)) {
            at += length + reading.after(at).len();
        } else if let Some((field, length)) = matches.first() {
            // Only the subject and its status may go without the names of their fields.
            let key = words::of_key(index.key(*field));
            let names = key.last().is_some_and(|word| crate::index::NAMING.has(word))
                || (token.value == text::Value::Name && fields.first() == Some(field));
            unlabelled += match key.concat().as_str() {
                "status" | "state" => 0,
                _ if names => 1,
                _ => 2,
            };
            at += length;
        } else {
            if !token.is_word() && token.text.contains(char::is_numeric) {
                return false;
            }
            label.extend(token.words().filter(|word| !GLUE.has(word)));
            at += 1;
            continue;
        }
        stated += 1;
    }
    label.is_empty() && unlabelled <= 1 && stated > 0
}

fn is_key(words: &[&str], key: &str) -> bool {
    let key = words::of_key(key);
    !words.is_empty()
        && words.iter().all(|word| key.iter().any(|k| stem(k) == stem(word)))
        && key.iter().all(|k| IMPLIED.has(k) || words.iter().any(|word| stem(k) == stem(word)))
}

/// How many tokens from `at` spell the whole value of a field.
fn value_length(
    reading: &Reading<'_>,
    at: usize,
    field: NodeId,
    index: &EvidenceIndex,
) -> Option<usize> {
    let value = Some(index.text(field))
        .filter(|text| text.len() <= 256 && !text.starts_with(['{', '[']))?;
    let value = text::tokens(&text::plain(value));
    let is_same = |(at, theirs): (usize, &Token)| {
        reading.tokens.get(at).is_some_and(|ours| match (ours.number(), theirs.number()) {
            (Some(a), Some(b)) => {
                a.value == b.value && !(a.money && b.percent || a.percent && b.money)
            }
            _ if ours.is_word() || ours.value == text::Value::Name => ours.text == theirs.text,
            _ => lookup::occurrences(reading, at, index)
                .iter()
                .any(|found| !Entry::within(&found.entries, field..field + 1).is_empty()),
        })
    };
    (!value.is_empty() && (at..).zip(&value).all(is_same)).then_some(value.len())
}
