//! Joins grounding to the agent, the gate and the trail.

#[cfg(feature = "agent")]
mod agent;
#[cfg(feature = "admission")]
mod gate;
#[cfg(feature = "audit")]
mod trail;

#[cfg(feature = "agent")]
pub use agent::GroundedAgent;
#[cfg(feature = "admission")]
pub use gate::{JustifiedAction, justified};
#[cfg(feature = "audit")]
pub use trail::RecordFindings;
