//! `tulip ground`, and `tulip judge`.

mod choice;
pub(super) mod judge;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use tulip::core::{Evidence, EvidenceItem, Source};
use tulip::gsar::{Bucket, Decision, Evaluation, GsarEvaluator};

use self::choice::Choice;
use crate::failure::{About, Failure, Result, Status};
use crate::input::Input;
use crate::output::{Output, counted};
use crate::runtime::block_on;
use crate::transcript::Transcript;
use crate::{Context, progress};

#[derive(clap::Args)]
#[command(after_help = EXAMPLE, override_usage = USAGE)]
pub(crate) struct Args {
    /// The text to check: prose, Markdown or JSON
    #[arg(required_unless_present = "transcripts", requires = "evidence")]
    answer: Option<Input>,
    /// What it may rest on: JSON, tables, logs or prose
    #[arg(long, value_name = "FILE", num_args = 1..)]
    evidence: Vec<Input>,
    /// Check the last assistant message of each transcript against what came before it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["answer", "evidence"])]
    transcripts: Option<Input>,
    #[command(flatten)]
    choice: Choice,
}

const USAGE: &str = "tulip ground <ANSWER> --evidence <FILE>... [OPTIONS]
       tulip ground --transcripts <FILE> [OPTIONS]";

const EXAMPLE: &str = "Example:
  tulip ground report.md --evidence metrics.json auth.log
The exit status is 1 unless every answer may ship, whole or with claims cut.";

/// An answer to check. Only one from a transcript has an id.
struct Draft {
    id: Option<Value>,
    text: String,
    evidence: Evidence,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    #[serde(flatten)]
    evaluation: &'a Evaluation,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let drafts = match (&self.answer, &self.transcripts) {
            (Some(answer), _) => vec![Draft::of_files(answer, &self.evidence)?],
            (None, Some(file)) => Draft::of_transcripts(&file.text()?).about(file)?,
            (None, None) => return Err(Failure::input("name an answer, or --transcripts")),
        };
        let evaluator = GsarEvaluator::new(self.choice.judge()?);
        let bar = progress::counting("answers", drafts.len());
        let (mut shipped, mut whole) = (0, 0);
        block_on(async {
            let checks = drafts.iter().map(|draft| evaluator.check(&draft.text, &draft.evidence));
            let mut checked = stream::iter(checks).buffered(2).zip(stream::iter(&drafts));
            while let Some((evaluation, draft)) = checked.next().await {
                shipped += usize::from(evaluation.decision() == Decision::Proceed);
                whole += usize::from(evaluation.ships_whole());
                bar.suspend(|| draft.print(&evaluation, &mut cx.out))?;
                bar.inc(1);
            }
            Ok(())
        })?;
        drop(bar);
        if self.transcripts.is_some() && !cx.out.is_json() {
            let (all, cut) = (counted(drafts.len(), "answer"), shipped - whole);
            let withheld = drafts.len() - shipped;
            cx.out.line(format!(
                "{all}: {whole} whole, {cut} with claims cut, {withheld} withheld"
            ))?;
        }
        Ok(Status::of(shipped == drafts.len()))
    }
}

impl Draft {
    fn of_files(answer: &Input, files: &[Input]) -> Result<Self> {
        let item = |file: &Input| {
            let name = file.path().and_then(|path| path.file_stem()).unwrap_or_default();
            let source = Source::tool(name.to_string_lossy());
            Ok(EvidenceItem::new(file.to_string(), source, file.text()?))
        };
        let evidence = files.iter().map(item).collect::<Result<_>>()?;
        Ok(Self { id: None, text: answer.text()?, evidence })
    }

    fn of_transcripts(text: &str) -> Result<Vec<Self>> {
        let draft = |transcript: &Transcript| {
            // One in which the model never spoke makes no claims.
            let (text, evidence) = transcript.last_answer().unwrap_or_default();
            Self { id: Some(transcript.id.clone()), text: text.to_owned(), evidence }
        };
        Ok(Transcript::read_all(text)?.iter().map(draft).collect())
    }

    fn print(&self, evaluation: &Evaluation, out: &mut Output) -> Result<()> {
        if out.is_json() {
            out.json(&Row { id: self.id.as_ref(), evaluation })?;
            return out.flush();
        }
        if let Some(id) = &self.id {
            out.line(format!("# {}", id.as_str().map_or_else(|| id.to_string(), Into::into)))?;
        }
        for claim in evaluation.claims() {
            let mark = match claim.verdict {
                Bucket::Grounded | Bucket::Complementary => '✓',
                Bucket::Ungrounded => '?',
                Bucket::Contradicted => '✗',
            };
            out.line(format!("{mark} {}", claim.text))?;
            let refs = claim.refs.iter().map(|id| format!(" [{id}]")).collect::<String>();
            out.line(format!("    {}: {}{refs}", claim.verdict, claim.reason))?;
        }
        let score = evaluation.score().map(|score| format!(" (score {score})")).unwrap_or_default();
        out.line(format!("{}{score}: {}", evaluation.decision(), evaluation.reason()))?;
        if evaluation.report().is_some() && !evaluation.ships_whole() {
            out.line(
                "It may ship only without the claims marked ?; --json gives that text as `report`.",
            )?;
        }
        if self.id.is_some() {
            out.line("")?;
        }
        out.flush()
    }
}
