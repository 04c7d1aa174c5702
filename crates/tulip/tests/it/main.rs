//! The subsystems together: real agents, gates, databases and trails.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod agent_llama;
mod approvals;
mod crashes;
mod desk;
mod doubt;
mod durability;
#[cfg(feature = "mcp")]
mod gateway;
mod grounding;
mod hostile_input;
mod judge_llama;
mod provenance;
mod samples;
mod state;
#[path = "../../../../xtask/src/testbed.rs"]
#[allow(dead_code, unreachable_pub, reason = "it is shared with other tests")]
mod testbed;
mod watch;
