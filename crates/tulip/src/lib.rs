//! An agent framework for agents that move money, change infrastructure or write reports that
//! people act on.
//!
//! Tulip controls an agent at three moments. Each control is a crate that works alone, and a
//! feature of this one. None switches another on.
//!
//! | Moment | Control | Modules |
//! |---|---|---|
//! | What happens next | A bounded, journalled loop | [`agent`], [`models`] |
//! | Whether an action executes | Policy, approval, at most once, on the record | [`admission`], [`audit`], [`store`] |
//! | What may be asserted | Claims grounded in evidence | [`gsar`], [`causal`] |
//!
//! ```
//! use tulip::prelude::*;
//!
//! # let dir = tempfile::tempdir()?;
//! let state = State::open(dir.path())?;
//! let gate = state.gate(ControlPolicy::builder().rule(Rule::allow("refunds").action("refund")).build()?);
//!
//! let refund = || gate.admit_sync(Action::new("refund").once("order 4821"), |_permit| Ok(500));
//! assert!(!refund()?.replayed);
//! assert!(refund()?.replayed);
//! state.trail().verify()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(all(feature = "mcp", feature = "policy-file"))]
mod gateway;
#[cfg(all(feature = "gsar", any(feature = "agent", feature = "admission", feature = "audit")))]
mod grounding;
pub mod prelude;
#[cfg(all(feature = "admission", feature = "audit", feature = "sqlite"))]
mod state;

#[cfg(all(feature = "mcp", feature = "policy-file"))]
pub use gateway::*;
#[cfg(all(
    feature = "gsar",
    any(feature = "agent", feature = "admission", feature = "audit")
))]
pub use grounding::*;
#[cfg(all(feature = "admission", feature = "audit", feature = "sqlite"))]
pub use state::{State, StateError};
#[cfg(feature = "admission")]
pub use tulip_admission as admission;
#[cfg(feature = "agent")]
pub use tulip_agent as agent;
#[cfg(feature = "audit")]
pub use tulip_audit as audit;
#[cfg(feature = "causal")]
pub use tulip_causal as causal;
pub use tulip_core as core;
#[cfg(feature = "gsar")]
pub use tulip_gsar as gsar;
#[cfg(feature = "mcp")]
pub use tulip_mcp as mcp;
#[cfg(feature = "models")]
pub use tulip_models as models;
#[cfg(feature = "models")]
pub use tulip_models::model;
#[cfg(feature = "nli")]
pub use tulip_nli as nli;
#[cfg(feature = "sqlite")]
pub use tulip_store as store;
