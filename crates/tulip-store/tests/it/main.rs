//! One conformance suite, run against every back end.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

#[macro_use]
mod conformance;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

mod memory {
    use tulip_store::MemoryStore;

    fn place() -> impl Fn() -> MemoryStore + Sync {
        let store = MemoryStore::new();
        move || store.clone()
    }

    conformance!();
}
