//! Why a person's decision did not count.

use tulip_core::{InvalidArguments, StoreError};

use super::HoldStatus;
use crate::BookkeepingError;

/// Why a vote or a resolution did not count.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ApprovalError {
    /// There is no such hold or doubt.
    #[error("nothing waits under that id; it may have been settled already")]
    NotFound,
    /// The approver's name is blank.
    #[error("an approver must have a name")]
    Unnamed,
    /// The approver is the one who asked.
    #[error("the requester cannot decide its own action")]
    Requester,
    /// No rule that holds the action lists this person.
    #[error("the rules that hold this action do not name this approver")]
    NotAnApprover,
    /// This person has approved already.
    #[error("this approver has already approved; the quorum needs someone else")]
    AlreadyApproved,
    /// The hold is no longer pending, and for [`revoke`](super::Approver::revoke) not approved either.
    #[error("the hold can no longer be decided: it is {0}")]
    Closed(HoldStatus),
    /// Someone has edited the hold since this id was read.
    #[error("the hold was edited and is now {current}; read it again before deciding")]
    Edited {
        /// Its id now.
        current: String,
    },
    /// The hold is for a closure, which has already captured its arguments.
    #[error("this action's arguments cannot be edited; approve or reject it as it is")]
    NotEditable,
    /// The edit is not a JSON object, or lacks an argument that the tool requires.
    #[error(transparent)]
    InvalidEdit(#[from] InvalidArguments),
    /// The effect's lease has not run out, so it may yet finish.
    #[error("the effect may still be running; resolve it once its lease has run out")]
    StillRunning,
    /// The gate has a trail, and this handle has none.
    #[error("this must go on the gate's trail; open it with `Approvals::new(..).trail(..)`")]
    NoTrail,
    /// The store or the trail failed.
    #[error(transparent)]
    Unavailable(#[from] BookkeepingError),
}

impl From<StoreError> for ApprovalError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.into())
    }
}
