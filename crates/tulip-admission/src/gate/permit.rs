//! The proof that an effect was admitted.

use tulip_core::tool::IdempotencyKey;

use crate::Action;

/// Proof that a gate admitted one action.
///
/// Only [`Gate::admit`](super::Gate::admit) makes one, and it cannot be cloned or deserialised. A
/// function that takes a `Permit` by value therefore cannot be called around the gate, or twice for
/// one admission.
#[derive(Debug)]
pub struct Permit {
    action: Action,
    key: IdempotencyKey,
}

impl Permit {
    pub(super) fn new(action: Action, key: IdempotencyKey) -> Self {
        Self { action, key }
    }

    /// A UUID to send downstream, so that the far side can recognise this effect. For an action
    /// with a `once` key it is the same on every attempt, in any process that uses the store.
    pub fn idempotency_key(&self) -> &str {
        self.key.as_str()
    }

    /// What was admitted.
    pub fn action(&self) -> &Action {
        &self.action
    }
}
