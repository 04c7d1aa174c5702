//! `tulip causal`.

use serde::Deserialize;
use serde_json::value::RawValue;
use tulip::causal::{CausalChain, Event, build_causal_chain};

use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::input::{Input, Json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// Events, as a JSON list or JSON Lines
    file: Input,
    /// Print a diagram instead of the summary
    #[arg(long, ignore_case = true, conflicts_with = "json")]
    format: Option<Format>,
}

const EXAMPLE: &str = r#"An event has a label, and may list the labels of what causes or inhibits it:
  {"label": "Checkout is slow", "causes": ["Pool exhausted"], "inhibited_by": ["Failover"]}"#;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

#[derive(Deserialize)]
struct Wrapper<'a> {
    #[serde(borrow)]
    events: Option<&'a RawValue>,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let (chains, out) = (chains(&self.file.text()?).about(&self.file)?, &mut cx.out);
        for (place, chain) in chains.iter().enumerate() {
            if place > 0 && !out.is_json() {
                out.line("")?;
            }
            match self.format {
                Some(Format::Mermaid) => chain.to_mermaid().lines().try_for_each(|it| out.line(it)),
                Some(Format::Dot) => chain.to_dot().lines().try_for_each(|it| out.line(it)),
                None if out.is_json() => out.json(&chain.summary()),
                None => out.table(summary(chain)),
            }?;
        }
        Ok(Status::Fine)
    }
}

/// Bare events make one chain. Each object that holds a list of `events` makes its own.
fn chains(text: &str) -> Result<Vec<CausalChain>> {
    let event = |row: Json<'_>| row.object::<Event>("an event");
    let (mut chains, mut bare) = (Vec::new(), Vec::new());
    for row in Json::rows(text)? {
        match row.object("an event")? {
            Wrapper { events: Some(events) } => {
                let events = row.part(events).items()?.into_iter().map(event);
                let chain = build_causal_chain(events.collect::<Result<Vec<_>>>()?);
                chains.push(chain.map_err(|error| row.fault(error))?);
            }
            Wrapper { events: None } => bare.push(event(row)?),
        }
    }
    if text.trim().is_empty() {
        return Err(Failure::input("there is no event in it"));
    }
    if !bare.is_empty() || chains.is_empty() {
        chains.push(build_causal_chain(bare)?);
    }
    Ok(chains)
}

fn summary(chain: &CausalChain) -> Vec<[String; 2]> {
    let (summary, conflicts) = (chain.summary(), chain.conflicts());
    let conflicts = Vec::from_iter(conflicts.iter().map(ToString::to_string));
    let classes = [
        ("Root causes", summary.root_causes),
        ("Intermediates", summary.intermediates),
        ("Symptoms", summary.symptoms),
        ("Isolated", summary.isolated),
        ("Undeclared", summary.undeclared),
        ("Conflicts", conflicts.iter().map(String::as_str).collect()),
    ];
    let rows = classes.into_iter().flat_map(|(class, labels)| {
        let labels = if labels.is_empty() { vec!["(none)"] } else { labels };
        let classes = [class].into_iter().chain(std::iter::repeat(""));
        classes.zip(labels).map(|(class, label)| [class.into(), label.into()])
    });
    rows.collect()
}
