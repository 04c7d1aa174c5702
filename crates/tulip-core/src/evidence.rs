//! What a run has seen, and where each piece came from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Everything that an answer may rest on, oldest first. The model's own words are never in it.
///
/// It only grows, and is cheap to clone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Evidence(Arc<Vec<EvidenceItem>>);

/// One piece of [`Evidence`], whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EvidenceItem {
    /// What a claim cites it by.
    pub id: String,
    /// Who said it.
    pub source: Source,
    /// What was said.
    pub content: Arc<str>,
}

/// Where a piece of evidence came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The system prompt.
    System,
    /// Something that the user wrote.
    User,
    /// The result of a call that succeeded.
    Tool {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them. A result that merely echoes one of these
        /// is no evidence for it.
        arguments: Arc<str>,
    },
    /// The error of a call that failed.
    ToolError {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them.
        arguments: Arc<str>,
    },
    /// What a control said about a call.
    Gate {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them.
        arguments: Arc<str>,
        /// `false` if the call was refused. `true` for a note about a call that is done, such as
        /// that an approver edited it.
        ran: bool,
    },
}

impl Evidence {
    /// No evidence.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an item under the next id: `e1`, `e2` and so on.
    pub fn push(&mut self, source: Source, content: impl Into<Arc<str>>) {
        let id = format!("e{}", self.0.len() + 1);
        let content = content.into();
        self.extend([EvidenceItem { id, source, content }]);
    }

    /// The items, oldest first.
    pub fn items(&self) -> &[EvidenceItem] {
        &self.0
    }
}

impl Extend<EvidenceItem> for Evidence {
    fn extend<I: IntoIterator<Item = EvidenceItem>>(&mut self, items: I) {
        Arc::make_mut(&mut self.0).extend(items);
    }
}

impl FromIterator<EvidenceItem> for Evidence {
    fn from_iter<I: IntoIterator<Item = EvidenceItem>>(items: I) -> Self {
        Self(Arc::new(items.into_iter().collect()))
    }
}

impl EvidenceItem {
    /// An item under an id of the caller's choosing.
    pub fn new(id: impl Into<String>, source: Source, content: impl Into<Arc<str>>) -> Self {
        Self { id: id.into(), source, content: content.into() }
    }
}

impl Source {
    /// The result of a call with no arguments, or of anything else that observes the world: a log
    /// file, a scanner, a query.
    pub fn tool(name: impl Into<Arc<str>>) -> Self {
        Self::Tool { name: name.into(), arguments: "{}".into() }
    }
}
