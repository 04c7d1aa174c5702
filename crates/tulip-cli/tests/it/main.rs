//! The built command, run as people run it.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod approvals;
mod audit;
mod command;
mod ground;
mod inbox;
mod limits;
mod mcp;
mod policy;
mod summaries;
