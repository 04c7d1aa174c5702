//! What a tool is told about the call that it serves.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Digest, Evidence};

/// The circumstances of one call. Whoever drives the tool fills it in; a model has no say in it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ToolContext<'a> {
    /// Who is acting: the agent's name, never a person's.
    pub principal: &'a str,
    /// What an approval is confined to. Inside an agent it is the run's id.
    pub scope: &'a str,
    /// The call's place in its run, if the run keeps a journal and so may issue the call again.
    pub call: Option<CallId>,
    /// What is known of earlier attempts at this call.
    pub attempt: Attempt<'a>,
    /// The conversation so far, if there is one.
    pub evidence: Option<&'a Evidence>,
    /// The key that a gate chose for the effect.
    pub key: Option<IdempotencyKey>,
    /// Where a gate puts the id of its claim once the effect may have started. A caller that
    /// abandons the call learns from it whether there is a doubt, and under which id.
    pub claim: Option<&'a OnceLock<String>>,
    /// Whether a gate allows this effect only once, ever. Reporting a failure frees it to be tried
    /// again, so a tool that has only hearsay of one reports a doubt instead.
    pub is_once: bool,
    /// Whether a gate let the call through on people's approval.
    pub is_approved: bool,
    /// Where the tool says how far it has got, if anyone listens.
    pub progress: Option<&'a dyn ProgressSink>,
    /// Where a tool with an [`Origin`](super::Origin) puts the reply that it got from there, for a
    /// caller that passes replies on whole. A gate keeps it with the result of a `once` key.
    pub verbatim: Option<&'a OnceLock<Value>>,
}

impl<'a> ToolContext<'a> {
    /// The context of a first attempt, outside any journalled run.
    pub fn new(principal: &'a str, scope: &'a str) -> Self {
        Self {
            principal,
            scope,
            call: None,
            attempt: Attempt::First,
            evidence: None,
            key: None,
            claim: None,
            is_once: false,
            is_approved: false,
            progress: None,
            verbatim: None,
        }
    }

    /// The key to send downstream: the gate's, or else one derived from the call's place in its
    /// run. A call with neither can never be issued again, and gets a random key.
    pub fn idempotency_key(&self) -> IdempotencyKey {
        match (self.key, self.call) {
            (Some(key), _) => key,
            (None, Some(call)) => call.digest(self.scope).into(),
            (None, None) => IdempotencyKey::random(),
        }
    }
}

/// How far a call has got.
#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    /// How much is done, in any unit. It rises with each report.
    pub done: f64,
    /// How much there is to do, if that is known.
    pub total: Option<f64>,
    /// What is going on, for a person.
    pub message: Option<String>,
}

/// Listens to a call's [`Progress`].
pub trait ProgressSink: fmt::Debug + Sync {
    /// Takes a report, without blocking.
    fn report(&self, progress: Progress);
}

/// Where a call stands in its run. This, and never the provider's id, is its identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallId {
    /// A random value drawn when the run began. It tells apart runs that were given one name in
    /// different stores.
    pub journal: Digest,
    /// Which of the run's model replies made the call, from 0.
    pub turn: u64,
    /// Its position in that reply, from 0.
    pub index: u64,
}

impl CallId {
    /// Identifies the call among those of all runs.
    pub fn digest(&self, run: &str) -> Digest {
        Digest::builder("tulip.call")
            .text(run)
            .bytes(self.journal.as_bytes())
            .number(self.turn)
            .number(self.index)
            .finish()
    }
}

/// What is known of earlier attempts at a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt<'a> {
    /// There were none.
    First,
    /// There was one, or may have been.
    Again {
        /// The hold that the call was last known to wait on.
        hold: Option<&'a str>,
    },
}

/// Names one effect to the system that carries it out, and stays the same across restarts.
///
/// It prints as a UUID, which suits an `Idempotency-Key` header.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct IdempotencyKey([u8; 36]);

impl IdempotencyKey {
    /// A key that no other effect has.
    pub fn random() -> Self {
        Self::from_bytes(rand::random())
    }

    /// The key as text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    fn from_bytes(mut bytes: [u8; 16]) -> Self {
        // The version and variant of an RFC 9562 custom UUID.
        bytes[6] = bytes[6] & 0x0f | 0x80;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let mut hex = const_hex::Buffer::<16>::new();
        let mut text = [b'-'; 36];
        let places = text.iter_mut().enumerate();
        let digits = places.filter(|(place, _)| !matches!(place, 8 | 13 | 18 | 23));
        digits.zip(hex.format(&bytes).bytes()).for_each(|((_, to), digit)| *to = digit);
        Self(text)
    }
}

impl From<Digest> for IdempotencyKey {
    fn from(digest: Digest) -> Self {
        Self::from_bytes(digest.as_bytes().first_chunk().copied().unwrap_or_default())
    }
}

impl From<IdempotencyKey> for String {
    fn from(key: IdempotencyKey) -> Self {
        key.as_str().to_owned()
    }
}

impl TryFrom<String> for IdempotencyKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = text.as_bytes().try_into();
        bytes.map(Self).map_err(|_| "an idempotency key is a UUID")
    }
}

impl fmt::Display for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
