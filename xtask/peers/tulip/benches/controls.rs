//! What each control costs: a decision, `admit`, the trail, and a turn of the agent.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    missing_docs,
    reason = "a benchmark fails by panicking"
)]

#[path = "../src/workloads.rs"]
mod workloads;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use futures_util::future::join_all;
use pollster::block_on;
use tulip::audit::Verifier;
use tulip::core::{Arguments, AuditEvent, AuditSink, Digest, Durability};
use tulip::prelude::*;
use workloads::{REQUEST, admit_once, agent, hold_approve_spend, policy, refund, write_trail};

fn decision(c: &mut Criterion) {
    let (small, large, action) = (policy(5), policy(1000), refund(1));
    let mut group = c.benchmark_group("decision");
    group.bench_function("5 rules", |b| b.iter(|| small.evaluate(black_box(&action))));
    group.bench_function("1000 rules", |b| b.iter(|| large.evaluate(black_box(&action))));
    group.bench_function("5 rules from JSON", |b| {
        let action =
            || Action::new("refund").arguments(Arguments::parse(black_box(REQUEST)).unwrap());
        b.iter(|| small.evaluate(&action()));
    });
}

fn admit(c: &mut Criterion) {
    let mut group = c.benchmark_group("admit");
    group.bench_function("trail in memory", |b| {
        let policy = policy(5);
        b.iter_custom(|count| {
            let began = Instant::now();
            workloads::admit_in_memory(&policy, count);
            began.elapsed()
        });
    });

    let dir = tempfile::tempdir().unwrap();
    let gate = workloads::durable_gate(dir.path());
    let signed = State::open(dir.path().join("signed")).unwrap().gate(policy(5));
    let mut orders = 0..;
    for (name, gate) in [("once key, on disk", &gate), ("once key, on disk, signed", &signed)] {
        group.bench_function(name, |b| {
            b.iter(|| block_on(admit_once(gate, orders.next().unwrap())))
        });
    }
    group.bench_function("hold, approve and spend", |b| {
        b.iter(|| block_on(hold_approve_spend(&gate, orders.next().unwrap())));
    });
    group.throughput(Throughput::Elements(64)).bench_function("once key, 64 callers", |b| {
        b.iter(|| {
            block_on(join_all(orders.by_ref().take(64).map(|order| admit_once(&gate, order))))
        });
    });
}

fn trail(c: &mut Criterion) {
    const RECORDS: u64 = 20_000;
    let dir = tempfile::tempdir().unwrap();
    let file = AuditTrail::open(dir.path().join("append.jsonl")).unwrap();
    let event = AuditEvent::new("decision", &refund(1).summary()).unwrap();
    let mut group = c.benchmark_group("append");
    for (name, durability) in [("written", Durability::Written), ("synced", Durability::Synced)] {
        group.bench_function(name, |b| b.iter(|| block_on(file.append(event.clone(), durability))));
    }
    group.throughput(Throughput::Elements(64)).bench_function("synced, 64 callers", |b| {
        b.iter(|| {
            block_on(join_all((0..64).map(|_| file.append(event.clone(), Durability::Synced))))
        });
    });
    group.finish();

    let path = dir.path().join("verify.jsonl");
    write_trail(&path, RECORDS);
    let text = std::fs::read_to_string(&path).unwrap();
    let lines = Vec::from_iter(text.lines());
    let mut group = c.benchmark_group("verify");
    group.throughput(Throughput::Elements(RECORDS));
    group.bench_function("file", |b| b.iter(|| Verifier::new().verify_file(&path).unwrap()));
    group.bench_function("bare SHA-256", |b| {
        b.iter(|| lines.iter().map(|line| Digest::of(line.as_bytes())).max());
    });
}

fn turn(c: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let dir = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(dir.path().join("state.db")).unwrap();
    let mut group = c.benchmark_group("agent turn");
    for turns in [10, 1000] {
        let (plain, journalled) = (agent(turns), agent(turns).store(store.clone()));
        for (name, agent) in [("", plain), (", journalled", journalled)] {
            let agent = agent.build().unwrap();
            group.throughput(Throughput::Elements(turns)).bench_function(
                format!("of {turns}{name}"),
                |b| {
                    b.iter(|| {
                        assert_eq!(
                            runtime.block_on(agent.run("Go.")).unwrap().metrics.iterations,
                            turns
                        )
                    });
                },
            );
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = decision, admit, trail, turn
}
criterion_main!(benches);
