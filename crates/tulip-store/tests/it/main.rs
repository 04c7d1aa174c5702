//! One conformance suite, run against every back end.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

#[macro_use]
mod conformance;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "postgres")]
#[path = "../../../../xtask/src/testbed.rs"]
#[allow(dead_code, unreachable_pub, reason = "it is shared with other tests")]
mod testbed;

mod memory {
    use tulip_store::MemoryStore;

    fn place() -> impl Fn() -> MemoryStore + Sync {
        let store = MemoryStore::new();
        move || store.clone()
    }

    conformance!();
}
