//! What the index is searched by.

use std::hash::{BuildHasher, Hash};
use std::ops::{Range, RangeInclusive};

use foldhash::quality::RandomState;

use super::NodeId;
use crate::text::{Date, Time};

#[derive(Clone, Copy, Hash)]
pub(crate) enum Term<'a> {
    /// The stem of a word.
    Word(&'a str),
    /// An identifier.
    Name(&'a str),
    /// The whole of a short field that names something, such as a person or a city.
    Cell(&'a str),
    /// A word of a hyphenated name: `api`, where a host is called `payments-api`.
    Family(&'a str),
    /// The digits inside an identifier.
    Digits(&'a str),
    /// The last four of those digits.
    Tail(&'a str),
    /// The first six characters of a hash.
    Head(&'a str),
    /// A date, with or without its year or its day.
    Date(Date),
    /// A date that was written with no year.
    Yearless(Date),
    Time(Time),
    /// A list of this length.
    Length(usize),
    /// This many keys that differ only in a last digit, by the stem of the rest.
    Numbered(&'a str, usize),
    /// Any value in the field with this [label](Entry::label).
    Field(u32),
    /// Any identifier of this [series](crate::text::name::series), or any date or time.
    Series(&'a str),
    /// Any identifier of this [style](crate::text::name::style).
    Style(&'a str),
}

/// One occurrence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub key: u64,
    pub node: NodeId,
    /// For a value, a hash of the field that it is in, or zero. For a field or a series, a hash of
    /// the value.
    pub label: u32,
}

impl Entry {
    /// The entries of one key that lie in `nodes`.
    pub(crate) fn within(entries: &[Self], nodes: Range<NodeId>) -> &[Self] {
        let first = |node| entries.partition_point(|entry| entry.node < node);
        entries.get(first(nodes.start)..first(nodes.end)).unwrap_or_default()
    }
}

/// Occurrences, sorted by key and then by node.
#[derive(Default)]
pub(crate) struct Postings(pub(super) Vec<Entry>);

impl Postings {
    /// A key that sorts as its figure does.
    pub(super) fn key(figure: f64) -> u64 {
        let bits = (figure + 0.0).to_bits();
        if figure < 0.0 { !bits } else { bits | 1 << 63 }
    }

    /// The occurrences of the figures from `low` to `high`.
    pub(crate) fn between(&self, low: f64, high: f64) -> &[Entry] {
        self.range(Self::key(low)..=Self::key(high))
    }

    fn range(&self, keys: RangeInclusive<u64>) -> &[Entry] {
        let start = self.0.partition_point(|entry| entry.key < *keys.start());
        let end = self.0.partition_point(|entry| entry.key <= *keys.end());
        self.0.get(start..end).unwrap_or_default()
    }

    pub(super) fn sort(&mut self) {
        // Stable, so that the entries of one node are in the same order under every seed.
        self.0.sort_by_key(|entry| u128::from(entry.key) << 64 | entry.node as u128);
        self.0.dedup();
    }
}

/// Terms are kept as 64-bit hashes. Each index has a random seed, and no hash ever leaves it.
#[derive(Default)]
pub(crate) struct Terms {
    hasher: RandomState,
    pub(super) postings: Postings,
}

impl Terms {
    pub(crate) fn find(&self, term: Term<'_>) -> &[Entry] {
        let key = self.hasher.hash_one(term);
        self.postings.range(key..=key)
    }

    /// A [label](Entry::label), which is never zero.
    pub(crate) fn label(&self, of: impl Hash) -> u32 {
        self.hasher.hash_one(of) as u32 | 1
    }

    pub(super) fn add(&mut self, term: Term<'_>, node: NodeId, label: u32) {
        self.postings.0.push(Entry { key: self.hasher.hash_one(term), node, label });
    }
}
