//! Finds a node by its label, whatever the label's case and spacing.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use petgraph::graph::NodeIndex;

/// Each node, under a hash of its label's [`key`].
///
/// In a large chain nearly all the cost is waiting for this table, so an entry is eight bytes and
/// keys are not kept.
#[derive(Debug, Clone, Default)]
pub(crate) struct LabelIndex {
    table: HashTable<(u32, NodeIndex)>,
    hasher: DefaultHashBuilder,
}

impl LabelIndex {
    pub(crate) fn hash(&self, label: &str) -> u32 {
        self.hasher.hash_one(key(label)) as u32
    }

    pub(crate) fn reserve(&mut self, count: usize) {
        self.table.reserve(count, |entry| spread(entry.0));
    }

    /// The next few items, each with the hash of its label, whose place in the table is by then in
    /// the processor's cache. Look-ups with nothing between them wait for memory together.
    pub(crate) fn batch<T>(
        &self,
        items: impl Iterator<Item = T>,
        label_of: impl Fn(&T) -> &str,
    ) -> Option<Vec<(u32, T)>> {
        let batch = Vec::from_iter(items.take(256).map(|item| (self.hash(label_of(&item)), item)));
        let is_known = |hash: u32| self.table.find(spread(hash), |entry| entry.0 == hash).is_some();
        std::hint::black_box(batch.iter().filter(|(hash, _)| is_known(*hash)).count());
        (!batch.is_empty()).then_some(batch)
    }

    pub(crate) fn find<'a>(
        &self,
        hash: u32,
        label: &str,
        label_of: impl Fn(NodeIndex) -> &'a str,
    ) -> Option<NodeIndex> {
        let is_same = |&(theirs, node): &(u32, NodeIndex)| {
            theirs == hash && (label_of(node) == label || key(label_of(node)) == key(label))
        };
        self.table.find(spread(hash), is_same).map(|entry| entry.1)
    }

    pub(crate) fn insert(&mut self, hash: u32, node: NodeIndex) {
        self.table.insert_unique(spread(hash), (hash, node), |entry| spread(entry.0));
    }
}

/// The table uses both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(crate) fn is_blank(label: &str) -> bool {
    label.trim_start_matches('\u{feff}').trim_start().is_empty()
}

/// A label in lower case, with single spaces between its words.
fn key(label: &str) -> String {
    let mut key = String::with_capacity(label.len());
    for word in label.trim_start_matches('\u{feff}').split_whitespace() {
        key.extend([if key.is_empty() { "" } else { " " }, word]);
    }
    if key.is_ascii() {
        key.make_ascii_lowercase();
        return key;
    }
    // Through upper case, so that "Straße" meets "STRASSE".
    key.to_uppercase().to_lowercase()
}
