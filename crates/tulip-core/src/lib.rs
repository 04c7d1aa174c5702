//! The types and seams that Tulip's crates share.
//!
//! Every other Tulip crate depends on this one and on no sibling. They compose through a few small,
//! object-safe traits, so an agent never learns what a gate is: a gated tool is just a [`Tool`].
//!
//! | Seam | Implement it to |
//! |---|---|
//! | [`Model`] | talk to a language model |
//! | [`Tool`] | give a model something to call |
//! | [`Reviewer`] | check an answer before it ships |
//! | [`Entailment`] | give the embedded judge another model |
//! | [`AuditSink`] | receive decisions and outcomes |
//! | [`Store`] | keep approvals, claims and run journals |
//! | [`Clock`] | control time in tests |
//!
//! ```
//! use tulip_core::{Arguments, Digest};
//!
//! let digest = |text| Ok::<_, tulip_core::InvalidArguments>(
//!     Digest::builder("example").json(Arguments::parse(text)?.as_value()).finish(),
//! );
//! assert_eq!(digest(r#"{"a": 1, "b": 2}"#)?, digest(r#"{"b": 2.0, "a": 1}"#)?);
//! assert!(digest(r#"{"a": 1, "a": 2}"#).is_err());
//! # Ok::<(), tulip_core::InvalidArguments>(())
//! ```

mod arguments;
mod audit;
mod clock;
mod digest;
pub mod entailment;
mod evidence;
pub mod group_commit;
pub mod model;
pub mod redact;
pub mod review;
mod run;
#[cfg(feature = "schema")]
mod schema;
pub mod store;
pub mod tool;

use std::pin::Pin;

pub use arguments::{Arguments, InvalidArguments};
pub use audit::{AuditError, AuditEvent, AuditSink};
pub use clock::{Clock, ManualClock, SystemClock, Timestamp, later};
pub use digest::{Digest, DigestBuilder, random_hex};
pub use entailment::Entailment;
pub use evidence::{Evidence, EvidenceItem, Source};
pub use model::{Message, Model, ModelError};
pub use review::Reviewer;
pub use run::RunId;
#[cfg(feature = "schema")]
pub use schema::{InvalidSchema, Schema};
pub use store::{Durability, MemoryStore, Store, StoreError};
pub use tool::{CallError, Outcome, Resolution, Tool, ToolContext, ToolSpec};

/// The future that the seams return. It is boxed because `async fn` is not object-safe.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
