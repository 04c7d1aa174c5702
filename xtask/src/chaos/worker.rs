//! A process that starts and resumes payment jobs, and approves their holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tulip::admission::{Approvals, PolicyError};
use tulip::agent::AgentErrorKind;
use tulip::core::model::{Reply, Request, ToolCall};
use tulip::core::{BoxFuture, Message, Model, ModelError, Store, Timestamp};
use tulip::prelude::*;

use super::bank::{Line, send};
use super::forgetful::Forgetful;

/// In place of a first job: start nothing, and finish what was left.
pub(super) const DRAIN: u64 = u64::MAX;
pub(super) const HELD_ABOVE: u32 = 100;
/// Each customer has four jobs, which ask for 2,140 between them.
pub(super) const CUSTOMER_LIMIT: u32 = 1700;

#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub(super) struct Payment {
    pub(super) order: String,
    pub(super) customer: u64,
    pub(super) amount: u32,
}

/// One payment that only its place in the run protects, one that another job asks for too under
/// the same `once` key, and one that needs approval.
fn payments(job: u64) -> [Payment; 3] {
    let payment = |order, amount| Payment { order, customer: job / 4, amount };
    [
        payment(format!("small-{job}"), 20),
        payment(format!("shared-{}", job / 2), 30),
        payment(format!("large-{job}"), 500),
    ]
}

fn policy() -> Result<ControlPolicy, PolicyError> {
    let limit = Limit::sum("per-customer", CUSTOMER_LIMIT, |action| action.arg("amount"));
    ControlPolicy::builder()
        .rule(Rule::allow("payments"))
        .rule(Rule::hold("large").when(|action| Ok(action.arg::<u32>("amount")? > HELD_ABOVE)))
        .limit(limit.per(|action| action.arg("customer")))
        .build()
}

pub(super) struct Worker {
    agent: Agent,
    approvals: Approvals,
    bank: u16,
}

impl Worker {
    pub(super) fn new(location: &str, bank: u16, without_claims: bool) -> Result<Self> {
        super::die_with_parent();
        let began = Instant::now();
        let state = loop {
            match State::open(location) {
                Ok(state) => break state,
                // The database is being restarted.
                Err(_) if location.contains("://") && began.elapsed().as_secs() < 60 => {
                    std::thread::sleep(Duration::from_millis(50));
                }
                Err(error) => return Err(error.into()),
            }
        };
        let store: Arc<dyn Store> =
            if without_claims { Arc::new(Forgetful(state.store())) } else { state.store() };
        let gate = Gate::builder(policy()?).store(store.clone()).trail(state.trail()).build();

        let pay = effect_tool("pay", "", async move |payment: Payment, call: Call| {
            // Time to be killed after the claim and before the money has moved.
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
            let (key, order) = (call.idempotency_key().into(), payment.order.clone());
            send(bank, &Line::Pay { key, payment, at: Timestamp::now() }).await?;
            Ok(order)
        });
        let pay =
            pay.deadline(Duration::from_secs(2)).reconcile_with(async move |payment, call| {
                let is_paid =
                    send(bank, &Line::Find { key: call.idempotency_key().into() }).await?;
                Ok(if is_paid {
                    Resolution::Done(Some(payment.order.into()))
                } else {
                    Resolution::NotDone
                })
            });
        let pay = gate_tool(pay, &gate).classify(async |payment: Payment, action: Action| {
            Ok(if payment.order.starts_with("shared") {
                action.once(payment.order)
            } else {
                action
            })
        });
        // The lease is so short that runs are also taken over from workers that are only slow.
        let agent = Agent::builder(Clerk).tool(pay).store(store).lease(Duration::from_millis(60));
        Ok(Self { agent: agent.build()?, approvals: gate.approvals(), bank })
    }

    pub(super) async fn work(&self, first_job: u64, seed: u64) -> Result<()> {
        let (mut random, began) = (fastrand::Rng::with_seed(seed), Instant::now());
        loop {
            // Any of these fails while the database is away, and is tried again later.
            drop(self.vote().await);
            let mut unfinished = self.agent.unfinished().await.unwrap_or_default();
            if first_job == DRAIN {
                if unfinished.is_empty() && began.elapsed() > Duration::from_secs(1) {
                    return Ok(());
                }
                ensure!(began.elapsed().as_secs() < 600, "stuck on {unfinished:?}");
            } else {
                let job = (first_job + random.u64(..8)).to_string();
                self.advance(Input::start(&job, job.as_str())).await?;
                random.shuffle(&mut unfinished);
                unfinished.truncate(2);
            }
            for unfinished in unfinished {
                self.advance(Input::resume(unfinished.run)).await?;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn advance(&self, input: Input) -> Result<()> {
        use AgentErrorKind::{Busy, Exists, Gate, NotFound, Store};
        let result = match self.agent.run(input).await {
            Ok(result) => result,
            Err(error)
                if matches!(error.kind, Busy | Exists | NotFound | Gate { .. } | Store(_)) =>
            {
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        };
        for order in result.answer().into_iter().flat_map(str::split_whitespace) {
            send(self.bank, &Line::Reported { order: order.into() }).await?;
        }
        Ok(())
    }

    async fn vote(&self) -> Result<()> {
        for hold in self.approvals.pending().await? {
            let approver = self.approvals.approver("supervisor");
            let hold = approver.approve(&hold.id).await?;
            send(self.bank, &Line::Voted { hold: hold.id }).await?;
        }
        Ok(())
    }
}

/// Asks for its job's payments, and then answers with the orders that it was told were paid.
struct Clerk;

impl Model for Clerk {
    fn provider(&self) -> &str {
        "chaos"
    }

    fn name(&self) -> &str {
        "clerk"
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let call = |payment| ToolCall::new("same", "pay", json!(payment).to_string());
        let paid = request.messages.iter().filter_map(|message| match message {
            Message::Tool(result) if !result.is_error => result.content.lines().last(),
            _ => None,
        });
        Box::pin(std::future::ready(Ok(match request.messages {
            [Message::User(job)] => {
                Reply::calls(payments(job.parse().unwrap_or_default()).map(call))
            }
            _ => Reply::text(Vec::from_iter(paid).join(" ")),
        })))
    }
}
