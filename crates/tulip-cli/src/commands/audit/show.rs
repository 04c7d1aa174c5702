//! `tulip audit show`.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;
use tulip::admission::Verdict;
use tulip::audit::{Record, TrailError};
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
    /// Only the last N of the records that match. No more of the trail is read than that needs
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

/// One reading of a trail, or of its end.
#[derive(Default)]
struct Reading {
    /// Whether the decision on each hold or effect matched. An effect is forgotten when it ends.
    open: HashMap<String, bool>,
    /// The latest record whose decision came before this reading began.
    last_orphan: u64,
    count: u64,
    kept: VecDeque<Record>,
}

impl Args {
    pub(super) fn run(self, cx: &mut Context) -> Result<()> {
        let (trail, out) = (self.which.trail(cx)?, &mut cx.out);
        let mut window = self.last.map(|last| (last as u64).saturating_mul(4).max(64));
        // Ever more of the end is read, until it is sure to hold the last matches.
        while let Some(records) = window.map(|count| trail.last(count)).transpose()?.flatten() {
            let (reading, end) = self.read(records, out)?;
            let is_sure = Some(reading.kept.len()) == self.last
                && reading.kept.front().is_none_or(|first| first.seq > reading.last_orphan);
            if is_sure || Some(reading.count) < window {
                return reading.kept.iter().try_for_each(|record| print(record, out)).and(end);
            }
            window = window.map(|count| count.saturating_mul(8));
        }
        let (reading, end) = self.read(trail.records()?, out)?;
        reading.kept.iter().try_for_each(|record| print(record, out)).and(end)
    }

    /// Prints what matches, or keeps it if only the last are wanted. Also says how the trail ended.
    fn read(
        &self,
        records: impl Iterator<Item = Result<Record, TrailError>>,
        out: &mut Output,
    ) -> Result<(Reading, Result<()>)> {
        let mut reading = Reading::default();
        for record in records {
            let record = match record {
                Ok(record) => record,
                Err(error) => return Ok((reading, Err(failure(error)))),
            };
            reading.count += 1;
            match (self.follows(&record, &mut reading) && self.wants(&record), self.last) {
                (false, _) => {}
                (true, None) => print(&record, out)?,
                (true, Some(last)) => {
                    reading.kept.push_back(record);
                    reading.kept.drain(..reading.kept.len().saturating_sub(last));
                }
            }
        }
        Ok((reading, Ok(())))
    }

    /// Whether it is a decision that matches, or came of one.
    fn follows(&self, record: &Record, reading: &mut Reading) -> bool {
        let ids = || ["/id", "/hold/id"].into_iter().filter_map(|path| text(record, path));
        let filters = [
            ("/action/name", self.action.as_deref()),
            ("/verdict", self.verdict.map(Verdict::as_str)),
            ("/action/principal", self.principal.as_deref()),
            ("/action/scope", self.run.as_deref()),
        ];
        if self.id.is_none() && filters.iter().all(|(_, wanted)| wanted.is_none()) {
            return true;
        }
        let matches = filters.iter().all(|(path, it)| it.is_none() || text(record, path) == *it)
            && self.id.as_ref().is_none_or(|wanted| ids().any(|id| id == wanted));
        let followed = match (record.event.split('.').next(), text(record, "/id")) {
            (Some("decision"), _) => {
                let has_ended = matches!(text(record, "/result"), Some("replayed" | "key_reused"));
                reading.open.extend(ids().filter(|_| !has_ended).map(|id| (id.into(), matches)));
                return matches;
            }
            (Some("outcome"), Some(id)) if text(record, "/outcome") != Some("in_doubt") => {
                reading.open.remove(id)
            }
            (Some("outcome" | "vote" | "resolution"), Some(id)) => reading.open.get(id).copied(),
            _ => return matches,
        };
        if followed.is_none() && !matches {
            reading.last_orphan = record.seq;
        }
        matches || followed == Some(true)
    }

    fn wants(&self, record: &Record) -> bool {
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
