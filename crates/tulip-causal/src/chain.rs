//! The graph, and the ways of adding to it.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::{Conflict, Event, Link, Node, Relation};

/// Builds a chain from events, in any order.
///
/// A cause that no event declares becomes a node, and is listed as undeclared. An event may be
/// declared more than once, and then has the links and evidence of every declaration.
pub fn build_causal_chain(
    events: impl IntoIterator<Item = Event>,
) -> Result<CausalChain, CausalError> {
    let mut chain = CausalChain::new();
    let (events, mut links) = (events.into_iter(), Vec::new());
    chain.by_key.reserve(events.size_hint().0, |entry| entry.0);
    // Every event is declared before any link is made, so nodes keep the events' order.
    for Event { label, caused_by, inhibited_by, evidence, confidence } in events {
        let to = chain.insert(Node { label, declared: true, evidence, confidence })?;
        links.extend(caused_by.into_iter().map(|from| (from, Relation::Causes, to)));
        links.extend(inhibited_by.into_iter().map(|from| (from, Relation::Inhibits, to)));
    }
    chain.linked.reserve(links.len());
    for (from, relation, to) in links {
        let from = chain.mention(from)?;
        chain.connect(from, relation, to);
    }
    Ok(chain)
}

/// Events and the links between them. It round-trips through serde.
#[derive(Debug, Clone, Default)]
pub struct CausalChain {
    pub(crate) graph: DiGraph<Node, Relation>,
    /// Each node, under the hash of its label's [`key`]. Keys are not kept: a million small strings
    /// in hash order cost more in cache misses than the rest of a build.
    by_key: HashTable<(u64, NodeIndex)>,
    hasher: DefaultHashBuilder,
    pub(crate) linked: HashSet<(NodeIndex, Relation, NodeIndex)>,
}

/// Input that cannot go into a chain, or a question that it cannot answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CausalError {
    /// A label is empty, or only spaces.
    #[error("a label is blank: every event, cause and inhibitor needs a name")]
    BlankLabel,
    /// A confidence is not a number from 0 to 1.
    #[error("the confidence of {label:?} must be a number from 0 to 1, not {confidence}")]
    InvalidConfidence {
        /// The event.
        label: String,
        /// What was given.
        confidence: f64,
    },
    /// No event has this label.
    #[error("no event in the chain is labelled {0:?}")]
    UnknownLabel(String),
}

impl CausalChain {
    /// A chain with no events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a link, and gives the conflicts that it creates. The link is kept either way.
    ///
    /// A label that is new becomes an undeclared node. A link that is already there changes nothing.
    pub fn link(
        &mut self,
        from: &str,
        relation: Relation,
        to: &str,
    ) -> Result<Vec<Conflict>, CausalError> {
        if key(to).is_empty() {
            return Err(CausalError::BlankLabel);
        }
        let (from, to) = (self.mention(from.to_owned())?, self.mention(to.to_owned())?);
        let is_new = self.connect(from, relation, to);
        Ok(if is_new { self.conflicts_through(from, relation, to) } else { Vec::new() })
    }

    /// Adds an event and its links, and gives the conflicts that they create. If the event is
    /// invalid, nothing is added.
    pub fn add(&mut self, event: Event) -> Result<Vec<Conflict>, CausalError> {
        let Event { label, caused_by, inhibited_by, evidence, confidence } = event;
        if caused_by.iter().chain(&inhibited_by).any(|label| key(label).is_empty()) {
            return Err(CausalError::BlankLabel);
        }
        self.insert(Node { label: label.clone(), declared: true, evidence, confidence })?;
        let mut conflicts = Vec::new();
        for (labels, relation) in
            [(caused_by, Relation::Causes), (inhibited_by, Relation::Inhibits)]
        {
            for from in labels {
                conflicts.extend(self.link(&from, relation, &label)?);
            }
        }
        Ok(conflicts)
    }

    /// The event with this label.
    pub fn node(&self, label: &str) -> Option<&Node> {
        self.graph.node_weight(self.find(label).ok()?)
    }

    /// Every event, in the order added.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.graph.raw_nodes().iter().map(|node| &node.weight)
    }

    /// Every link, in the order added.
    pub fn links(&self) -> impl ExactSizeIterator<Item = Link<'_>> {
        self.graph.edge_references().map(|edge| Link {
            from: self.label(edge.source()),
            relation: *edge.weight(),
            to: self.label(edge.target()),
        })
    }

    pub(crate) fn find(&self, label: &str) -> Result<NodeIndex, CausalError> {
        self.search(label, &key(label)).map_err(|_| CausalError::UnknownLabel(label.to_owned()))
    }

    /// The node with this label and key, or else the hash to file it under.
    fn search(&self, label: &str, wanted: &str) -> Result<NodeIndex, u64> {
        let hash = self.hasher.hash_one(wanted);
        let is_same = |&(theirs, node): &(u64, NodeIndex)| {
            theirs == hash && (self.label(node) == label || key(self.label(node)) == wanted)
        };
        self.by_key.find(hash, is_same).map(|entry| entry.1).ok_or(hash)
    }

    pub(crate) fn label(&self, node: NodeIndex) -> &str {
        self.graph.node_weight(node).map_or("", |node| &node.label)
    }

    fn mention(&mut self, label: String) -> Result<NodeIndex, CausalError> {
        self.insert(Node { label, declared: false, evidence: Vec::new(), confidence: None })
    }

    /// Adds a node, or merges it into the one that has its label.
    pub(crate) fn insert(&mut self, node: Node) -> Result<NodeIndex, CausalError> {
        let key = key(&node.label);
        if key.is_empty() {
            return Err(CausalError::BlankLabel);
        }
        if let Some(confidence) = node.confidence.filter(|c| !(0.0..=1.0).contains(c)) {
            return Err(CausalError::InvalidConfidence { label: node.label, confidence });
        }
        let index = self.search(&node.label, &key).unwrap_or_else(|hash| {
            let next = NodeIndex::new(self.graph.node_count());
            self.by_key.insert_unique(hash, (hash, next), |entry| entry.0);
            next
        });
        match self.graph.node_weight_mut(index) {
            None => return Ok(self.graph.add_node(node)),
            Some(known) if node.declared && !known.declared => *known = node,
            Some(known) => {
                known.evidence.extend(node.evidence);
                known.confidence =
                    known.confidence.into_iter().chain(node.confidence).reduce(f64::min);
            }
        }
        Ok(index)
    }

    /// Says whether the link is new.
    pub(crate) fn connect(&mut self, from: NodeIndex, relation: Relation, to: NodeIndex) -> bool {
        let mirrored =
            relation == Relation::Correlates && self.linked.contains(&(to, relation, from));
        let is_new = !mirrored && self.linked.insert((from, relation, to));
        if is_new {
            self.graph.add_edge(from, to, relation);
        }
        is_new
    }
}

impl PartialEq for CausalChain {
    fn eq(&self, other: &Self) -> bool {
        self.nodes().eq(other.nodes()) && self.linked == other.linked
    }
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
