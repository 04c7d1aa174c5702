//! A refund desk that is torn down and rebuilt from disk for every step.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tulip::admission::{Approver, PolicyBuilder};
use tulip::agent::{AgentBuilder, AgentError};
use tulip::core::model::{Reply, Request};
use tulip::core::tool::FnTool;
use tulip::core::{BoxFuture, ManualClock, Message, Model, ModelError};
use tulip::prelude::*;

/// An answer that makes no claim, and so passes any review.
pub(crate) const BYE: &str = "Is there anything else?";

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Refund {
    #[schemars(range(min = 1))]
    pub(crate) amount: u32,
    #[serde(default = "dollars")]
    pub(crate) currency: String,
    pub(crate) token: Option<String>,
}

fn dollars() -> String {
    "USD".into()
}

#[derive(Debug, Clone, Copy)]
enum Way {
    Run,
    Stream,
    Sync,
}

/// Runs a case through every way into the loop, with and without reflexion and grounding (G9).
pub(crate) fn each_way(case: impl Fn(&mut Desk)) {
    for way in [Way::Run, Way::Stream, Way::Sync] {
        for add_ons in [false, true] {
            println!("{way:?}, add-ons: {add_ons}");
            let mut desk = Desk { way, add_ons, ..Desk::new() };
            case(&mut desk);
            desk.state().trail().verify().unwrap();
        }
    }
}

type Dress = Box<dyn Fn(FnTool<Refund>, &Gate, AgentBuilder) -> AgentBuilder>;

pub(crate) struct Desk {
    dir: tempfile::TempDir,
    /// The URL of a database to use in place of the directory.
    pub(crate) database: Option<String>,
    way: Way,
    pub(crate) add_ons: bool,
    pub(crate) clock: ManualClock,
    pub(crate) model: ScriptedModel,
    pub(crate) policy: PolicyBuilder,
    pub(crate) bank: Arc<Mutex<Bank>>,
    /// Gives the refund tool to the agent.
    pub(crate) dress: Dress,
}

#[derive(Default)]
pub(crate) struct Bank {
    /// Each refund, with its idempotency key.
    pub(crate) paid: Vec<(Refund, String)>,
    /// How many of the next refunds go through and then never answer.
    pub(crate) hangs: u32,
}

