//! Decisions from a policy file, and provenance on long conversations.
#![allow(clippy::unwrap_used, missing_docs, reason = "a benchmark fails by panicking")]

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use serde_json::json;
use tulip_admission::{Action, ControlPolicy, Verdict};
use tulip_core::{Arguments, Evidence, Source};

const ARGS: &str = r#"{"order_id": "o-4821", "customer_id": "c-77", "amount": 40,
    "currency": "USD", "note": "The parcel arrived damaged."}"#;

/// Each of these is evaluated for every decision.
const CONDITIONS: [(&str, &str); 5] = [
    ("allow", "args.amount > 0 && args.amount <= 100"),
    ("hold", "args.amount > 100"),
    ("deny", "args.amount > 10000"),
    ("deny", "!(args.currency in ['USD', 'EUR', 'GBP'])"),
    ("hold", "args.customer_id.startsWith('vip-') || blast_radius > 1"),
];

/// Five rules for each of `rules / 5` actions.
fn policy(rules: usize) -> ControlPolicy {
    let rule = |(number, (verdict, when)): (usize, &(&str, &str))| {
        let action = number / CONDITIONS.len();
        format!(
            "[[rule]]\nname = 'r{number}'\naction = 'refund_{action}'\nwhen = \"{when}\"\n\
             verdict = '{verdict}'\n"
        )
    };
    String::from_iter(CONDITIONS.iter().cycle().take(rules).enumerate().map(rule)).parse().unwrap()
}

fn refund(args: &str) -> Action {
    Action::new("refund_0").arguments(Arguments::parse(args).unwrap())
}

fn decisions(criterion: &mut Criterion) {
    for rules in [5, 1000] {
        let (policy, action) = (policy(rules), refund(ARGS));
        assert_eq!(policy.evaluate(&action).verdict, Verdict::Allow);
        criterion.bench_function(&format!("decision/{rules} rules"), |bencher| {
            bencher.iter(|| policy.evaluate(black_box(&action)));
        });
    }
    let policy = policy(5);
    criterion.bench_function("decision/5 rules, from JSON text", |bencher| {
        bencher.iter(|| policy.evaluate(&refund(black_box(ARGS))));
    });
}

fn provenance(criterion: &mut Criterion) {
    for results in [10, 10_000] {
        let mut evidence = Evidence::new();
        for number in 0..results {
            let record =
                json!({"card": format!("card_{number}"), "note": "paid in full ".repeat(40)});
            evidence.push(Source::tool("get_customer"), record.to_string());
        }
        let action = Action::new("pay").evidence(evidence);
        let id = BenchmarkId::new("from_tool, one found and one not", results);
        criterion.bench_with_input(id, &action, |bencher, action| {
            let trace = |card| action.from_tool(black_box(card), "get_*").unwrap();
            bencher.iter(|| assert!(trace("card_7") && !trace("card_x")));
        });
    }
}

criterion_group!(benches, decisions, provenance);
criterion_main!(benches);
