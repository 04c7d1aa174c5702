//! What goes into a chain, and what it is made of.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something that happened, with what is known of why.
///
/// In JSON, only `label` is required. Unknown keys are refused, as a misspelt `causes` would name
/// the wrong root.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Event {
    /// Its name. Labels that differ only in case or spacing are the same.
    pub label: String,
    /// The labels of its causes. In JSON this is `causes` or `caused_by`.
    #[serde(default, rename = "causes", alias = "caused_by")]
    pub caused_by: Vec<String>,
    /// The labels of what works against it.
    #[serde(default)]
    pub inhibited_by: Vec<String>,
    /// What shows that it happened.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// How sure that is, from 0 to 1.
    #[serde(default)]
    pub confidence: Option<f64>,
}

impl Event {
    /// An event with no known cause.
    pub fn new(label: impl Into<String>) -> Self {
        let (caused_by, inhibited_by, evidence) = Default::default();
        Self { label: label.into(), caused_by, inhibited_by, evidence, confidence: None }
    }

    /// Adds a cause.
    #[must_use]
    pub fn caused_by(mut self, label: impl Into<String>) -> Self {
        self.caused_by.push(label.into());
        self
    }

    /// Adds something that works against it.
    #[must_use]
    pub fn inhibited_by(mut self, label: impl Into<String>) -> Self {
        self.inhibited_by.push(label.into());
        self
    }

    /// Adds a piece of evidence, or a reference to one.
    #[must_use]
    pub fn evidence(mut self, evidence: impl Into<String>) -> Self {
        self.evidence.push(evidence.into());
        self
    }

    /// Sets the confidence, from 0 to 1.
    #[must_use]
    pub fn confidence(self, confidence: f64) -> Self {
        Self { confidence: Some(confidence), ..self }
    }
}

/// One event in a chain: all that its declarations said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Its label, as first declared.
    pub label: String,
    /// `false` if it was only named by another event or a link.
    pub declared: bool,
    /// The evidence of every declaration.
    pub evidence: Vec<String>,
    /// The lowest confidence that any declaration gave.
    pub confidence: Option<f64>,
}

/// How one event bears on another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// It brings the other about. Only these links decide an event's [`Role`](crate::Role).
    Causes,
    /// It works against the other.
    Inhibits,
    /// It came before the other.
    Precedes,
    /// The two go together, in no direction.
    Correlates,
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A link between two events, by their labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Link<'a> {
    /// The event that acts.
    pub from: &'a str,
    /// How.
    pub relation: Relation,
    /// The event that it acts on.
    pub to: &'a str,
}
