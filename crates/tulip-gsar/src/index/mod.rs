//! Evidence as records, with an index of the values and words in each.
//!
//! Every item becomes a tree, whether it is JSON, a table, a log or prose. Nodes are numbered in
//! document order, so "does this record hold that value?" is one binary search.

mod build;
mod lines;
mod outline;
mod select;
mod table;
mod term;
mod values;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

pub use select::Excerpt;
pub(crate) use term::{Entry, Postings, Term, Terms};
use tulip_core::{Evidence, EvidenceItem, Source};
pub(crate) use values::NAMING;

use crate::text::words::{self, WordSet};
use crate::text::{self, Value};

/// [`Evidence`] split into records and indexed. Building it is the only step whose cost grows with
/// the size of the evidence.
pub struct EvidenceIndex {
    evidence: Evidence,
    /// The text of every item, and of the JSON strings in it once their escapes are decoded.
    text: String,
    nodes: Vec<Node>,
    items: Vec<Item>,
    pub(crate) terms: Terms,
    pub(crate) numbers: Postings,
    /// The sum and the mean of each numeric column, at the node of its list.
    pub(crate) aggregates: Postings,
}

pub(crate) type NodeId = usize;

pub(crate) struct Node {
    pub parent: Option<NodeId>,
    /// One past its last descendant.
    pub end: NodeId,
    pub layout: Layout,
    /// The figure that it holds, if it is a field with only one.
    pub number: Option<f64>,
    item: usize,
    key: Range<usize>,
    text: Range<usize>,
}

/// How the children of a node relate to one another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// They describe one thing.
    Record,
    /// Each is a record of its own.
    List,
    /// Lines of a report: one that names no subject is about the last subject named.
    Report,
}

struct Item {
    /// The nodes of the call's arguments, which say what a result is about but prove nothing.
    arguments: Range<NodeId>,
    text: Range<usize>,
    /// The keys of the terms and figures in the arguments.
    echoes: HashSet<u64>,
    /// Whether the result is an error, found nothing, or only repeats its arguments.
    empty_handed: bool,
    figures: usize,
    /// Its text with no spacing or case, to look for quotations in.
    folded: OnceLock<String>,
}

impl EvidenceIndex {
    /// The evidence, whole.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Whether the item with this id holds the quotation, apart from case and spacing.
    pub fn has_quotation(&self, id: &str, quotation: &str) -> bool {
        let fold = |text: &str| -> String {
            text::plain(text).to_lowercase().split_whitespace().collect()
        };
        let quotation = fold(quotation);
        // An empty result is evidence of absence, and can only be quoted whole.
        let says_something = quotation.chars().any(char::is_alphanumeric);
        self.pairs().filter(|(_, item)| item.id == id).any(|(indexed, item)| {
            let folded = indexed.folded.get_or_init(|| fold(&self.text[indexed.text.clone()]));
            match says_something {
                true => folded.contains(&quotation),
                false => {
                    quotation == fold(&item.content)
                        || ["[]", "{}"].contains(&&*quotation) && folded.contains(&quotation)
                }
            }
        })
    }

    /// Whether `value` occurs whole, and not as an echo, in an item that `among` accepts.
    pub(crate) fn mentions(&self, value: &str, among: impl Fn(&EvidenceItem) -> bool) -> bool {
        let value = text::plain(value.trim()).to_lowercase();
        if let [token] = text::tokens(&value).as_slice()
            && token.value == Value::Name
            && token.span.len() == value.trim_end_matches('/').len()
        {
            let entries = self.terms.find(Term::Name(&token.text));
            return entries
                .iter()
                .any(|e| self.is_evidence(e) && self.item(e.node).is_some_and(&among));
        }
        let holds = |text: &str| {
            let text = text::plain(text).to_lowercase();
            text.match_indices(&value).any(|(at, _)| {
                ends_token(text[..at].chars().rev()) && ends_token(text[at + value.len()..].chars())
            })
        };
        !value.is_empty()
            && self.pairs().filter(|(_, item)| among(item)).any(|(indexed, item)| {
                let echoed = indexed.empty_handed && call(&item.source).is_some_and(|c| holds(c.1));
                !echoed && holds(&self.text[indexed.text.clone()])
            })
    }