/// Allows refunds up to 100, holds larger ones for Ann or Bob, and denies those over 1,000.
pub(crate) fn refund_policy() -> PolicyBuilder {
    let over = |bound| move |action: &Action| Ok(action.arg::<u32>("amount")? > bound);
    ControlPolicy::builder()
        .rule(Rule::allow("refunds").action("refund"))
        .rule(Rule::hold("large").action("refund").when(over(100)).approvers(["ann", "bob"]))
        .rule(Rule::deny("huge").action("refund").when(over(1000)).reason("Too much."))
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            database: None,
            way: Way::Run,
            add_ons: false,
            clock: ManualClock::default(),
            model: ScriptedModel::new(),
            policy: refund_policy(),
            bank: Arc::default(),
            dress: Box::new(|tool, gate, agent| agent.tool(gate_tool(tool, gate))),
        }
    }

    /// Adds a turn that asks for these refunds.
    pub(crate) fn asks(&self, amounts: &[u32]) -> &Self {
        self.asks_with(amounts.iter().map(|amount| json!({ "amount": amount })))
    }

    pub(crate) fn asks_with(&self, arguments: impl IntoIterator<Item = Value>) -> &Self {
        drop(self.model.clone().calls(arguments.into_iter().map(|it| ("refund", it))));
        self
    }

    pub(crate) fn replies(&self, reply: Reply) -> &Self {
        drop(self.model.clone().reply(reply));
        self
    }

    pub(crate) fn ends(&self) -> &Self {
        self.replies(Reply::text(BYE))
    }

    pub(crate) fn path(&self) -> &std::path::Path {
        self.dir.path()
    }

    pub(crate) fn state(&self) -> State {
        State::open(self.database.as_ref().map_or(self.path(), AsRef::as_ref)).unwrap()
    }

    pub(crate) fn gate(&self) -> Gate {
        let (state, policy) = (self.state(), self.policy.clone().build().unwrap());
        Gate::builder(policy)
            .store(state.store())
            .trail(state.trail())
            .clock(self.clock.clone())
            .build()
    }

    pub(crate) fn tool(&self) -> FnTool<Refund> {
        let bank = self.bank.clone();
        let refund = async move |refund: Refund, call: Call| {
            let amount = refund.amount;
            let hangs = {
                let mut bank = bank.lock().unwrap();
                bank.paid.push((refund, call.idempotency_key().into()));
                bank.hangs.checked_sub(1).map(|left| bank.hangs = left).is_some()
            };
            if hangs {
                std::future::pending::<()>().await;
            }
            Ok(format!("refunded {amount}"))
        };
        let hangs = self.bank.lock().unwrap().hangs > 0;
        let deadline = Duration::from_millis(if hangs { 500 } else { 60_000 });
        effect_tool("refund", "Refunds a customer.", refund).deadline(deadline)
    }

    pub(crate) fn agent(&self) -> Agent {
        let agent = Agent::builder(Agreeable(self.model.clone())).store(self.state().store());
        let agent = agent.clock(self.clock.clone()).reflexion(self.add_ons).grounding(self.add_ons);
        (self.dress)(self.tool(), &self.gate(), agent).build().unwrap()
    }

    pub(crate) fn try_go(&self, input: impl Into<Input>) -> Result<RunResult, AgentError> {
        let agent = self.agent();
        match self.way {
            Way::Sync => agent.run_sync(input),
            Way::Run => block_on(agent.run(input)),
            Way::Stream => block_on(async {
                let mut events = agent.stream(input);
                loop {
                    if let Event::Finished(result) = events.next().await.unwrap()? {
                        assert!(events.next().await.is_none());
                        return Ok(*result);
                    }
                }
            }),
        }
    }

    pub(crate) fn go(&self, input: impl Into<Input>) -> RunResult {
        let result = self.try_go(input).unwrap();
        if result.answer().is_some() && result.metrics.tool_calls > result.metrics.tool_errors {
            let used = [result.metrics.reflexion_evaluations > 0, result.metrics.reviews > 0];
            assert_eq!(used, [self.add_ons; 2]);
        }
        result
    }

    pub(crate) fn resume(&self, paused: &RunResult) -> RunResult {
        self.go(Input::resume(&paused.run))
    }

    pub(crate) fn person(&self, name: &str) -> Approver {
        self.gate().approvals().approver(name)
    }

    pub(crate) fn approve(&self, paused: &RunResult, index: usize) {
        block_on(self.person("ann").approve(&paused.pending()[index].id)).unwrap();
    }

    pub(crate) fn paid(&self) -> Vec<u32> {
        self.bank.lock().unwrap().paid.iter().map(|(refund, _)| refund.amount).collect()
    }

    /// What the gate did about each call that reached it.
    pub(crate) fn decisions(&self) -> Vec<String> {
        let records = self.state().trail().records().unwrap().map(Result::unwrap);
        let decisions = records.filter(|record| record.event == "decision");
        decisions.map(|record| record.data["result"].as_str().unwrap().into()).collect()
    }
}

/// What the model was told about each of its calls.
pub(crate) fn told(result: &RunResult) -> Vec<&str> {
    let results = result.transcript.iter().filter_map(|message| match message {
        Message::Tool(result) => Some(&*result.content),
        _ => None,
    });
    results.collect()
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// Follows its script, but finds every step right when it reflects, and rules on no claim when it
/// judges.
struct Agreeable(ScriptedModel);

impl Model for Agreeable {
    fn provider(&self) -> &str {
        self.0.provider()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let aside = json!({"right": true, "reason": "", "claims": []});
        match request.output_schema {
            Some(_) => Box::pin(async move { Ok(Reply::text(aside.to_string())) }),
            None => self.0.complete(request),
        }
    }
}
