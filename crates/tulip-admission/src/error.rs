//! Why an effect gave no result.

use tulip_core::{AuditError, CallError, InvalidArguments, StoreError};

use crate::{Decision, Doubt, Hold};

/// Why [`Gate::admit`](crate::Gate::admit) gave no result.
///
/// The effect was started only for [`Failed`](Self::Failed), and perhaps for
/// [`InDoubt`](Self::InDoubt).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AdmissionError {
    /// The policy forbids it.
    #[error("denied: {}", .0.reason)]
    Denied(Decision),
    /// It waits for people. Ask again once they have approved.
    #[error("held for approval as {}: {}", .0.id, .0.decision.reason)]
    Held(Box<Hold>),
    /// A person rejected it. That stands until the hold expires.
    #[error("rejected{}", .0.rejection.as_ref().map(|r| format!(" {r}")).unwrap_or_default())]
    Rejected(Box<Hold>),
    /// An identical action is running now.
    #[error("an identical action is already running as {id}; wait for it to finish")]
    AlreadyRunning {
        /// The id of its claim.
        id: String,
    },
    /// Nobody knows whether this action, or an identical earlier one, took effect. It is refused
    /// until the doubt is [resolved](crate::Approver::resolve).
    #[error("in doubt as {}: {}; find out whether it took effect, and resolve it", .0.id, .0.reason)]
    InDoubt(Box<Doubt>),
    /// Its `once` key has been used with other arguments.
    #[error("this action's `once` key has already been used with other arguments")]
    OnceKeyReused,
    /// The effect with its `once` key has happened, but there is no result of this type to return.
    #[error("this action has already taken effect, and its result is not available")]
    AlreadyDone,
    /// The effect ran and said that nothing happened, or a read failed.
    #[error("failed: {0}")]
    Failed(CallError),
    /// Its arguments are not a JSON object, or are too large. This is for `?` on
    /// [`Action::args`](crate::Action::args()).
    #[error(transparent)]
    Invalid(#[from] InvalidArguments),
    /// It has a `once` key, falls under a limit or is held, and the gate has no store.
    #[error("{needed_for} needs a store; give the gate one with `Gate::builder(..).store(..)`")]
    NoStore {
        /// What needs it.
        needed_for: &'static str,
        /// What the policy said.
        decision: Decision,
    },
    /// The store or the trail failed, so the gate stayed closed. An approval is not lost.
    #[error(transparent)]
    Unavailable(#[from] BookkeepingError),
}

impl AdmissionError {
    /// Words to give a model as its call's result. They say whether anything happened, and whether
    /// to try again. `None` if the fault is the application's, and no business of the model's.
    pub fn for_model(&self) -> Option<String> {
        Some(match self {
            Self::Denied(decision) => not_run(&format!("Policy denies it: {}", decision.reason)),
            Self::Held(hold) => not_run(&format!(
                "It waits for approval as {}: {} Once it is approved, make the same call again.",
                hold.id, hold.decision.reason
            )),
            Self::Rejected(_) => not_run(&format!("It was {self}")),
            Self::AlreadyRunning { .. } => not_run("An identical call is still running."),
            Self::OnceKeyReused => {
                not_run("It may be done only once, and has already been done with other arguments.")
            }
            Self::Invalid(error) => not_run(&format!("It has {error}")),
            Self::InDoubt(doubt) => format!(
                "This call ({}) may already have taken effect. A person must find out first, so do \
                 not try it again in any form.",
                doubt.id
            ),
            Self::AlreadyDone => "This had already been done, and was not repeated.".into(),
            Self::Failed(error) => format!("This call failed, and changed nothing: {error}"),
            Self::NoStore { .. } | Self::Unavailable(_) => return None,
        })
    }

    /// What the policy said, where that is why the effect did not run.
    pub fn decision(&self) -> Option<&Decision> {
        match self {
            Self::Denied(decision) | Self::NoStore { decision, .. } => Some(decision),
            Self::Held(hold) | Self::Rejected(hold) => Some(&hold.decision),
            _ => None,
        }
    }
}

pub(crate) fn not_run(why: &str) -> String {
    format!("This call was not run. {why}")
}

impl From<StoreError> for AdmissionError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.into())
    }
}

/// A failure of the gate's own bookkeeping.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BookkeepingError {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The trail failed.
    #[error(transparent)]
    Trail(#[from] AuditError),
}
