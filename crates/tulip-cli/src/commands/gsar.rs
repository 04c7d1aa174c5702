//! `tulip gsar`.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tulip::gsar::{Decision, GsarThresholds, Partition, Score, Weights, decide, gsar_score};

use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::input::{Input, Json};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the bare score and decision of each partition
    #[command(after_help = EXAMPLE)]
    Score {
        /// Partitions, as JSON Lines or a JSON list
        file: Input,
        #[command(flatten)]
        settings: Settings,
    },
}

const EXAMPLE: &str = r#"A partition has any of the lists grounded, ungrounded, contradicted and complementary:
  {"grounded": [{"text": "The disk is full.", "type": "tool_match"}], "ungrounded": []}
A row may instead hold one under "partition", beside its own "id", "rho", "proceed" and
"regenerate". Options override those."#;

#[derive(clap::Args, Deserialize, Clone, Copy, Default)]
#[command(allow_negative_numbers = true)]
struct Settings {
    /// How much a contradicted claim counts against the score, from 0 to 1 [default: 0.5]
    #[arg(long)]
    rho: Option<f64>,
    /// The lowest score that proceeds [default: 0.8]
    #[arg(long)]
    proceed: Option<f64>,
    /// The lowest score that regenerates; anything lower replans [default: 0.65]
    #[arg(long)]
    regenerate: Option<f64>,
}

#[derive(Deserialize)]
struct Wrapper<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    partition: Option<&'a RawValue>,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let Command::Score { file, settings } = self.command;
        let text = file.text()?;
        let rows = Json::rows(&text).about(&file)?.into_iter().map(|row| settings.score(row));
        let rows = rows.collect::<Result<Vec<_>>>().about(&file)?;
        if rows.is_empty() {
            return Err(Failure::input("there is no partition in it")).about(file);
        }
        let mut table = vec![["PARTITION", "SCORE", "DECISION"].map(Into::into)];
        for (number, (id, score, decision)) in (1..).zip(rows) {
            match (cx.out.is_json(), id) {
                (true, Some(id)) => {
                    cx.out.json(&json!({"id": id, "score": score, "decision": decision}))?
                }
                (true, None) => cx.out.json(&json!({"score": score, "decision": decision}))?,
                (false, id) => {
                    let id = id.unwrap_or(json!(number));
                    let name = id.as_str().map_or_else(|| id.to_string(), Into::into);
                    table.push([name, score.to_string(), decision.to_string()]);
                }
            }
        }
        if !cx.out.is_json() {
            cx.out.table(table)?;
        }
        Ok(Status::Fine)
    }
}

impl Settings {
    fn score(self, row: Json<'_>) -> Result<(Option<Value>, Score, Decision)> {
        let Wrapper { id, partition } = row.object("a partition")?;
        let (partition, own): (Partition, Self) = match partition {
            Some(partition) => (row.part(partition).object("a partition")?, row.parse()?),
            None => (row.parse()?, Self::default()),
        };
        let (weights, usual) = (Weights::default(), GsarThresholds::default());
        let weights = weights.with_rho(self.rho.or(own.rho).unwrap_or(weights.rho()));
        let thresholds = GsarThresholds::new(
            self.proceed.or(own.proceed).unwrap_or(usual.proceed()),
            self.regenerate.or(own.regenerate).unwrap_or(usual.regenerate()),
        );
        let score = gsar_score(&partition, &weights.map_err(|error| row.fault(error))?);
        Ok((id, score, decide(score, &thresholds.map_err(|error| row.fault(error))?)))
    }
}