    /// Whether an occurrence was observed, and is not the model's own words come back.
    pub(crate) fn is_evidence(&self, entry: &Entry) -> bool {
        static REQUEST: WordSet = WordSet::new("query q input args arguments params request echo");
        self.items.get(self.node(entry.node).item).is_some_and(|item| {
            let repeats = || self.lineage(entry.node).any(|node| REQUEST.has(self.key(node)));
            !item.arguments.contains(&entry.node)
                && !(item.echoes.contains(&entry.key) && (item.empty_handed || repeats()))
        })
    }

    /// Whether a node is an argument of a call that found records which have no date of their own.
    pub(crate) fn selects_undated_records(&self, id: NodeId) -> bool {
        self.items.get(self.node(id).item).is_some_and(|item| {
            let result = self.subtree(item.arguments.end);
            let dates = Entry::within(self.terms.find(Term::Series("date")), result.clone());
            item.arguments.contains(&id)
                && !item.empty_handed
                && result.len() > 1
                && dates.is_empty()
        })
    }

    #[expect(clippy::indexing_slicing, reason = "node ids come only from this index")]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// Whether a word occurs anywhere, in any inflection.
    pub(crate) fn has_word(&self, word: &str) -> bool {
        !self.terms.find(Term::Word(words::stem(word))).is_empty()
    }

    pub(crate) fn last_node(&self) -> Option<NodeId> {
        self.nodes.len().checked_sub(1)
    }

    /// A node and its descendants.
    pub(crate) fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.node(id).end
    }

    /// Whether any of these occurrences is in a node or its descendants.
    pub(crate) fn holds(&self, entries: &[Entry], id: NodeId) -> bool {
        !Entry::within(entries, self.subtree(id)).is_empty()
    }

    /// A node, then its ancestors.
    pub(crate) fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self.node(id).parent)
    }

    pub(crate) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let inside = move |child: &NodeId| *child < self.node(id).end;
        let next = move |&child: &NodeId| Some(self.node(child).end).filter(inside);
        std::iter::successors(Some(id + 1).filter(inside), next)
    }

    /// The smallest whole record that a node is part of.
    pub(crate) fn record(&self, id: NodeId) -> NodeId {
        let is_record = |&id: &NodeId| {
            let parent = self.node(id).parent.map(|parent| self.node(parent));
            parent.is_none_or(|parent| parent.layout != Layout::Record || parent.parent.is_none())
        };
        self.lineage(id).find(is_record).unwrap_or(id)
    }

    /// The name of the field that a node is, or nothing.
    pub(crate) fn key(&self, id: NodeId) -> &str {
        &self.text[self.node(id).key.clone()]
    }

    pub(crate) fn text(&self, id: NodeId) -> &str {
        &self.text[self.node(id).text.clone()]
    }

    /// The words of the keys that lead to a node, and of the name of its tool.
    pub(crate) fn path_words(&self, id: NodeId) -> Vec<String> {
        self.lineage(id).flat_map(|node| words::of_key(self.key(node))).collect()
    }

    pub(crate) fn item(&self, id: NodeId) -> Option<&EvidenceItem> {
        self.evidence.items().get(self.node(id).item)
    }

    /// How many figures there are in the item that a node is part of.
    pub(crate) fn figures_beside(&self, id: NodeId) -> usize {
        self.items.get(self.node(id).item).map_or(0, |item| item.figures)
    }

    fn pairs(&self) -> impl Iterator<Item = (&Item, &EvidenceItem)> {
        self.items.iter().zip(self.evidence.items())
    }
}

/// The tool's name and the arguments of the call that a source is about.
fn call(source: &Source) -> Option<(&str, &str)> {
    match source {
        Source::System | Source::User => None,
        Source::Tool { name, arguments }
        | Source::ToolError { name, arguments }
        | Source::Gate { name, arguments, .. } => Some((name, arguments)),
    }
}

/// Whether a token stops before these characters.
fn ends_token(mut next: impl Iterator<Item = char>) -> bool {
    match next.next() {
        Some('-' | '.' | '_') => !next.next().is_some_and(char::is_alphanumeric),
        next => !next.is_some_and(char::is_alphanumeric),
    }
}

impl fmt::Debug for EvidenceIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EvidenceIndex").field("items", &self.items.len()).finish_non_exhaustive()
    }
}
