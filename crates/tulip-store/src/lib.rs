//! Durable back ends for Tulip's [`Store`]: `SqliteStore` for one machine
//! (feature `sqlite`, the default) and `PostgresStore` for many (feature `postgres`).
//!
//! A store holds approvals, claims on effects and run journals. Those include whole arguments and
//! conversations, and whoever can write to it can approve, so guard it like a credential.
//!
//! ```
//! # #[cfg(feature = "sqlite")]
//! # pollster::block_on(async {
//! use tulip_core::store::{Durability, Store, Write};
//! use tulip_store::SqliteStore;
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("state.db");
//! let store = SqliteStore::open(&path)?;
//! let claim = || vec![Write::put("refund/4821", None, b"claimed".to_vec())];
//! assert!(store.commit(claim(), Durability::Synced).await.is_ok());
//! assert!(store.commit(claim(), Durability::Synced).await.is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```

#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod job;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
pub use tulip_core::{MemoryStore, Store, StoreError};
