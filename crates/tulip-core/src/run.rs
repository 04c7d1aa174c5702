//! The name of a run.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names one conversation with an agent, across all its prompts, pauses and restarts.
///
/// Any text will do, so an application can use a name of its own, such as a ticket number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(Arc<str>);

impl RunId {
    /// A name that no other run has.
    pub fn random() -> Self {
        Self(format!("run-{}", crate::random_hex::<12>()).into())
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<&str> for RunId {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<String> for RunId {
    fn from(name: String) -> Self {
        Self(name.into())
    }
}

impl From<&String> for RunId {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<&RunId> for RunId {
    fn from(run: &RunId) -> Self {
        run.clone()
    }
}
