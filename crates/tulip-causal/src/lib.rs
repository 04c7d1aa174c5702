//! Causal chains: which events are root causes, and which are only symptoms. No model is involved.
//!
//! ```
//! use tulip_causal::{Event, build_causal_chain};
//!
//! let chain = build_causal_chain([
//!     Event::new("Checkout is slow").caused_by("Pool exhausted"),
//!     Event::new("Pool exhausted").caused_by("Index dropped"),
//!     Event::new("Index dropped").evidence("migration 0412"),
//! ])?;
//!
//! let summary = chain.summary();
//! assert_eq!(summary.root_causes, ["Index dropped"]);
//! assert_eq!(summary.symptoms, ["Checkout is slow"]);
//! # Ok::<(), tulip_causal::CausalError>(())
//! ```
//!
//! Nothing recurses on the graph, so a chain may be as deep as memory allows.

mod chain;
mod conflict;
mod event;
mod labels;
mod query;
mod render;
mod stored;

pub use chain::{CausalChain, CausalError, build_causal_chain};
pub use conflict::Conflict;
pub use event::{Event, Link, Node, Relation};
pub use query::{Role, Summary};
