//! The score of a thousand claims, and the exact checks against growing evidence.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tulip_core::{Evidence, Source};
use tulip_gsar::{
    Bucket, Claim, EvidenceType, ExactJudge, GsarEvaluator, Partition, Weights, gsar_score,
};

fn score(c: &mut Criterion) {
    let types = EvidenceType::ALL.into_iter().cycle().map(|kind| Claim::new("a claim", kind));
    let buckets = Bucket::ALL.into_iter().flat_map(|bucket| [bucket; 250]);
    let (partition, weights) = (buckets.zip(types).collect::<Partition>(), Weights::default());
    c.bench_function("gsar_score/1000", |b| {
        b.iter(|| gsar_score(black_box(&partition), black_box(&weights)).value());
    });
}

fn exact_checks(c: &mut Criterion) {
    let log = |n: usize| {
        let (ip, time) = (format!("10.{}.{}.9", n / 250 % 250, n % 250), n % 997);
        format!("2024-05-24T10:00:00Z request req-{n} from {ip} status 200 took {time} ms\n")
    };
    let json = |n: usize| {
        let (cpu, memory) = (n % 97, n % 997);
        format!(r#"{{"request": "req-{n}", "status": 200, "cpu": {cpu}, "took_ms": {memory}}},"#)
    };
    let answer: String =
        (0..20).map(|n| format!("req-{n} had status 200 and took 7 ms. ")).collect();
    let evaluator = GsarEvaluator::new(ExactJudge);
    let mut group = c.benchmark_group("exact_checks");
    group.sample_size(10);
    for bytes in [100_000, 1_000_000, 10_000_000] {
        let log: String = (0..bytes / 78).map(log).collect();
        let json = format!("[{}{{}}]", (0..bytes / 66).map(json).collect::<String>());
        for (name, content) in [("log", log), ("json", json)] {
            group.throughput(Throughput::Bytes(content.len() as u64));
            let mut evidence = Evidence::new();
            evidence.push(Source::tool("probe"), content);
            group.bench_function(BenchmarkId::new(name, bytes), |b| {
                b.iter(|| pollster::block_on(evaluator.check(&answer, &evidence)));
            });
        }
    }
    group.finish();
}

criterion_group!(benches, score, exact_checks);
criterion_main!(benches);
