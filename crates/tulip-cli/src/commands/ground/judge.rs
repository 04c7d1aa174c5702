//! `tulip judge`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tulip::core::{Evidence, Source};
use tulip::gsar::{Bucket, Confusion, GsarEvaluator, LabelledClaim};

use super::choice::{Choice, Weights};
use crate::failure::{About, Failure, Result, Status};
use crate::input::{Input, Json};
use crate::output::Output;
use crate::runtime::block_on;
use crate::{Context, progress};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Measure a judge on labelled claims
    #[command(after_help = EXAMPLE)]
    Eval {
        /// Labelled claims, as JSON Lines or a JSON list
        file: Input,
        /// Also list each claim on which the judge and the label disagree
        #[arg(long)]
        mistakes: bool,
        #[command(flatten)]
        choice: Choice,
    },
    /// Fit the embedded judge's cuts to labelled claims
    #[command(after_help = EXAMPLE)]
    Calibrate {
        /// Labelled claims, as JSON Lines or a JSON list
        file: Input,
        /// Where to write the cuts. Only an earlier calibration is overwritten
        #[arg(short, long, value_name = "FILE", default_value = "calibration.json")]
        output: PathBuf,
        #[command(flatten)]
        weights: Weights,
    },
}

const EXAMPLE: &str = r#"Each row has a claim, its evidence as text or JSON, and a label, which is grounded, ungrounded,
contradicted or complementary:
  {"id": "a", "claim": "Order 7 has shipped.", "evidence": {"order": 7, "status": "held"}, "label": "contradicted"}"#;

#[derive(Deserialize)]
struct Row<'a> {
    id: Option<Value>,
    claim: String,
    #[serde(borrow)]
    evidence: &'a RawValue,
    label: String,
}

/// A [`Confusion`] as it is printed, with whatever else its command reports.
#[derive(Serialize)]
struct Report<'a> {
    n: usize,
    balanced_accuracy: Option<f64>,
    false_contradictions: Option<f64>,
    confusion: &'a Confusion,
    #[serde(flatten)]
    more: Value,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self.command {
            Command::Eval { file, mistakes, choice } => eval(&file, mistakes, &choice, &mut cx.out),
            Command::Calibrate { file, output, weights } => {
                let (_, claims) = read(&file)?;
                let judge = weights.judge()?;
                let bar = progress::counting("claims", claims.len());
                let fit =
                    pollster::block_on(judge.calibrate(&claims, || bar.inc(1))).about(&file)?;
                drop(bar);
                fit.calibration.save(&output).about(output.display())?;
                let before = fit.before.balanced_accuracy();
                let more = json!({
                    "balanced_accuracy_before": before,
                    "calibration": fit.calibration,
                    "output": output.to_string_lossy(),
                });
                print(&fit.cross_validated, more, &mut cx.out)?;
                if !cx.out.is_json() {
                    let before = percent(before);
                    cx.out.line(format!(
                        "These figures are cross-validated. The default cuts give {before}."
                    ))?;
                    cx.out.line(format!(
                        "Use the new ones with --calibration {}",
                        output.display()
                    ))?;
                }
                Ok(Status::Fine)
            }
        }
    }
}

fn eval(file: &Input, list_mistakes: bool, choice: &Choice, out: &mut Output) -> Result<Status> {
    let (ids, claims) = read(file)?;
    let evaluator = GsarEvaluator::new(choice.judge()?);
    let bar = progress::counting("claims", claims.len());
    let measurement = block_on(async { Ok(evaluator.measure(&claims, || bar.inc(1)).await?) })?;
    drop(bar);

    let mut mistakes = Vec::new();
    for ((id, labelled), judged) in ids.iter().zip(&claims).zip(&measurement.claims) {
        let (label, verdict, reason) = (labelled.label, judged.verdict, &judged.reason);
        if !list_mistakes || label.is_supported() == verdict.is_supported() {
            continue;
        }
        let claim = &labelled.claim;
        mistakes.push(
            json!({"id": id, "claim": claim, "label": label, "verdict": verdict, "reason": reason}),
        );
        if !out.is_json() {
            out.line(format!("{id} {claim}"))?;
            out.line(format!("    labelled {label}, judged {verdict}: {reason}"))?;
        }
    }
    let more = if list_mistakes { json!({"mistakes": mistakes}) } else { json!({}) };
    print(&measurement.confusion, more, out)?;
    Ok(Status::Fine)
}

/// The claims, and the id of each, which is its place from 1 if it has none.
fn read(file: &Input) -> Result<(Vec<Value>, Vec<LabelledClaim>)> {
    let labelled = |(place, json): (usize, Json<'_>)| {
        let Row { id, claim, evidence, label } = json.object("a labelled claim")?;
        let label = Bucket::deserialize(Value::from(label.trim().to_lowercase()));
        let label = label.map_err(|error| json.fault(format!("label: {error}")))?;
        if claim.trim().is_empty() {
            return Err(json.fault("the claim is empty"));
        }
        let content = json.part(evidence).as_string().unwrap_or_else(|| evidence.get().to_owned());
        let mut evidence = Evidence::new();
        evidence.push(Source::tool(""), content);
        Ok((id.unwrap_or(place.into()), LabelledClaim { claim, evidence, label }))
    };
    let text = file.text()?;
    let rows = Json::rows(&text).about(file)?;
    if rows.is_empty() {
        return Err(Failure::input("there is no labelled claim in it")).about(file);
    }
    (1..).zip(rows).map(labelled).collect::<Result<_>>().about(file)
}

fn print(confusion: &Confusion, more: Value, out: &mut Output) -> Result<()> {
    let (n, balanced_accuracy) = (confusion.total(), confusion.balanced_accuracy());
    let false_contradictions = confusion.false_contradictions();
    if out.is_json() {
        return out.json(&Report { n, balanced_accuracy, false_contradictions, confusion, more });
    }
    let [a, b, c, d] = Bucket::ALL.map(|verdict| verdict.to_string().to_uppercase());
    let row = |label: Bucket| {
        let [a, b, c, d] = Bucket::ALL.map(|verdict| confusion.count(label, verdict).to_string());
        [label.to_string(), a, b, c, d]
    };
    let labels =
        Bucket::ALL.into_iter().filter(|&l| Bucket::ALL.iter().any(|&v| confusion.count(l, v) > 0));
    out.table([["LABEL \\ VERDICT".to_owned(), a, b, c, d]].into_iter().chain(labels.map(row)))?;
    out.line("")?;
    out.table([
        ["Claims".to_owned(), n.to_string()],
        ["Balanced accuracy, grounded or not".to_owned(), percent(balanced_accuracy)],
        ["True claims called contradicted".to_owned(), percent(false_contradictions)],
    ])
}

fn percent(share: Option<f64>) -> String {
    share.map_or_else(|| "unknown from these labels".to_owned(), |it| format!("{:.1}%", it * 100.0))
}
