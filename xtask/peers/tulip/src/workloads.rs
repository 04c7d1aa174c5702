//! The work that is measured, here and beside the peers by `cargo xtask bench`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tulip::agent::AgentBuilder;
use tulip::core::model::{Reply, Request, ToolCall};
use tulip::core::{BoxFuture, Model, ModelError};
use tulip::prelude::*;

pub(crate) const REQUEST: &str = include_str!("request.json");

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Refund {
    pub(crate) order: u64,
    customer: String,
    amount: u32,
    currency: String,
}

pub(crate) fn refund_of(order: u64, amount: u32) -> Action {
    let refund = Refund { order, customer: "c-1009".into(), amount, currency: "USD".into() };
    Action::new("refund").args(&refund).unwrap()
}

pub(crate) fn refund(order: u64) -> Action {
    refund_of(order, 40)
}

/// Five rules with conditions on `refund`, and the rest on other actions.
pub(crate) fn policy(rules: usize) -> ControlPolicy {
    let amount = |action: &Action| action.arg::<f64>("amount");
    let text = |action: &Action, name| action.arg::<String>(name);
    let refunds = [
        Rule::allow("small").when(move |a| Ok(amount(a)? > 0.0 && amount(a)? <= 100.0)),
        Rule::hold("large").when(move |a| Ok(amount(a)? > 100.0)),
        Rule::deny("huge").when(move |a| Ok(amount(a)? > 10_000.0)),
        Rule::deny("foreign").when(move |a| Ok(text(a, "currency")? != "USD")),
        Rule::deny("blocked").when(move |a| Ok(text(a, "customer")? == "c-666")),
    ];
    let others = (5..rules).map(|n| {
        Rule::allow(&format!("rule-{n}"))
            .action(format!("tool_{n}"))
            .when(move |a| Ok(amount(a)? < 9.0))
    });
    let all = refunds.into_iter().map(|rule| rule.action("refund")).chain(others);
    all.fold(ControlPolicy::builder(), |policy, rule| policy.rule(rule)).build().unwrap()
}

/// Builds and admits `count` actions, on a new trail now and then so as not to fill the memory.
pub(crate) fn admit_in_memory(policy: &ControlPolicy, count: u64) {
    for first in (0..count).step_by(1000) {
        let gate = Gate::builder(policy.clone()).trail(AuditTrail::in_memory()).build();
        for order in first..count.min(first + 1000) {
            gate.admit_sync(refund(order), |_| Ok(order)).unwrap();
        }
    }
}

/// A gate on SQLite and an unsigned file trail.
pub(crate) fn durable_gate(dir: &Path) -> Gate {
    let store = SqliteStore::open(dir.join("state.db")).unwrap();
    Gate::builder(policy(5))
        .store(store)
        .trail(AuditTrail::open(dir.join("audit.jsonl")).unwrap())
        .build()
}

pub(crate) async fn admit_once(gate: &Gate, order: u64) {
    assert!(!gate.admit(refund(order).once(order), async |_| Ok(order)).await.unwrap().replayed);
}

pub(crate) async fn hold_approve_spend(gate: &Gate, order: u64) {
    let admit = || gate.admit(refund_of(order, 500), async |_| Ok(order));
    let Err(AdmissionError::Held(hold)) = admit().await else { panic!("it was not held") };
    gate.approvals().approver("ann").approve(&hold.id).await.unwrap();
    admit().await.unwrap();
}

/// Writes a trail of about this many decisions and outcomes.
pub(crate) fn write_trail(path: &Path, records: u64) {
    let gate = Gate::builder(policy(5)).trail(AuditTrail::open(path).unwrap()).build();
    for order in 0..records / 2 {
        gate.admit_sync(refund(order).read_only(), |_| Ok(())).unwrap();
    }
}

/// An agent whose instant model calls one tool on each turn but the last.
pub(crate) fn agent(turns: u64) -> AgentBuilder {
    let look_up = read_tool("look_up", "Finds an order.", async |it: Refund| Ok(it.order));
    Agent::builder(Caller { turns }).tool(look_up).stop_when(MaxIterations(turns))
}

pub(crate) struct Caller {
    pub(crate) turns: u64,
}

impl Model for Caller {
    fn provider(&self) -> &str {
        "bench"
    }

    fn name(&self) -> &str {
        "instant"
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(std::future::ready(Ok(match request.messages.len() as u64 / 2 + 1 < self.turns {
            true => Reply::calls([ToolCall::new("call_1", "look_up", REQUEST)]),
            false => Reply::text("Done."),
        })))
    }
}
