//! Links that cannot all be right.

use std::collections::HashSet;
use std::fmt;

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeFiltered, EdgeRef};
use serde::Serialize;

use crate::{CausalChain, Relation};

/// Links that cannot all be right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Conflict {
    /// Events that each cause all the others, directly or not.
    Cycle {
        /// Those events, in the order added.
        labels: Vec<String>,
    },
    /// Two events linked by both causes and inhibits.
    CausesAndInhibits {
        /// The event that acts.
        from: String,
        /// The event that it acts on.
        to: String,
    },
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cycle { labels } => write!(f, "a cycle of causes runs through {labels:?}"),
            Self::CausesAndInhibits { from, to } => {
                write!(f, "{from:?} both causes and inhibits {to:?}")
            }
        }
    }
}

impl CausalChain {
    /// Every conflict: one cycle for each strongly connected component, then the opposed pairs.
    ///
    /// An effect that inhibits its own cause is feedback, and no conflict.
    pub fn conflicts(&self) -> Vec<Conflict> {
        let causal = EdgeFiltered::from_fn(&self.graph, |edge| *edge.weight() == Relation::Causes);
        // Petgraph's Tarjan recurses, and its Kosaraju does not.
        let mut cycles = kosaraju_scc(&causal);
        cycles.retain(|nodes| match nodes.as_slice() {
            &[node] => self
                .graph
                .edges(node)
                .any(|e| e.target() == node && *e.weight() == Relation::Causes),
            _ => true,
        });
        cycles.sort_by_cached_key(|nodes| nodes.iter().min().copied());
        let inhibitions =
            self.graph.edge_references().filter(|e| *e.weight() == Relation::Inhibits);
        let opposed = inhibitions.filter_map(|edge| self.opposed(edge.source(), edge.target()));
        cycles.into_iter().map(|nodes| self.cycle(nodes)).chain(opposed).collect()
    }

    /// The conflicts that a new link has created.
    pub(crate) fn conflicts_through(
        &self,
        from: NodeIndex,
        relation: Relation,
        to: NodeIndex,
    ) -> Vec<Conflict> {
        match relation {
            Relation::Causes => {
                self.cycle_through(from, to).into_iter().chain(self.opposed(from, to)).collect()
            }
            Relation::Inhibits => self.opposed(from, to).into_iter().collect(),
            Relation::Precedes | Relation::Correlates => Vec::new(),
        }
    }

    /// Searches from both ends in step and stops when either runs out, so a chain that grows at
    /// one end costs the same for each link.
    fn cycle_through(&self, from: NodeIndex, to: NodeIndex) -> Option<Conflict> {
        let mut steps = self.walk(to, Outgoing).zip(self.walk(from, Incoming));
        steps.any(|(effect, cause)| effect == from || cause == to).then(|| {
            let effects: HashSet<_> = self.walk(to, Outgoing).collect();
            self.cycle(self.walk(from, Incoming).filter(|node| effects.contains(node)).collect())
        })
    }

    /// A node, and all that causal links lead to from it in one direction. Each step follows only
    /// the links that it needs, so stopping early is cheap even at a node that has many.
    pub(crate) fn walk(
        &self,
        start: NodeIndex,
        direction: Direction,
    ) -> impl Iterator<Item = NodeIndex> {
        let mut seen = HashSet::from([start]);
        let mut stack = vec![self.neighbours(start, direction)];
        std::iter::once(start).chain(std::iter::from_fn(move || {
            loop {
                match stack.last_mut()?.find(|&node| seen.insert(node)) {
                    Some(node) => {
                        stack.push(self.neighbours(node, direction));
                        return Some(node);
                    }
                    None => stack.pop(),
                };
            }
        }))
    }

    fn cycle(&self, mut nodes: Vec<NodeIndex>) -> Conflict {
        nodes.sort_unstable();
        Conflict::Cycle { labels: nodes.into_iter().map(|n| self.label(n).to_owned()).collect() }
    }

    fn opposed(&self, from: NodeIndex, to: NodeIndex) -> Option<Conflict> {
        let is_linked = |relation| self.is_linked(from, relation, to);
        (is_linked(Relation::Causes) && is_linked(Relation::Inhibits)).then(|| {
            Conflict::CausesAndInhibits { from: self.label(from).into(), to: self.label(to).into() }
        })
    }
}
