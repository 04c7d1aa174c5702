//! Questions put to a chain.

use std::collections::{HashMap, VecDeque};

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use serde::Serialize;

use crate::{CausalChain, CausalError, Relation};

/// What an event is, going by its causal links alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It has effects and no cause.
    RootCause,
    /// It has both.
    Intermediate,
    /// It has a cause and no effect.
    Symptom,
    /// It has neither.
    Isolated,
}

/// The labels of a chain's events by [`Role`], each list in the order that they were added.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// Events with effects and no cause.
    pub root_causes: Vec<&'a str>,
    /// Events with both.
    pub intermediates: Vec<&'a str>,
    /// Events with a cause and no effect.
    pub symptoms: Vec<&'a str>,
    /// Events with neither.
    pub isolated: Vec<&'a str>,
    /// Labels that no event declared. Each is also listed under its role.
    pub undeclared: Vec<&'a str>,
    /// How many [conflicts](CausalChain::conflicts) there are.
    pub conflicts: usize,
}

impl CausalChain {
    /// Classifies every event.
    pub fn summary(&self) -> Summary<'_> {
        let mut summary = Summary { conflicts: self.conflicts().len(), ..Summary::default() };
        for (index, node) in self.graph.node_indices().zip(self.nodes()) {
            let list = match self.role_of(index) {
                Role::RootCause => &mut summary.root_causes,
                Role::Intermediate => &mut summary.intermediates,
                Role::Symptom => &mut summary.symptoms,
                Role::Isolated => &mut summary.isolated,
            };
            list.push(&node.label);
            summary.undeclared.extend((!node.declared).then_some(&*node.label));
        }
        summary
    }

    /// Classifies one event.
    pub fn role(&self, label: &str) -> Result<Role, CausalError> {
        Ok(self.role_of(self.find(label)?))
    }

    /// The root causes that lead to an event, in the order added. An event is not its own cause,
    /// and a cycle that nothing leads into has no root.
    pub fn root_causes_of(&self, label: &str) -> Result<Vec<&str>, CausalError> {
        let causes = self.walk(self.find(label)?, Incoming).skip(1);
        let mut roots: Vec<_> = causes.filter(|&n| self.role_of(n) == Role::RootCause).collect();
        roots.sort_unstable();
        Ok(roots.into_iter().map(|node| self.label(node)).collect())
    }

    /// A shortest run of causal links from one event to another, with both ends.
    pub fn path(&self, from: &str, to: &str) -> Result<Option<Vec<&str>>, CausalError> {
        let (from, to) = (self.find(from)?, self.find(to)?);
        // Searching backwards leaves each node pointing at the next one on its way.
        let mut next = HashMap::from([(to, None)]);
        let mut queue = VecDeque::from([to]);
        while let Some(effect) = queue.pop_front() {
            if effect == from {
                let path = std::iter::successors(Some(from), |node| *next.get(node)?);
                return Ok(Some(path.map(|node| self.label(node)).collect()));
            }
            for cause in self.neighbours(effect, Incoming) {
                next.entry(cause).or_insert_with(|| {
                    queue.push_back(cause);
                    Some(effect)
                });
            }
        }
        Ok(None)
    }

    /// A node's direct effects, or its direct causes.
    pub(crate) fn neighbours(
        &self,
        node: NodeIndex,
        direction: Direction,
    ) -> impl Iterator<Item = NodeIndex> {
        let edges = self.graph.edges_directed(node, direction);
        edges
            .filter(|edge| *edge.weight() == Relation::Causes)
            .map(move |edge| if direction == Outgoing { edge.target() } else { edge.source() })
    }

    pub(crate) fn role_of(&self, node: NodeIndex) -> Role {
        let has = |direction| self.neighbours(node, direction).next().is_some();
        match (has(Incoming), has(Outgoing)) {
            (false, true) => Role::RootCause,
            (true, true) => Role::Intermediate,
            (true, false) => Role::Symptom,
            (false, false) => Role::Isolated,
        }
    }
}
