//! A store that drops the gate's claims, so that the audit can be seen to fail.

use std::sync::Arc;

use tulip::core::store::{Record, StoreId, Write};
use tulip::core::{BoxFuture, Durability, Store, StoreError};

pub(super) struct Forgetful(pub(super) Arc<dyn Store>);

type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

impl Store for Forgetful {
    fn id(&self) -> StoreId {
        self.0.id()
    }

    fn get<'a>(&'a self, key: &'a str) -> Answer<'a, Option<Record>> {
        self.0.get(key)
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Answer<'a, Vec<Record>> {
        self.0.scan(prefix, after, limit)
    }

    fn commit(&self, mut writes: Vec<Write>, durability: Durability) -> Answer<'static, ()> {
        let is_claim =
            |key: &str| ["effect/", "once/", "call/"].iter().any(|it| key.starts_with(it));
        writes.retain(|write| !is_claim(&write.key));
        self.0.commit(writes, durability)
    }
}
