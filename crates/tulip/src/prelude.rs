//! The names that most programs need: `use tulip::prelude::*;`.

#[cfg(feature = "admission")]
pub use tulip_admission::{
    Action, AdmissionError, Approvals, Classification, ControlPolicy, Gate, Hold, Limit, Permit,
    Rule, Verdict, gate_tool,
};
#[cfg(feature = "agent")]
pub use tulip_agent::{Agent, Event, Input, MaxIterations, RunResult, RunStatus, Termination};
#[cfg(feature = "audit")]
pub use tulip_audit::AuditTrail;
#[cfg(feature = "agent")]
pub use tulip_core::tool::{Call, effect_tool, read_tool};
pub use tulip_core::{CallError, MemoryStore, Resolution};
#[cfg(feature = "models")]
pub use tulip_models::ScriptedModel;
#[cfg(feature = "sqlite")]
pub use tulip_store::SqliteStore;

#[cfg(all(feature = "gsar", feature = "agent"))]
pub use crate::GroundedAgent;
#[cfg(all(feature = "gsar", feature = "audit"))]
pub use crate::RecordFindings;
#[cfg(all(feature = "admission", feature = "audit", feature = "sqlite"))]
pub use crate::State;
#[cfg(all(feature = "gsar", feature = "admission"))]
pub use crate::{JustifiedAction, justified};
