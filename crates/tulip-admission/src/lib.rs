//! A gate for side effects.
//!
//! An effect routed through [`Gate::admit`] runs only after a [`ControlPolicy`] allows it or the
//! right people approve it, and at most once. The gate needs no agent and no async runtime.
//!
//! ```
//! use serde_json::json;
//! use tulip_admission::{Action, AdmissionError, ControlPolicy, Gate, MemoryStore, Rule};
//!
//! # pollster::block_on(async {
//! let policy = ControlPolicy::builder()
//!     .rule(Rule::allow("refunds").action("refund"))
//!     .rule(
//!         Rule::hold("large-refunds")
//!             .action("refund")
//!             .when(|action| Ok(action.arg::<u32>("amount")? > 100))
//!             .approvers(["finance-lead"]),
//!     )
//!     .build()?;
//! let gate = Gate::builder(policy).store(MemoryStore::new()).build();
//!
//! let refund = Action::new("refund").args(&json!({"order": 4821, "amount": 500}))?.once(4821);
//! let pay = async |_permit| Ok("refunded".to_owned());
//!
//! let Err(AdmissionError::Held(hold)) = gate.admit(refund.clone(), pay).await else { panic!() };
//! gate.approvals().approver("finance-lead").approve(&hold.id).await?;
//! assert!(!gate.admit(refund.clone(), pay).await?.replayed);
//! assert!(gate.admit(refund, pay).await?.replayed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```
//!
//! | To | Use |
//! |---|---|
//! | say what is about to happen | [`Action`] |
//! | say what may happen | [`ControlPolicy`], [`Rule`], [`Limit`] |
//! | guard a closure, or a tool | [`Gate::admit`], [`gate_tool`] |
//! | let people decide holds and end doubts | [`Approvals`], [`Approver`] |

mod action;
mod approval;
mod claim;
mod error;
mod gate;
mod ledger;
mod limit;
mod policy;
mod provenance;
mod tool;

pub use action::{Action, ActionSummary, Labels};
pub use approval::{
    ApprovalError, Approvals, Approver, Edit, Hold, HoldStatus, Rejection, Requirement, Vote,
};
pub use claim::Doubt;
pub use error::{AdmissionError, BookkeepingError};
pub use gate::{Admitted, Gate, GateBuilder, Permit};
pub use limit::{Amount, Limit};
pub use policy::{
    Classification, ControlPolicy, Decision, Missing, PolicyBuilder, PolicyError, Replay, Replayed,
    Rule, RuleError, Verdict,
};
#[cfg(feature = "policy-file")]
pub use policy::{LoadError, Problem};
pub use tool::{GatedTool, gate_tool};
pub use tulip_core::tool::IdempotencyKey;
pub use tulip_core::{
    Arguments, CallError, Evidence, InvalidArguments, ManualClock, MemoryStore, Resolution, Source,
    StoreError, Timestamp,
};
