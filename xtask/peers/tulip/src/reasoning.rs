//! The agent's loop, the grounding score and causal chains.

use std::hint::black_box;
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tulip::causal::{Event, build_causal_chain};
use tulip::gsar::{Bucket, Claim, EvidenceType, Partition, Weights, gsar_score};
use tulip::prelude::*;

use crate::worker::{Work, repeating};
use crate::workloads::{Caller, Refund, agent};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

fn store() -> SqliteStore {
    SqliteStore::open("state.db").unwrap()
}

fn told(result: &RunResult) -> String {
    format!("{} after {} turns", result.answer().unwrap(), result.metrics.iterations)
}

/// Work whose every step gives the answer.
fn answering(mut step: impl FnMut() -> String + 'static) -> Work {
    Box::new(move |count| (0..count).fold(String::new(), |_, _| step()))
}

pub(crate) fn turns(turns: u64) -> Work {
    let (runtime, agent) = (runtime(), agent(turns).build().unwrap());
    answering(move || told(&runtime.block_on(agent.run("Go.")).unwrap()))
}

/// A journalled conversation of this many prompts.
pub(crate) fn follow_ups(prompts: u64) -> Work {
    let (runtime, agent) = (runtime(), agent(1).store(store()).build().unwrap());
    answering(move || {
        let mut result = runtime.block_on(agent.run("Go.")).unwrap();
        for _ in 1..prompts {
            result = runtime.block_on(agent.run(Input::follow_up(result.run, "Go on."))).unwrap();
        }
        told(&result)
    })
}

/// A journalled run whose one tool call returns this many bytes.
pub(crate) fn large_result(bytes: u64) -> Work {
    let text = Arc::<str>::from("row \"é\" 12.50\n\t".repeat(bytes as usize / 16));
    let read = move |_: Refund| std::future::ready(Ok(Value::from(&*text)));
    let agent = Agent::builder(Caller { turns: 2 }).tool(read_tool("look_up", "Reads.", read));
    let (runtime, agent) = (runtime(), agent.max_result_bytes(64 << 20).store(store()));
    let agent = agent.build().unwrap();
    answering(move || told(&runtime.block_on(agent.run("Go.")).unwrap()))
}

/// This many runs at once, each with four gated effects, on a state as `State::open` gives it.
pub(crate) fn concurrent_runs(runs: u64) -> Work {
    let (runtime, state) = (runtime(), State::open("state").unwrap());
    let policy = ControlPolicy::builder().rule(Rule::allow("all").action("look_up"));
    let gate = state.gate(policy.build().unwrap());
    let agents = Vec::from_iter((0..runs).map(|run| {
        let tool = effect_tool("look_up", "Acts.", async |it: Refund, _| Ok(it.order));
        // Identical effects exclude each other, so each run's is done to an asset of its own.
        let own =
            move |_: Refund, action: Action| std::future::ready(Ok(action.asset(run.to_string())));
        let agent = Agent::builder(Caller { turns: 5 }).tool(gate_tool(tool, &gate).classify(own));
        agent.store(state.store()).build().unwrap()
    }));
    answering(move || {
        let results = runtime.block_on(join_all(agents.iter().map(|agent| agent.run("Go."))));
        let results = Vec::from_iter(results.into_iter().map(Result::unwrap));
        assert!(results.iter().all(|result| result.metrics.tool_errors == 0));
        told(results.last().unwrap())
    })
}

pub(crate) fn score(claims: u64) -> Work {
    let types = EvidenceType::ALL.into_iter().cycle().map(|kind| Claim::new("a claim", kind));
    let buckets = Bucket::ALL.into_iter().flat_map(|bucket| vec![bucket; claims as usize / 4]);
    let (partition, weights) = (buckets.zip(types).collect::<Partition>(), Weights::default());
    let score = move || gsar_score(black_box(&partition), black_box(&weights)).value();
    repeating(format!("{:.9}", score()), score)
}

/// Chains of ten events, which the peer's recursive search for cycles can follow.
pub(crate) fn causal(events: u64) -> Work {
    let label = |number| format!("event {number}");
    answering(move || {
        let events = (0..events).map(|number| match number % 10 {
            0 => Event::new(label(number)),
            _ => Event::new(label(number)).caused_by(label(number - 1)),
        });
        let chain = build_causal_chain(events).unwrap();
        let summary = chain.summary();
        let between = summary.intermediates.len() / summary.root_causes.len();
        format!("{between} between a root and its symptom, {} conflicts", summary.conflicts)
    })
}
