//! What a tool declares about itself.

use std::time::Duration;

use serde_json::Value;

use crate::Digest;
use crate::store::StoreId;

/// A tool's name, schema and markers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolSpec {
    /// What the model calls it by.
    pub name: String,
    /// What the model is told that it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// Whether it changes anything.
    pub kind: ToolKind,
    /// What stands in front of it.
    pub guard: Guard,
    /// Whether an identical call later in a conversation reuses the first one's result.
    pub idempotent: bool,
    /// Whether its downstream honours the idempotency key, so that a call in doubt may be sent
    /// again under the same key.
    pub retry_safe: bool,
    /// How long a call may take.
    pub deadline: Duration,
    /// What is wrong with the tool's definition. An agent refuses to be built with such a tool.
    pub fault: Option<String>,
    /// Where it comes from, if another system defines it and carries it out.
    pub origin: Option<Origin>,
}

impl ToolSpec {
    /// How long a call may take unless its tool says otherwise: one minute.
    pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);

    /// A spec with no markers and the default deadline.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        kind: ToolKind,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            kind,
            guard: Guard::None,
            idempotent: false,
            retry_safe: false,
            deadline: Self::DEFAULT_DEADLINE,
            fault: None,
            origin: None,
        }
    }
}

/// The source of a tool that another system defines, such as an MCP server.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    /// The definition, as that system gave it.
    pub definition: Value,
    /// Covers the definition and which system it is. A gate binds approvals to it, so they are void
    /// if either changes.
    pub fingerprint: Digest,
}

/// Whether a tool changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    /// It only looks. It may run beside other reads, and again after a crash.
    Read,
    /// It changes the world. It runs alone, in the model's order, and is never repeated blindly.
    Effect,
}

/// What stands in front of a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// Nothing. An agent accepts this only for a read.
    None,
    /// Nothing, on purpose.
    Ungated,
    /// A gate.
    Gated {
        /// Where the gate claims each call, with a synced commit, before its effect starts. A call
        /// that is issued again finds its claim there and is not repeated.
        claims: StoreId,
        /// Whether the gate can hold a call for a person.
        can_hold: bool,
    },
}
