//! Something that a claim names, and whether a place in the evidence is about it.

use std::borrow::Cow;
use std::ops::Range;

use super::lookup;
use super::reading::{NUMBERED, Reading};
use crate::EvidenceIndex;
use crate::index::{Entry, Layout, NAMING, NodeId, Term};
use crate::text::words::{self, IDENTITY, STOP};
use crate::text::{Value, name};

/// How surely an anchor picks out what a claim is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Strength {
    /// An identifier.
    Identifier,
    /// Words that are the whole of a field, such as a person's name.
    Words,
    /// A date or a time.
    Moment,
}

/// How a place in the evidence relates to an anchor. Ordered from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// It is in another's record, beside the anchor's own.
    Apart,
    /// It is in another's record, in an item that does not name the anchor.
    Elsewhere,
    /// Its record names nothing of the anchor's kind.
    Unrelated,
    /// It is in the anchor's record.
    Together,
}

pub(super) struct Anchor<'i> {
    /// Its first token.
    pub at: usize,
    pub strength: Strength,
    /// Where it occurs.
    pub entries: Cow<'i, [Entry]>,
    /// Where anything of its kind occurs: in the same fields, or of the same series.
    kinds: Vec<&'i [Entry]>,
    /// Where identifiers of its style occur. In one list, they are taken to be of its kind.
    style: &'i [Entry],
    /// The labels of the named fields that it occurs in.
    fields: Vec<u32>,
    /// Whether a record of its kind that lacks it is surely about something else.
    pub excludes: bool,
}

impl<'i> Anchor<'i> {
    pub(super) fn of_value(
        reading: &Reading<'_>,
        at: usize,
        index: &'i EvidenceIndex,
    ) -> Option<Self> {
        let token = reading.tokens.get(at)?;
        let previous = reading.word(at.wrapping_sub(1));
        let is_numbered = token.number().is_some_and(|n| n.bare) && !reading.is_count(at);
        let is_moment = matches!(token.value, Value::Date(_) | Value::Time(_))
            && (["", "at", "on", "for"].contains(&previous) || reading.gap(at).contains(':'));
        (is_numbered || is_moment || reading.is_identifier(at)).then_some(())?;
        let found = lookup::occurrences(reading, at, index).into_iter().next()?;
        let mut entries = found.entries;
        if found.is_figure {
            // A figure names something where its field says so: "port 22", or an `id`.
            let label = index.field_label(&[previous.to_owned()], None);
            let names = |entry: &Entry| {
                let key = words::of_key(index.key(entry.node));
                let is_id = key.last().is_some_and(|word| IDENTITY.has(word));
                (entry.label == label && !reading.gap(at).contains(':') && NUMBERED.has(previous))
                    || (is_id
                        && (token.text.len() > 2
                            || NUMBERED.has(previous)
                            || key.iter().any(|w| w == previous)))
                    || (key.is_empty() && entry.label == label && token.text.len() > 3)
            };
            entries =
                entries.get(..entries.len().min(4096))?.iter().copied().filter(names).collect();
        }
        let strength = if is_moment { Strength::Moment } else { Strength::Identifier };
        let mut anchor = Self::new(at, strength, entries, index)?;
        let series = match token.value {
            Value::Date(_) => "date".to_owned(),
            Value::Time(_) => "time".to_owned(),
            Value::Name => {
                anchor.style = index.terms.find(Term::Style(&name::style(&token.text)));
                name::series(&token.text)
            }
            _ => return Some(anchor),
        };
        anchor.kinds.push(index.terms.find(Term::Series(&series)));
        Some(anchor)
    }

    /// The longest run of words at `at` that is the whole of some field, and its length.
    pub(super) fn of_words(
        reading: &Reading<'_>,
        at: usize,
        index: &'i EvidenceIndex,
    ) -> Option<(Self, usize)> {
        (!STOP.has(reading.word(at))).then_some(())?;
        let is_initial = reading.word(at).len() == 1 && reading.gap(at + 1).starts_with('.');
        (1 + usize::from(is_initial)..=3).rev().find_map(|length| {
            let tokens = reading.tokens.get(at..at + length)?;
            let cell = tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ");
            let entries = index.terms.find(Term::Cell(&cell));
            let mut anchor = Self::new(at, Strength::Words, entries.into(), index)?;
            let key = words::of_key(index.key(entries.first()?.node));
            anchor.excludes = key.last().is_some_and(|word| NAMING.has(word));
            Some((anchor, length))
        })
    }

