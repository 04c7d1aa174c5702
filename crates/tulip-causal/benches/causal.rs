//! Building and summarising a chain, at sizes far enough apart to show that the cost is linear.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tulip_causal::{Event, build_causal_chain};

/// Each event is caused by the one before it, so the chain is as deep as it is long.
fn events(count: u64) -> Vec<Event> {
    let label = |number| format!("event {number}");
    (1..=count).map(|number| Event::new(label(number)).caused_by(label(number - 1))).collect()
}

fn build_and_summarise(c: &mut Criterion) {
    let mut group = c.benchmark_group("build_and_summarise");
    group.sample_size(10);
    for count in [10_000, 100_000, 1_000_000] {
        group.throughput(Throughput::Elements(count));
        group.bench_function(BenchmarkId::from_parameter(count), |b| {
            b.iter_batched(
                || events(count),
                |events| build_causal_chain(events).map(|chain| chain.summary().conflicts),
                criterion::BatchSize::PerIteration,
            );
        });
    }
    group.finish();
}

criterion_group!(benches, build_and_summarise);
criterion_main!(benches);
