//! Why a run could not go on.

use tulip_core::{ModelError, RunId, StoreError};

/// A run could not go on. What it had done is in its journal, so it can be resumed.
#[derive(Debug, thiserror::Error)]
#[error("run {run}: {kind}")]
#[non_exhaustive]
pub struct AgentError {
    /// Which run.
    pub run: RunId,
    /// What went wrong.
    pub kind: AgentErrorKind,
}

/// The kinds of [`AgentError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentErrorKind {
    /// The model gave no reply.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The journal could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A gate could not reach its store or trail, or has no store and needs one.
    #[error("the gate on `{tool}` stayed closed: {reason}")]
    Gate {
        /// The tool that was called.
        tool: String,
        /// What the gate said.
        reason: String,
    },
    /// Another worker owns the run, or has taken it over.
    #[error("another worker owns it; if that one has died, try again when its lease has run out")]
    Busy,
    /// The store has no such run.
    #[error("there is no such run in this store")]
    NotFound,
    /// A run was started under a name that is taken.
    #[error("it exists already; resume it, or send it a follow-up")]
    Exists,
    /// A follow-up came while calls were unanswered.
    #[error("it has calls that are unanswered; resume it before sending a follow-up")]
    Unfinished,
    /// The run was started by an agent with another name.
    #[error("it belongs to the agent `{0}`")]
    OtherAgent(String),
    /// The run has no interrupted call with the id that was given.
    #[error("it has no interrupted call with that id; a gate's doubts are resolved by an approver")]
    NotInterrupted,
    /// The agent keeps no journal, so it knows no earlier run.
    #[error("the agent has no store; give it one with `Agent::builder(..).store(..)`")]
    NoStore,
    /// A runtime for blocking use could not be started.
    #[error("cannot start a runtime: {0}")]
    Runtime(String),
}
