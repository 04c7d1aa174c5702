//! A tamper-evident audit trail.
//!
//! A trail is JSON Lines. Each record holds the SHA-256 of the one before it, so a change to any
//! of them is found, and named. A [`SigningKey`] stops someone from rebuilding the whole chain, and
//! an [`Anchor`] stops them from cutting off its end.
//!
//! ```
//! use serde_json::json;
//! use tulip_audit::{AuditTrail, Verifier};
//!
//! # pollster::block_on(async {
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("audit.jsonl");
//! let trail = AuditTrail::open(&path)?;
//! trail.record("deploy", &json!({"service": "billing", "token": "hunter2"})).await?;
//! assert_eq!(Verifier::new().verify_file(&path)?.records, 2);
//!
//! let text = std::fs::read_to_string(&path)?;
//! assert!(!text.contains("hunter2"));
//! let edited = text.replace("billing", "website");
//! assert_eq!(Verifier::new().verify(edited.as_bytes()).unwrap_err().broken_at(), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```

mod anchor;
mod error;
mod format;
mod key;
mod medium;
mod read;
mod recent;
mod scribe;
mod trail;
mod verify;

pub use anchor::Anchor;
pub use error::{Fault, TrailError};
pub use key::{KeyError, PublicKey, SigningKey};
pub use read::{Record, Records};
pub use trail::{AuditTrail, TrailBuilder};
pub use tulip_core::AuditError;
pub use verify::{Verified, Verifier};