    fn new(
        at: usize,
        strength: Strength,
        entries: Cow<'i, [Entry]>,
        index: &'i EvidenceIndex,
    ) -> Option<Self> {
        entries.first()?;
        let sample = || entries.iter().step_by(entries.len().div_ceil(32)).filter(|e| e.label != 0);
        let mut labels: Vec<u32> = sample().map(|entry| entry.label).collect();
        labels.sort_unstable();
        labels.dedup();
        let kinds = labels.iter().map(|&label| index.terms.find(Term::Field(label))).collect();
        let is_named = |entry: &&Entry| !index.key(entry.node).is_empty();
        let fields = sample().filter(is_named).map(|entry| entry.label).collect();
        let excludes = strength == Strength::Identifier;
        Some(Self { at, strength, entries, kinds, style: &[], fields, excludes })
    }

    /// Whether two anchors are of one kind, so that a claim which names both is about two records.
    pub(super) fn is_peer(&self, other: &Self) -> bool {
        let same = |a: &[Entry], b: &[Entry]| !a.is_empty() && std::ptr::eq(a, b);
        match self.fields.is_empty() || other.fields.is_empty() {
            true => {
                same(self.style, other.style)
                    || self.kinds.iter().any(|a| other.kinds.iter().any(|b| same(a, b)))
            }
            false => self.fields.iter().any(|field| other.fields.contains(field)),
        }
    }

    /// Climbs from a node until it meets the anchor, noting whether it met another of its kind.
    pub(super) fn relation(&self, node: NodeId, index: &EvidenceIndex) -> Relation {
        let (mut rival, mut lookalike, mut in_list, mut below) = (false, false, false, node);
        for node in index.lineage(node) {
            let layout = index.node(node).layout;
            if index.holds(&self.entries, node) {
                let is_heading = self.entries.binary_search_by_key(&node, |e| e.node).is_ok();
                return match layout {
                    _ if is_heading || node == below => Relation::Together,
                    Layout::Record if in_list && self.is_listed_in(node, index) => {
                        Relation::Unrelated
                    }
                    Layout::Record => Relation::Together,
                    _ if rival || lookalike => Relation::Apart,
                    Layout::List => Relation::Unrelated,
                    Layout::Report => self.by_last_named(node..index.node(below).end),
                };
            }
            in_list |= layout == Layout::List;
            if layout != Layout::List {
                rival |= self.kinds.iter().any(|kind| index.holds(kind, node));
                lookalike |= index.holds(self.style, node);
            }
            below = node;
        }
        if rival && self.excludes { Relation::Elsewhere } else { Relation::Unrelated }
    }

    /// Whether a record holds the anchor only in rows of its lists. A row of one list says nothing
    /// about a row of another.
    fn is_listed_in(&self, record: NodeId, index: &EvidenceIndex) -> bool {
        Entry::within(&self.entries, index.subtree(record)).iter().take(16).all(|entry| {
            let mut between = index.lineage(entry.node).take_while(|&node| node != record);
            between.any(|node| index.node(node).layout == Layout::List)
        })
    }

    /// In a report, a line is about whatever was named last in the anchor's field, or failing that,
    /// in its series or its style.
    fn by_last_named(&self, lines: Range<NodeId>) -> Relation {
        let last = |kind| Entry::within(kind, lines.clone()).last().map(|entry| entry.node);
        // The kinds are in the order of their hashes, which must not decide anything.
        match self.kinds.iter().filter_map(|kind| last(kind)).max().or_else(|| last(self.style)) {
            None => Relation::Unrelated,
            Some(last) if Entry::within(&self.entries, last..last + 1).is_empty() => {
                Relation::Apart
            }
            Some(_) => Relation::Together,
        }
    }
}
