//! A run's events on standard error, and its ending on standard output.

use std::io::{self, IsTerminal, Write};

use indicatif::ProgressBar;
use serde_json::{Value, json};
use tulip::agent::{Events, PendingCall, PendingKind, ReflectEvent};
use tulip::core::model::ToolCall;
use tulip::core::{Arguments, Outcome};
use tulip::prelude::*;

use crate::escape::escape;
use crate::failure::{Failure, Result, Status};
use crate::output::{Output, counted, note};
use crate::progress;

pub(super) struct Live<'a> {
    policy: &'a ControlPolicy,
    /// Whether the model's words are shown as they come.
    streams: bool,
    is_mid_line: bool,
    has_started: bool,
    spinner: Option<ProgressBar>,
}

impl<'a> Live<'a> {
    pub(super) fn new(policy: &'a ControlPolicy) -> Self {
        let streams = io::stderr().is_terminal();
        Self { policy, streams, is_mid_line: false, has_started: false, spinner: None }
    }

    pub(super) async fn follow(&mut self, mut events: Events) -> Result<RunResult> {
        while let Some(event) = events.next().await {
            self.spinner = None;
            if !matches!(event, Ok(Event::Text(_))) && std::mem::take(&mut self.is_mid_line) {
                note("");
            }
            match event? {
                Event::Finished(result) => return Ok(*result),
                event => self.show(event),
            }
        }
        Err(Failure::input("the run ended with no result"))
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Started(run) if !std::mem::replace(&mut self.has_started, true) => {
                note(format!("Run {run}"));
            }
            Event::Thinking { .. } => self.spinner = Some(progress::waiting("Asking the model")),
            Event::Text(text) if self.streams && !text.is_empty() => {
                _ = write!(io::stderr(), "{}", prose(&text));
                self.is_mid_line = !text.ends_with('\n');
            }
            Event::ToolStarted(call) => {
                let args = shown(self.policy, &call).to_string();
                note(format!("> {} {}", call.name, brief(&args)));
                self.spinner = Some(progress::waiting("Calling"));
            }
            Event::ToolFinished(call, outcome) => {
                let given =
                    Arguments::parse(&call.arguments).map_or(Value::Null, |args| json!(args));
                let has_secret = given != shown(self.policy, &call);
                note(format!("  {}: {}", call.name, said(outcome, has_secret).trim_end()));
            }
            Event::Reflect(ReflectEvent::OffTrack(reason)) => note(format!("Off track: {reason}")),
            Event::Reflect(ReflectEvent::Looping) => note("Going in circles; making a new plan."),
            Event::Reflect(ReflectEvent::Failed(reason)) => {
                note(format!("No reflection: {reason}"))
            }
            Event::Grounding(judged) => {
                let doubted = judged.ungrounded_claims.len() + judged.contradicted_claims.len();
                let score = judged.score.map_or("none".into(), |score| format!("{score:.2}"));
                note(format!(
                    "Grounding score {score}; {} unsupported.",
                    counted(doubted, "claim")
                ));
            }
            _ => {}
        }
    }
}

/// A server's error is not shown if the call has a secret, which it might echo.
fn said(outcome: Outcome, has_secret: bool) -> String {
    match outcome {
        Outcome::Failed { .. } if has_secret => "failed.".into(),
        Outcome::InDoubt { id: None, .. } if has_secret => "in doubt.".into(),
        Outcome::Done { output, note } => {
            format!("done, {}. {}", counted(output.len(), "byte"), note.unwrap_or_default())
        }
        Outcome::Failed { reason } => format!("failed. {}", brief(&reason)),
        Outcome::Refused { reason } | Outcome::Unavailable { reason } => reason,
        Outcome::Pending { id, reason } => format!("held as {id}. {reason}"),
        Outcome::InDoubt { reason, .. } => format!("in doubt: {}", brief(&reason)),
    }
}

/// A call's arguments, with secrets hidden. In what is not JSON they cannot be told.
fn shown(policy: &ControlPolicy, call: &ToolCall) -> Value {
    Arguments::parse(&call.arguments).map_or(Value::Null, |args| {
        json!(policy.classify(Action::new(&*call.name).arguments(args)).summary().args)
    })
}

fn brief(text: &str) -> String {
    let cut = text.floor_char_boundary(300);
    format!("{}{}", &text[..cut], if cut < text.len() { "…" } else { "" })
}

/// Escapes text that keeps its line breaks.
fn prose(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(escape)).join("\n")
}

pub(super) fn ending(
    result: &RunResult,
    policy: &ControlPolicy,
    out: &mut Output,
) -> Result<Status> {
    let (status, reason) = match &result.status {
        RunStatus::Answered(_) => ("answered", None),
        RunStatus::Pending(_) => ("pending", None),
        RunStatus::Withheld { reason, .. } => ("withheld", Some(reason)),
        RunStatus::Stopped { reason } => ("stopped", Some(reason)),
    };
    if out.is_json() {
        let pending = Vec::from_iter(result.pending().iter().map(|it| {
            let status = if it.kind == PendingKind::Held { "pending" } else { "in_doubt" };
            let (action, args) = (&it.call.name, shown(policy, &it.call));
            json!({"id": it.id, "status": status, "action": action, "args": args, "reason": it.reason})
        }));
        out.json(&json!({
            "run": result.run, "status": status, "answer": result.answer(), "reason": reason,
            "pending": pending, "grounding_score": result.grounding_score,
            "ungrounded_claims": result.ungrounded_claims, "metrics": result.metrics,
        }))?;
    } else if let Some(answer) = result.answer() {
        answer.lines().try_for_each(|line| out.line(line.replace('\t', "    ")))?;
    } else if let Some(reason) = reason {
        out.line(format!("No answer: the run was {status}. {reason}"))?;
    } else {
        out.line("The run waits for a person:")?;
        result.pending().iter().try_for_each(|call| out.line(next_step(call)))?;
        out.line(format!("Then: tulip resume {}", result.run))?;
    }
    Ok(Status::of(result.answer().is_some()))
}

fn next_step(PendingCall { id, kind, call, .. }: &PendingCall) -> String {
    match kind {
        PendingKind::Held => format!("  {} is held: tulip approvals show {id}", call.name),
        PendingKind::InDoubt => format!("  {} is in doubt: tulip approvals show {id}", call.name),
        PendingKind::Interrupted => {
            format!("  {} was issued, and is not offered now: resume with its server", call.name)
        }
    }
}
