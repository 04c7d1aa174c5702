//! How a call ends, and how a doubt about one ends.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How a call ended.
///
/// Being held or in doubt is a variant, never text, so nothing that a model or a tool's body writes
/// can pass for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It ran.
    Done {
        /// What it returned.
        output: String,
        /// What a control needs the model to know, such as that an approver edited the call.
        note: Option<String>,
    },
    /// It failed, and changed nothing.
    Failed {
        /// Why, for the model.
        reason: String,
    },
    /// A control would not let it run.
    Refused {
        /// Why, for the model.
        reason: String,
    },
    /// It waits for a person. Nothing has run.
    Pending {
        /// The hold's id.
        id: String,
        /// Why it was held.
        reason: String,
    },
    /// Nobody knows yet whether it took effect.
    InDoubt {
        /// The id under which a gate keeps the doubt. `None` if no gate does.
        id: Option<String>,
        /// What went wrong.
        reason: String,
    },
    /// A control could not reach its store or trail, so the call has no answer yet and is to be
    /// issued again later.
    Unavailable {
        /// What could not be reached.
        reason: String,
    },
}

impl Outcome {
    /// A call that ran and returned this text.
    pub fn done(output: impl Into<String>) -> Self {
        Self::Done { output: output.into(), note: None }
    }

    /// A call that failed and changed nothing.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed { reason: reason.to_string() }
    }

    /// A call that is known to have taken effect, with its result if that is known too.
    pub fn confirmed(result: Option<Value>) -> Self {
        match result {
            Some(Value::String(text)) => Self::done(text),
            Some(other) => Self::done(other.to_string()),
            None => Self::done("This call took effect, but its result was lost."),
        }
    }
}

/// The truth about a call that was in doubt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// It took effect, and is never run again. A result given here is returned in its place.
    Done(Option<Value>),
    /// It did not take effect and never will, so it may be tried again.
    NotDone,
}
