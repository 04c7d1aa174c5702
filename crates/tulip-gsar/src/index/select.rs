//! Picks the records that bear on a claim, for a judge that cannot read everything.

use std::collections::{BTreeSet, HashSet};

use tulip_core::EvidenceItem;

use super::{Entry, EvidenceIndex, Layout, NodeId, Term};
use crate::Statement;
use crate::text::words::{STOP, stem};
use crate::text::{self, Date, Token, Value};

/// How many terms of a claim, and how many occurrences at each end of a term's list, are followed.
const TERMS: usize = 48;
const OCCURRENCES: usize = 64;
/// The most bytes of its surroundings that an excerpt starts with.
const HEADING: usize = 240;

/// One record of an item of evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt<'a> {
    /// The item that it is from.
    pub item: &'a EvidenceItem,
    /// The record as it was written. Lines before it may give what is needed to read it: a table's
    /// header, a report's heading, or the fields of the object that holds it.
    pub text: String,
}

impl EvidenceIndex {
    /// The records that bear most on a claim, best first, in about `max_bytes`. The best one is
    /// given even if it is longer.
    ///
    /// A record is a JSON object, a row, a line or a sentence. Rare terms count for more than
    /// common ones, and the claim's own for more than those of its context.
    pub fn select(&self, claim: &Statement, max_bytes: usize) -> Vec<Excerpt<'_>> {
        let context = claim.context.iter().map(|text| (text, 0.5));
        let mut seen = HashSet::new();
        let mut terms: Vec<(&[Entry], f64)> = [(&claim.text, 1.0)]
            .into_iter()
            .chain(context)
            .flat_map(|(text, weight)| self.postings(text).into_iter().map(move |e| (e, weight)))
            .filter(|(entries, _)| entries.first().is_some_and(|entry| seen.insert(entry.key)))
            .map(|(entries, weight)| {
                (entries, weight * (1.0 + self.nodes.len() as f64 / entries.len() as f64).ln())
            })
            .collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1));
        terms.truncate(TERMS);

        let records: BTreeSet<NodeId> = (terms.iter())
            .flat_map(|(all, _)| {
                all.iter().take(OCCURRENCES).chain(all.iter().rev().take(OCCURRENCES))
            })
            .map(|entry| self.readable(entry.node, max_bytes.max(1024)))
            .collect();
        let mut ranked: Vec<(f64, NodeId)> = (records.into_iter().rev())
            .map(|record| {
                let holds = |entries| self.holds(entries, record);
                (terms.iter().filter(|term| holds(term.0)).map(|term| term.1).sum(), record)
            })
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut used = 0;
        (ranked.into_iter())
            .filter_map(|(_, node)| Some(Excerpt { item: self.item(node)?, text: self.show(node) }))
            .take_while(|excerpt| {
                let is_first = used == 0;
                used += excerpt.text.len() + 64;
                is_first || used <= max_bytes
            })
            .collect()
    }

    fn postings(&self, text: &str) -> Vec<&[Entry]> {
        let mut postings = Vec::new();
        for token in text::tokens(&text::plain(text)) {
            let words = token.words().filter(|word| !STOP.has(word));
            postings.extend(words.map(|word| self.terms.find(Term::Word(stem(word)))));
            postings.push(self.as_written(&token));
        }
        postings
    }

    /// Where a token's value occurs, with no rounding or conversion. A date may be of any year.
    pub(crate) fn as_written(&self, token: &Token) -> &[Entry] {
        match token.value {
            Value::Number(number) => self.numbers.between(number.value, number.value),
            Value::Date(date) => self.terms.find(Term::Date(Date { year: None, ..date })),
            Value::Time(time) => self.terms.find(Term::Time(time)),
            _ => self.terms.find(Term::Name(&token.text)),
        }
    }

    /// The record around a node, or as much of it as fits. A hit on a call stands for its result.
    fn readable(&self, node: NodeId, max_bytes: usize) -> NodeId {
        let item = self.items.get(self.node(node).item);
        let mut node = item.map_or(node, |item| node.max(item.arguments.end));
        while self.text(node).len() > max_bytes
            && let Some(first) = self.children(node).next()
        {
            node = first;
        }
        let record = self.record(node);
        let fits = |&node: &NodeId| node >= record && self.text(node).len() <= max_bytes;
        self.lineage(node).take_while(fits).last().unwrap_or(node)
    }

    fn show(&self, node: NodeId) -> String {
        let field = |node| match self.key(node) {
            "" => self.text(node).to_owned(),
            key => format!("{key}: {}", self.text(node)),
        };
        let mut lines = vec![field(node)];
        for ancestor in self.lineage(node).skip(1).filter(|&id| self.node(id).parent.is_some()) {
            let text = self.text(ancestor);
            let text = &text[..text.floor_char_boundary(HEADING)];
            let is_json = text.starts_with(['{', '[']);
            let heading = if self.node(ancestor).layout == Layout::Record && is_json {
                let is_short = |&child: &NodeId| child != node && self.text(child).len() <= 48;
                let fields = self.children(ancestor).take(8).filter(is_short).map(field);
                fields.collect::<Vec<_>>().join(", ")
            } else if is_json {
                String::new()
            } else {
                text.split_once('\n').map_or("", |(first, _)| first.trim()).to_owned()
            };
            if !(heading.is_empty() || lines.iter().any(|line| line.starts_with(&heading))) {
                lines.push(heading);
            }
            if !self.key(ancestor).is_empty() {
                lines.push(format!("{}:", self.key(ancestor)));
            }
        }
        lines.reverse();
        lines.join("\n")
    }
}
