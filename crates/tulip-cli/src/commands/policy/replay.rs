//! `tulip policy replay`.

use std::collections::BTreeMap;
use std::io::{BufRead, Cursor, Read};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tulip::admission::{Action, ControlPolicy, Missing, Replay, Replayed, Verdict};
use tulip::audit::Records;
use tulip::core::{Arguments, Evidence};

use crate::commands::audit;
use crate::failure::{About, Result, Status};
use crate::input::Input;
use crate::output::{Output, counted, note};
use crate::transcript::{Step, Transcript};
use crate::{Context, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tulip policy replay policy.toml transcripts.jsonl
  tulip audit export | tulip policy replay next.toml -")]
pub(crate) struct Args {
    /// The policy file
    policy: Input,
    /// Transcripts (OpenAI's or Anthropic's format), or an audit trail
    file: Input,
    /// For a trail: list the decisions that stay the same too
    #[arg(long)]
    all: bool,
    /// For transcripts: who made the calls
    #[arg(long, value_name = "NAME", default_value = "agent")]
    principal: String,
}

/// What the policy says of one call in a transcript.
#[derive(Serialize)]
struct Row<'a> {
    transcript: &'a Value,
    call: usize,
    action: &'a str,
    verdict: Verdict,
    rules: &'a [Arc<str>],
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let policy = super::read(&self.policy)??;
        let (mut rest, mut head) = (self.file.open()?, Vec::new());
        rest.by_ref().take(256).read_to_end(&mut head).about(&self.file)?;
        let start = String::from_utf8_lossy(&head).replace(['\u{feff}', ' ', '\t', '\r', '\n'], "");
        let whole = Cursor::new(head).chain(rest);
        if start.starts_with(r#"{"seq":"#) {
            self.trail(&policy, whole, &mut cx.out).about(&self.file)?;
        } else {
            let all = Transcript::read_all(&self.file.text_from(whole)?).about(&self.file)?;
            self.transcripts(&policy, &all, &mut cx.out)?;
        }
        Ok(Status::Fine)
    }

    fn transcripts(
        &self,
        policy: &ControlPolicy,
        all: &[Transcript],
        out: &mut Output,
    ) -> Result<()> {
        let mut table =
            vec![["TRANSCRIPT", "CALL", "ACTION", "VERDICT", "RULES", "REASON"].map(Into::into)];
        let mut counts = BTreeMap::<Verdict, usize>::new();
        for transcript in progress::counting("transcripts", all.len()).wrap_iter(all.iter()) {
            let (mut seen, mut calls) = (Evidence::new(), 0..);
            for step in &transcript.steps {
                let (name, arguments) = match step {
                    Step::Call { name, arguments } => (name, arguments),
                    Step::Said(_) => continue,
                    Step::Seen(source, content) => {
                        seen.push(source.clone(), content.clone());
                        continue;
                    }
                };
                let action = Action::new(&**name).principal(&self.principal).evidence(seen.clone());
                let decided =
                    Arguments::parse(arguments).map(|it| policy.evaluate(&action.arguments(it)));
                let (verdict, rules, reason) = match decided {
                    Ok(decision) => (decision.verdict, decision.rules, decision.reason),
                    // No rule is asked about such a call, and it never runs.
                    Err(error) => (Verdict::Deny, Vec::new(), format!("It has {error}.").into()),
                };
                let call = calls.next().unwrap_or_default();
                *counts.entry(verdict).or_default() += 1;
                if out.is_json() {
                    out.json(&Row {
                        transcript: &transcript.id,
                        call,
                        action: name,
                        verdict,
                        rules: &rules,
                    })?;
                } else {
                    let reason = if verdict == Verdict::Allow { "" } else { &reason }.into();
                    let (call, name, verdict) =
                        (call.to_string(), name.to_string(), verdict.to_string());
                    table.push([transcript.name(), call, name, verdict, rules.join(", "), reason]);
                }
            }
        }
        if policy.limit_count() > 0 {
            note(
                "Limits were left out, because transcripts have no times. Replay a trail to try them.",
            );
        }
        if out.is_json() {
            return Ok(());
        }
        let calls = counted(table.len() - 1, "call");
        let [allowed, held, denied] =
            [Verdict::Allow, Verdict::Hold, Verdict::Deny].map(|it| *counts.entry(it).or_default());
        out.table(table)?;
        let transcripts = counted(all.len(), "transcript");
        out.line(format!(
            "{calls} in {transcripts}: {allowed} allowed, {held} held, {denied} denied."
        ))
    }

    fn trail(&self, policy: &ControlPolicy, lines: impl BufRead, out: &mut Output) -> Result<()> {
        let mut table = vec![["RECORD", "ACTION", "WAS", "NOW", "RULES", "REASON"].map(Into::into)];
        let (mut replay, mut calls, mut changed, mut unknown) = (Replay::new(policy), 0, 0, 0);
        for record in Records::new(lines) {
            let record = record.map_err(audit::failure)?;
            let replayed = replay.record(record.time, &record.event, &record.data);
            let Some(Replayed { action, was, now, lacks, .. }) =
                replayed.about(format_args!("record {}", record.seq))?
            else {
                continue;
            };
            let verdict = lacks.is_empty().then_some(now.verdict);
            calls += 1;
            changed += usize::from(verdict.is_some_and(|verdict| verdict != was.verdict));
            unknown += usize::from(verdict.is_none());
            if verdict == Some(was.verdict) && !self.all {
                continue;
            }
            let reason = match verdict {
                Some(_) => now.reason.to_string(),
                None => Vec::from_iter(lacks.iter().map(lack)).join(" "),
            };
            if out.is_json() {
                let lacks = lacks.iter().map(|(rule, needs)| json!({"rule": rule, "needs": needs}));
                out.json(&json!({
                    "transcript": action.scope, "call": calls - 1, "record": record.seq,
                    "action": action.name, "was": was.verdict, "verdict": verdict,
                    "changed": verdict.map(|verdict| verdict != was.verdict), "rules": now.rules,
                    "limits": now.limits, "lacks": Vec::from_iter(lacks), "reason": reason,
                }))?;
            } else {
                let rules = [now.rules, now.limits].concat().join(", ");
                let (was, now) =
                    (was.verdict.to_string(), verdict.map_or("unknown", Verdict::as_str));
                table.push([record.seq.to_string(), action.name, was, now.into(), rules, reason]);
            }
        }
        if out.is_json() {
            return Ok(());
        }
        if table.len() > 1 {
            out.table(table)?;
        }
        let decisions = counted(calls, "decision");
        out.line(format!(
            "{decisions}: {changed} would change, {unknown} cannot be told from the trail."
        ))
    }
}

fn lack((rule, missing): &(Arc<str>, Missing)) -> String {
    let needs = match missing {
        Missing::Conversation => "the conversation",
        _ => "a redacted value",
    };
    format!("The trail lacks {needs}, which `{rule}` needs.")
}
