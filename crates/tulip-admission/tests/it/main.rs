//! The gate around plain closures, with no agent and no runtime.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[cfg(feature = "policy-file")]
mod conditions;
mod doubt;
#[cfg(feature = "policy-file")]
mod files;
mod holds;
mod limits;
mod model;
mod policy;
mod provenance;
mod record;
mod replay;

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tulip_admission::{
    Action, AdmissionError, Admitted, Approver, ControlPolicy, Gate, Hold, PolicyBuilder, Rule,
};
use tulip_audit::AuditTrail;
use tulip_core::{ManualClock, MemoryStore};

/// A store, a trail and a clock that outlive any gate, and a count of effects.
struct World {
    store: MemoryStore,
    trail: AuditTrail,
    clock: ManualClock,
    effects: AtomicUsize,
}

impl World {
    fn new() -> Self {
        let (store, trail) = (MemoryStore::new(), AuditTrail::in_memory());
        Self { store, trail, clock: ManualClock::default(), effects: AtomicUsize::new(0) }
    }

    fn gate(&self, policy: PolicyBuilder) -> Gate {
        let gate = Gate::builder(policy.build().unwrap()).store(self.store.clone());
        gate.trail(self.trail.clone()).clock(self.clock.clone()).build()
    }

    /// Admits an effect that returns how many there have now been.
    fn admit(&self, gate: &Gate, action: Action) -> Result<Admitted<usize>, AdmissionError> {
        gate.admit_sync(action, |_| Ok(self.effects.fetch_add(1, Ordering::SeqCst) + 1))
    }

    fn held(&self, gate: &Gate, action: Action) -> Hold {
        match self.admit(gate, action) {
            Err(AdmissionError::Held(hold)) => *hold,
            other => panic!("expected a hold, got {other:?}"),
        }
    }

    fn person(&self, name: &str) -> Approver {
        self.gate(ControlPolicy::builder()).approvals().approver(name)
    }

    fn effects(&self) -> usize {
        self.effects.load(Ordering::SeqCst)
    }

    /// The data of each record of this event.
    fn recorded(&self, event: &str) -> Vec<Value> {
        let records = self.trail.records().unwrap().map(Result::unwrap);
        records.filter(|record| record.event == event).map(|record| record.data).collect()
    }
}

fn refund(amount: impl Into<Value>) -> Action {
    Action::new("refund").args(&json!({ "amount": amount.into() })).unwrap()
}

fn only(rule: Rule) -> PolicyBuilder {
    ControlPolicy::builder().rule(rule)
}

#[test]
fn a_permit_cannot_be_forged_cloned_deserialised_or_used_twice() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
