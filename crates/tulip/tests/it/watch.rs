//! A store and a trail whose writes can be counted, failed or interrupted.

use std::future::ready;
use std::sync::{Arc, Mutex};

use tulip::admission::GateBuilder;
use tulip::core::store::{Holder, Record, StoreId, Write};
use tulip::core::{AuditError, AuditEvent, AuditSink, BoxFuture, Durability, Store, StoreError};
use tulip::prelude::*;

use crate::desk::refund_policy;

/// Notes each write to a store or a trail, and fails a stretch of them.
#[derive(Clone, Default)]
pub(crate) struct Watch(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    steps: Vec<&'static str>,
    writes: usize,
    failing: std::ops::Range<usize>,
    hook: Option<Box<dyn Fn(usize) + Send>>,
}

impl Watch {
    fn passes(&self, sync: &'static str, durability: Durability) -> bool {
        let mut log = self.0.lock().unwrap();
        log.steps.extend((durability == Durability::Synced).then_some(sync));
        log.hook.iter().for_each(|hook| hook(log.writes));
        log.writes += 1;
        !log.failing.contains(&(log.writes - 1))
    }

    /// Fails `count` writes, after letting `after` through.
    pub(crate) fn fail(&self, after: usize, count: usize) {
        let mut log = self.0.lock().unwrap();
        log.failing = log.writes + after..log.writes + after + count;
    }

    pub(crate) fn effect(&self) {
        self.0.lock().unwrap().steps.push("effect");
    }

    pub(crate) fn take(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().unwrap().steps)
    }

    /// Calls `hook` before each write, with how many there have been.
    pub(crate) fn before_write(&self, hook: impl Fn(usize) + Send + 'static) {
        self.0.lock().unwrap().hook = Some(Box::new(hook));
    }

    pub(crate) fn gate_builder(&self, state: &State) -> GateBuilder {
        let gate = Gate::builder(refund_policy().build().unwrap());
        gate.store(Watched(self.clone(), state.store())).trail(Watched(self.clone(), state.trail()))
    }

    pub(crate) fn gate(&self, state: &State) -> Gate {
        self.gate_builder(state).build()
    }
}

pub(crate) struct Watched<T>(pub(crate) Watch, pub(crate) T);

impl Store for Watched<Arc<dyn Store>> {
    fn id(&self) -> StoreId {
        self.1.id()
    }

    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        self.1.get(key)
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>> {
        self.1.scan(prefix, after, limit)
    }

    fn commit(
        &self,
        writes: Vec<Write>,
        how: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        match self.0.passes("store sync", how) {
            true => self.1.commit(writes, how),
            false => Box::pin(ready(Err(StoreError::Unavailable("disk full".into())))),
        }
    }

    fn holder(&self) -> Option<Holder> {
        self.1.holder()
    }

    fn is_gone(&self, holder: Holder) -> bool {
        self.1.is_gone(holder)
    }
}

impl AuditSink for Watched<AuditTrail> {
    fn append(
        &self,
        event: AuditEvent,
        how: Durability,
    ) -> BoxFuture<'static, Result<u64, AuditError>> {
        match self.0.passes("trail sync", how) {
            true => self.1.append(event, how),
            false => Box::pin(ready(Err(AuditError::new("disk full")))),
        }
    }
}
