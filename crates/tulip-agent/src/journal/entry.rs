//! The entries of a run's journal. Applying them in order gives the run's state.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tulip_core::model::{Reply, Usage};
use tulip_core::review::Review;
use tulip_core::store::{StoreId, Stored};
use tulip_core::{Digest, Outcome};

use crate::{ReflectEvent, RunStatus};

/// An entry, and how long the prompt had been worked on by then.
#[derive(Serialize, Deserialize)]
pub(crate) struct Timed {
    pub(crate) elapsed: Duration,
    pub(crate) entry: Entry,
}

impl Stored for Timed {
    const FORMAT: u32 = 1;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Prompted {
        /// Present for a run's first prompt.
        opening: Option<Opening>,
        text: Arc<str>,
    },
    Replied(Reply),
    /// An effect is about to be issued, and from now on may have happened.
    Issued {
        index: usize,
        /// The store in which a gate claims it.
        claims: Option<StoreId>,
    },
    /// A call has ended, or must wait.
    Landed {
        index: usize,
        outcome: Outcome,
        /// Set if identical calls are to reuse the result.
        reuse: Option<Digest>,
    },
    /// An interrupted effect is known not to have happened.
    Cleared {
        index: usize,
    },
    Reflected {
        event: ReflectEvent,
        usage: Usage,
    },
    /// The draft was not of the type that answers must have.
    Mistyped {
        feedback: String,
    },
    Reviewed(Review),
    Ended(RunStatus),
    /// Takes the place that a former owner would write to next, so that it can write no more.
    TakenOver,
}

/// What is fixed for the life of a run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) agent: String,
    pub(crate) system: Option<Arc<str>>,
    pub(crate) nonce: Digest,
}
