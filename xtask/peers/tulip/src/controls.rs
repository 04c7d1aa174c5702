//! Decisions, the gate, holds and the trail.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use futures_util::future::ready;
use futures_util::{StreamExt, stream};
use pollster::block_on;
use tulip::audit::Verifier;
use tulip::core::{Arguments, Digest};
use tulip::prelude::*;

use crate::worker::{REQUEST, Work, repeating, verdicts};
use crate::workloads::{self, admit_once, hold_approve_spend, refund, refund_of, write_trail};

const TRAIL: &str = "audit.jsonl";

/// The rules of [`workloads::policy`], as a policy file.
pub(crate) fn policy_file(rules: u64) -> ControlPolicy {
    let rule = |name: &str, verdict, action: &str, when| {
        format!("[[rule]]\nname='{name}'\nverdict='{verdict}'\naction='{action}'\nwhen='{when}'\n")
    };
    let refunds = [
        rule("small", "allow", "refund", "args.amount > 0 && args.amount <= 100"),
        rule("large", "hold", "refund", "args.amount > 100"),
        rule("huge", "deny", "refund", "args.amount > 10000"),
        rule("foreign", "deny", "refund", r#"args.currency != "USD""#),
        rule("blocked", "deny", "refund", r#"args.customer == "c-666""#),
    ];
    let other = |n| rule(&format!("rule-{n}"), "allow", &format!("tool_{n}"), "args.amount < 9");
    String::from_iter(refunds.into_iter().chain((5..rules).map(other))).parse().unwrap()
}

fn action(json: &str) -> Action {
    Action::new("refund").arguments(Arguments::parse(json).unwrap())
}

fn verdicts_of(policy: &ControlPolicy) -> String {
    verdicts(|json| policy.evaluate(&action(json)).verdict.as_str())
}

pub(crate) fn decide(policy: ControlPolicy) -> Work {
    let action = action(REQUEST);
    repeating(verdicts_of(&policy), move || policy.evaluate(black_box(&action)))
}

pub(crate) fn decide_json(policy: ControlPolicy) -> Work {
    repeating(verdicts_of(&policy), move || policy.evaluate(&action(black_box(REQUEST))))
}

pub(crate) fn admit() -> Work {
    let policy = workloads::policy(5);
    let gate = Gate::new(policy.clone());
    let ran = [40, 500, 20_000].map(|it| gate.admit_sync(refund_of(1, it), |_| Ok(())).is_ok());
    Box::new(move |count| {
        workloads::admit_in_memory(&policy, count);
        ran.map(|ran| if ran { "ran" } else { "refused" }).join(" ")
    })
}

/// Does `count` things, at most `callers` at a time.
fn together<F: Future<Output = ()>>(callers: u64, count: u64, mut each: impl FnMut() -> F) {
    let all = stream::iter(0..count).map(|_| each());
    block_on(all.buffer_unordered(callers as usize).for_each(ready));
}

/// Order numbers that no other call of this gives, in any process.
fn orders() -> impl FnMut() -> u64 {
    let mut order = u64::from_le_bytes(*Digest::random().as_bytes().first_chunk().unwrap()) >> 16;
    move || {
        order += 1;
        order
    }
}

/// What comes of calling twice with one key.
fn called_twice(gate: &Gate, order: u64) -> String {
    let mut effects = 0;
    for _ in 0..2 {
        let effect = |_| {
            effects += 1;
            Ok(())
        };
        gate.admit_sync(refund(order).once(order), effect).unwrap();
    }
    format!("{effects} effect for 2 calls with one key")
}

pub(crate) fn once(gate: Gate, callers: u64) -> Work {
    let mut order = orders();
    let answer = called_twice(&gate, order());
    Box::new(move |count| {
        together(callers, count * callers, || admit_once(&gate, order()));
        answer.clone()
    })
}

pub(crate) fn once_blocking(gate: Gate) -> Work {
    let mut order = orders();
    repeating(called_twice(&gate, order()), move || {
        let order = order();
        assert!(!gate.admit_sync(refund(order).once(order), |_| Ok(order)).unwrap().replayed);
    })
}

pub(crate) fn with_settled(gate: Gate, calls: u64) -> Gate {
    let mut order = orders();
    together(1000, calls, || admit_once(&gate, order()));
    gate
}

pub(crate) fn with_pending(gate: Gate, holds: u64) -> Gate {
    let mut order = orders();
    together(1000, holds, || {
        let asking = gate.admit(refund_of(order(), 500), async |_| Ok(()));
        async { assert!(matches!(asking.await, Err(AdmissionError::Held(_)))) }
    });
    gate
}

pub(crate) fn hold(gate: Gate) -> Work {
    let mut order = orders();
    let spend = move || block_on(hold_approve_spend(&gate, order()));
    repeating("pending approved consumed".into(), spend)
}

pub(crate) fn pending(gate: Gate) -> Work {
    repeating("listed".into(), move || block_on(gate.approvals().pending()).unwrap())
}

pub(crate) fn verify(records: u64) -> Work {
    write_trail(Path::new(TRAIL), records);
    // A trail's first record is its own.
    let verify =
        move || assert_eq!(Verifier::new().verify_file(TRAIL).unwrap().records, records + 1);
    repeating("intact".into(), verify)
}

/// The floor under [`verify`]: the same lines, already in memory, and only hashed.
pub(crate) fn hash(records: u64) -> Work {
    write_trail(Path::new(TRAIL), records);
    let lines = Vec::from_iter(std::fs::read_to_string(TRAIL).unwrap().lines().map(String::from));
    repeating("intact".into(), move || lines.iter().map(|line| Digest::of(line.as_bytes())).max())
}

pub(crate) fn version() -> Work {
    let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("tulip"));
    command.arg("--version");
    repeating("started".into(), move || assert!(command.output().unwrap().status.success()))
}
