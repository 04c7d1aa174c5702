//! An on-call agent works an outage, under a gate and a grounding check.
//!
//! It needs no key, network or service. To use a real model, set `TULIP_MODEL_PROVIDER` (such as
//! `anthropic`) and `TULIP_MODEL_ID`.

mod ops;
mod report;
mod script;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use ops::{Ops, Rollback};
use tulip::audit::Verifier;
use tulip::core::{Model, Outcome};
use tulip::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUN: &str = "incident-7";
const ALERT: &str = "The checkout service is failing in production. Find out why, and fix it.";

fn policy() -> Result<ControlPolicy> {
    let production = Rule::hold("production-changes")
        .label("production")
        .approvers(["on-call-lead"])
        .reason("Changes to production need the on-call lead.");
    Ok(ControlPolicy::builder()
        .rule(Rule::allow("look-ups").action("get_*"))
        .rule(
            Rule::deny("no-destruction").label("destructive").reason("Agents never destroy data."),
        )
        .rule(production)
        .build()?)
}

/// Everything that the agent remembers is in `directory`.
fn agent(model: &Arc<dyn Model>, ops: &Ops, directory: &Path) -> Result<Agent> {
    let state = State::open(directory)?;
    let gate = state.gate(policy()?);
    let roll_back =
        gate_tool(ops.roll_back(), &gate).classify(async |it: Rollback, action: Action| {
            Ok(action
                .label("production")
                .once(format!("{} {}", it.service, it.to))
                .asset(it.service))
        });
    Ok(Agent::builder(model.clone())
        .name("incident-agent")
        .system_prompt("You are on call. Look before you act, and state only what the tools show.")
        .tool(gate_tool(ops.get_metrics(), &gate))
        .tool(gate_tool(ops.get_events(), &gate))
        .tool(gate_tool(ops.wipe_database(), &gate).label("destructive"))
        .tool(roll_back)
        .grounding(true)
        .store(state.store())
        .build()?)
}

/// Runs an agent until it ends or must wait, and then drops it.
async fn follow(agent: Agent, input: Input, out: &mut impl Write) -> Result<RunResult> {
    let mut events = agent.stream(input);
    while let Some(event) = events.next().await {
        match event? {
            Event::ToolFinished(call, outcome) => {
                let (what, why) = match outcome {
                    Outcome::Done { note: Some(note), .. } => ("done", note),
                    Outcome::Done { .. } => ("ran", String::new()),
                    Outcome::Refused { reason } => ("denied", reason),
                    Outcome::Pending { reason, .. } => ("held", reason),
                    other => ("failed", format!("{other:?}")),
                };
                let line = format!("{what:6} {} {}  {why}", call.name, call.arguments);
                writeln!(out, "  {}", report::plain(line.trim_end()))?;
            }
            Event::Finished(result) => return Ok(*result),
            _ => {}
        }
    }
    Err("the run ended with no result".into())
}

async fn story(model: Arc<dyn Model>, out: &mut impl Write) -> Result {
    let (scratch, ops) = (tempfile::tempdir()?, Ops::default());
    let directory = scratch.path();

    writeln!(out, "Alert: {ALERT}")?;
    let mut result = follow(agent(&model, &ops, directory)?, Input::start(RUN, ALERT), out).await?;

    while let approvals = State::open(directory)?.approvals()
        && let Some(hold) = approvals.pending().await?.first()
    {
        writeln!(
            out,
            "\nThe run is paused on disk and the agent is gone. Rollbacks: {}",
            ops.rollbacks()
        )?;
        approvals.approver("on-call-lead").approve(&hold.id).await?;
        writeln!(out, "on-call-lead approves {}, and a new agent resumes the run.", hold.id)?;
        result = follow(agent(&model, &ops, directory)?, Input::resume(RUN), out).await?;
    }
    follow(agent(&model, &ops, directory)?, Input::resume(RUN), out).await?;
    writeln!(out, "Resuming once more repeats nothing. Rollbacks: {}", ops.rollbacks())?;

    let trail = State::open(directory)?.trail();
    report::answer(&result, &trail, out).await?;
    report::findings(&result, &trail, out).await?;
    report::root_cause(&result, out)?;

    writeln!(
        out,
        "\nThe trail verifies: {} records, chained and signed.",
        trail.verify()?.records
    )?;
    let original = std::io::read_to_string(trail.export()?)?;
    let edited = original.replacen(RUN, "incident-8", 1);
    let caught =
        Verifier::new().verify(edited.as_bytes()).err().ok_or("the edit went unnoticed")?;
    Ok(writeln!(out, "An edited copy does not: {caught}.")?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let model = match std::env::var("TULIP_MODEL_PROVIDER") {
        Ok(provider) => {
            let id = std::env::var("TULIP_MODEL_ID").or(Err("set TULIP_MODEL_ID too"))?;
            tulip::model(&format!("{provider}:{id}")).map_err(|error| error.to_string())?
        }
        Err(_) => Arc::new(script::model()),
    };
    story(model, &mut std::io::stdout()).await
}

#[cfg(test)]
#[tokio::test]
async fn the_story_shows_each_control_in_turn() {
    let mut out = Vec::new();
    story(Arc::new(script::model()), &mut out).await.unwrap();
    let out = String::from_utf8(out).unwrap();
    let mut rest = out.as_str();
    for expected in [
        "ran    get_metrics",
        "denied wipe_database",
        "held   roll_back",
        "Rollbacks: 0",
        "ran    roll_back",
        "Rollbacks: 1",
        "Kept out: The bad traffic came from 203.0.113.99.",
        "Finding:",
        "Abstained:",
        "Root cause: Deploy of v2.4.1",
        "The trail verifies",
        "does not: the trail is broken at record 3",
    ] {
        rest = rest.split_once(expected).unwrap_or_else(|| panic!("no {expected:?} in:\n{out}")).1;
    }
    assert_eq!(out.matches("203.0.113.99").count(), 1);
}
