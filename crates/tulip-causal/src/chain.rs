//! The graph, and the ways of adding to it.

use std::collections::HashSet;

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::labels::{LabelIndex, is_blank};
use crate::{Conflict, Event, Link, Node, Relation};

/// Builds a chain from events, in any order.
///
/// A cause that no event declares becomes a node, and is listed as undeclared. An event may be
/// declared more than once, and then has the links and evidence of every declaration.
pub fn build_causal_chain(
    events: impl IntoIterator<Item = Event>,
) -> Result<CausalChain, CausalError> {
    let (mut chain, mut events) = (CausalChain::new(), events.into_iter());
    chain.by_label.reserve(events.size_hint().0);
    // Nodes keep the events' order, so a cause that is not known yet waits until the end.
    let (mut links, mut unknown) = (Vec::new(), Vec::new());
    while let Some(batch) = chain.by_label.batch(&mut events, |event| &event.label) {
        for (hash, Event { label, caused_by, inhibited_by, evidence, confidence }) in batch {
            let to =
                chain.insert_hashed(hash, Node { label, declared: true, evidence, confidence })?;
            for (label, relation) in incoming(caused_by, inhibited_by) {
                let from = chain.lookup(&label);
                unknown.extend(from.is_none().then_some((links.len(), label)));
                links.push((from.unwrap_or_else(NodeIndex::end), relation, to));
            }
        }
    }
    let mut unknown = unknown.into_iter();
    while let Some(batch) = chain.by_label.batch(&mut unknown, |(_, label)| label) {
        for (hash, (place, label)) in batch {
            let from = chain.insert_hashed(hash, undeclared(label))?;
            links.get_mut(place).into_iter().for_each(|link| link.0 = from);
        }
    }
    for (from, relation, to) in links {
        chain.connect(from, relation, to);
    }
    Ok(chain)
}

fn undeclared(label: String) -> Node {
    Node { label, declared: false, evidence: Vec::new(), confidence: None }
}

/// The labels that an event names, each with how it bears on the event.
fn incoming(
    causes: Vec<String>,
    inhibitors: Vec<String>,
) -> impl Iterator<Item = (String, Relation)> {
    let causes = causes.into_iter().map(|label| (label, Relation::Causes));
    causes.chain(inhibitors.into_iter().map(|label| (label, Relation::Inhibits)))
}

/// Events and the links between them. It round-trips through serde.
#[derive(Debug, Clone, Default)]
pub struct CausalChain {
    pub(crate) graph: DiGraph<Node, Relation>,
    by_label: LabelIndex,
    /// The links into each node but its [`NEWEST`], which are quicker to find in the graph.
    older: HashSet<(NodeIndex, Relation, NodeIndex)>,
}

const NEWEST: usize = 8;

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
        if is_blank(to) {
            return Err(CausalError::BlankLabel);
        }
        let (from, to) =
            (self.insert(undeclared(from.into()))?, self.insert(undeclared(to.into()))?);
        let is_new = self.connect(from, relation, to);
        Ok(if is_new { self.conflicts_through(from, relation, to) } else { Vec::new() })
    }

    /// Adds an event and its links, and gives the conflicts that they create. If the event is
    /// invalid, nothing is added.
    pub fn add(&mut self, event: Event) -> Result<Vec<Conflict>, CausalError> {
        let Event { label, caused_by, inhibited_by, evidence, confidence } = event;
        if caused_by.iter().chain(&inhibited_by).any(|label| is_blank(label)) {
            return Err(CausalError::BlankLabel);
        }
        self.insert(Node { label: label.clone(), declared: true, evidence, confidence })?;
        let mut conflicts = Vec::new();
        for (from, relation) in incoming(caused_by, inhibited_by) {
            conflicts.extend(self.link(&from, relation, &label)?);
        }
        Ok(conflicts)
    }

    /// The event with this label.
    pub fn node(&self, label: &str) -> Option<&Node> {
        self.graph.node_weight(self.lookup(label)?)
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
        self.lookup(label).ok_or_else(|| CausalError::UnknownLabel(label.to_owned()))
    }

    fn lookup(&self, label: &str) -> Option<NodeIndex> {
        self.by_label.find(self.by_label.hash(label), label, |node| self.label(node))
    }

    pub(crate) fn label(&self, node: NodeIndex) -> &str {
        self.graph.node_weight(node).map_or("", |node| &node.label)
    }

    /// Adds a node, or merges it into the one that has its label.
    pub(crate) fn insert(&mut self, node: Node) -> Result<NodeIndex, CausalError> {
        self.insert_hashed(self.by_label.hash(&node.label), node)
    }

    fn insert_hashed(&mut self, hash: u32, node: Node) -> Result<NodeIndex, CausalError> {
        if is_blank(&node.label) {
            return Err(CausalError::BlankLabel);
        }
        if let Some(confidence) = node.confidence.filter(|c| !(0.0..=1.0).contains(c)) {
            return Err(CausalError::InvalidConfidence { label: node.label, confidence });
        }
        let index =
            self.by_label.find(hash, &node.label, |it| self.label(it)).unwrap_or_else(|| {
                let next = NodeIndex::new(self.graph.node_count());
                self.by_label.insert(hash, next);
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
        if self.is_linked(from, relation, to)
            || relation == Relation::Correlates && self.is_linked(to, relation, from)
        {
            return false;
        }
        self.graph.add_edge(from, to, relation);
        let aged = self.graph.edges_directed(to, Incoming).nth(NEWEST);
        self.older.extend(aged.map(|edge| (edge.source(), *edge.weight(), to)));
        true
    }

    pub(crate) fn is_linked(&self, from: NodeIndex, relation: Relation, to: NodeIndex) -> bool {
        // Petgraph gives a node's edges newest first.
        let mut edges = self.graph.edges_directed(to, Incoming);
        edges.by_ref().take(NEWEST).any(|edge| edge.source() == from && *edge.weight() == relation)
            || edges.next().is_some() && self.older.contains(&(from, relation, to))
    }
}

impl PartialEq for CausalChain {
    fn eq(&self, other: &Self) -> bool {
        let mut edges = self.graph.edge_references();
        self.nodes().eq(other.nodes())
            && self.graph.edge_count() == other.graph.edge_count()
            && edges.all(|edge| other.is_linked(edge.source(), *edge.weight(), edge.target()))
    }
}
