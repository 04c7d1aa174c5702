//! `tulip audit show`.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;
use tulip::admission::Verdict;
use tulip::audit::Record;
use tulip::core::Timestamp;

use super::{Which, failure};
use crate::Context;
use crate::failure::Result;
use crate::output::Output;

#[derive(clap::Args)]
#[command(
    after_help = "With --action, --verdict, --principal or --run, the outcomes and votes of \
                        the matching decisions are shown too."
)]
pub(super) struct Args {
    #[command(flatten)]
    which: Which,
    /// Only events of this name, such as decision, outcome or vote. Signatures (trail.signed) are
    /// shown only if asked for
    #[arg(long, value_name = "NAME")]
    event: Vec<String>,
    /// Only decisions on this action
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// Only decisions with this verdict: allow, hold or deny
    #[arg(long, value_parser = verdict)]
    verdict: Option<Verdict>,
    /// Only decisions on what this principal asked for
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Only decisions in this run or other scope
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only records about this hold or effect
    #[arg(long)]
    id: Option<String>,
    /// Only records from this time on, such as 2030-01-31 or 2030-01-31T09:00Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Only records before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// Only the last N of the records that match
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

fn verdict(text: &str) -> Result<Verdict, &'static str> {
    serde_json::from_value(text.to_lowercase().into()).or(Err("it is allow, hold or deny"))
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    let time = text.parse().or_else(|_| format!("{text}T00:00Z").parse());
    time.or(Err("write a date, taken in UTC, or a time with its zone, as in 2030-01-31T09:00Z"))
}

impl Args {
    pub(super) fn run(self, cx: &mut Context) -> Result<()> {
        let (mut followed, mut kept, mut end) = (HashSet::new(), VecDeque::new(), Ok(()));
        for record in self.which.trail(cx)?.records()? {
            match record {
                Ok(record) if !self.wants(&record, &mut followed) => {}
                Ok(record) if self.last.is_none() => print(&record, &mut cx.out)?,
                Ok(record) => {
                    kept.push_back(record);
                    kept.drain(..kept.len().saturating_sub(self.last.unwrap_or_default()));
                }
                Err(error) => end = Err(failure(error)),
            }
        }
        kept.iter().try_for_each(|record| print(record, &mut cx.out)).and(end)
    }

    /// `followed` gathers the ids of the decisions that matched.
    fn wants(&self, record: &Record, followed: &mut HashSet<String>) -> bool {
        let ids = || ["/id", "/hold/id"].into_iter().filter_map(|path| text(record, path));
        let filters = [
            ("/action/name", self.action.as_deref()),
            ("/verdict", self.verdict.map(Verdict::as_str)),
            ("/action/principal", self.principal.as_deref()),
            ("/action/scope", self.run.as_deref()),
        ];
        let is_filtered = self.id.is_some() || filters.iter().any(|(_, wanted)| wanted.is_some());
        if is_filtered {
            let matches =
                filters.iter().all(|(path, it)| it.is_none() || text(record, path) == *it)
                    && self.id.as_ref().is_none_or(|wanted| ids().any(|id| id == wanted));
            if matches {
                followed.extend(ids().map(Into::into));
            } else if record.event == "decision" || !ids().any(|id| followed.contains(id)) {
                return false;
            }
        }
        let is_named = match self.event.is_empty() {
            true => record.event != "trail.signed",
            false => self.event.contains(&record.event),
        };
        is_named
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
    }
}

fn text<'a>(record: &'a Record, path: &str) -> Option<&'a str> {
    record.data.pointer(path).and_then(Value::as_str)
}

/// Its columns have fixed widths, so that a trail of any length is printed as it is read.
fn print(record: &Record, out: &mut Output) -> Result<()> {
    if out.is_json() {
        return out.json(record);
    }
    let Record { seq, time, event, data, .. } = record;
    let field = |path| text(record, path).unwrap_or_default();
    let noting = |path| text(record, path).map(|it| format!(": {it}")).unwrap_or_default();
    let details = match (event.as_str(), data.pointer("/action/args")) {
        ("decision", Some(args)) => {
            let why = if field("/verdict") == "allow" { String::new() } else { noting("/reason") };
            let ids = ["/id", "/hold/id"].map(|path| text(record, path).map(|id| format!(" {id}")));
            let (ids, name) = (String::from_iter(ids.into_iter().flatten()), field("/action/name"));
            format!("{name} {args} -> {} ({}{ids}){why}", field("/verdict"), field("/result"))
        }
        ("outcome", _) if data.get("outcome").is_some() => {
            format!("{} {}{}", field("/id"), field("/outcome"), noting("/reason"))
        }
        ("vote" | "vote.refused" | "resolution" | "resolution.refused", _)
            if data.get("by").is_some() =>
        {
            let via = text(record, "/via").map(|via| format!(" (via {via})")).unwrap_or_default();
            let args = data.get("args").map(|args| format!(" to {args}")).unwrap_or_default();
            let (id, choice, by) = (field("/id"), field("/choice"), field("/by"));
            format!("{id} {choice}{args} by {by}{via}{}{}", noting("/reason"), noting("/error"))
        }
        _ => data.to_string(),
    };
    out.line(format!("{seq:>6}  {time:.0}  {event:<13}  {details}"))
}
