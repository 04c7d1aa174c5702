//! Tulip, doing the work of `cargo xtask bench`.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark fails by panicking")]

mod controls;
mod reasoning;
mod worker;
mod workloads;

use std::path::Path;

use tulip::prelude::*;
use workloads::{durable_gate, policy};

fn main() {
    let here = Path::new(".");
    let state = |location: &str| State::open(location).unwrap().gate(policy(5));
    worker::serve(|name, size| match name {
        "decide" => controls::decide(policy(size as usize)),
        "decide-json" => controls::decide_json(policy(size as usize)),
        "decide-file" => controls::decide(controls::policy_file(size)),
        "decide-file-json" => controls::decide_json(controls::policy_file(size)),
        "admit" => controls::admit(),
        "once" => controls::once(durable_gate(here), size),
        "once-blocking" => controls::once_blocking(durable_gate(here)),
        "once-signed" => controls::once(state("state"), size),
        "once-postgres" => controls::once(state(&std::env::var("BENCH_POSTGRES").unwrap()), size),
        "once-after" => controls::once(controls::with_settled(durable_gate(here), size), 1),
        "hold" => controls::hold(controls::with_pending(durable_gate(here), size)),
        "pending" => controls::pending(controls::with_pending(durable_gate(here), size)),
        "verify" => controls::verify(size),
        "hash" => controls::hash(size),
        "version" => controls::version(),
        "turns" => reasoning::turns(size),
        "follow-ups" => reasoning::follow_ups(size),
        "result" => reasoning::large_result(size),
        "runs" => reasoning::concurrent_runs(size),
        "score" => reasoning::score(size),
        "causal" => reasoning::causal(size),
        _ => panic!("no work is called {name}"),
    });
}
