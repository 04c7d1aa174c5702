//! The values that every subsystem relies on.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod digest;
mod group_commit;
mod redact;
#[cfg(feature = "schema")]
mod typed_tools;
