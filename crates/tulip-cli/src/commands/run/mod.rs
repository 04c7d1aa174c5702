//! `tulip run` and `tulip resume`: a governed agent over MCP tools.

mod ask;
mod launch;
mod setup;
mod show;

use setup::Setup;
use show::Live;
use tulip::core::RunId;
use tulip::prelude::*;

use crate::failure::{About, Failure, Result, Status};
use crate::{Context, input, runtime};

const PROMPT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.required(true)), mut_arg("policy", |arg| arg.required(true)))]
pub(crate) struct Run {
    /// What to do, or `-` to read it from standard input
    prompt: String,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(
    after_help = "Options that are left out are as they were when the run began. For a run that \
    another user or machine began, give --model, --policy and --mcp."
)]
pub(crate) struct Resume {
    /// The run's id
    run: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    setup: Setup,
    /// Who decides holds at this terminal [default: your user name]
    #[arg(long = "as", value_name = "NAME")]
    approver: Option<String>,
}

impl Run {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let prompt = match &*self.prompt {
            "-" => input::read_text(std::io::stdin(), PROMPT_BYTES)
                .about("the prompt")?
                .trim_end()
                .into(),
            _ => self.prompt,
        };
        if prompt.trim().is_empty() {
            return Err(Failure::input("the prompt is empty"));
        }
        let (state, Options { setup, approver }) = (cx.state.open()?, self.options);
        let job = Job { state, run: RunId::random(), setup: setup.starting()?, approver };
        runtime::block_on(job.work(Some(Opening { prompt, system: self.system }), cx))
    }
}

impl Resume {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let (state, run) = (cx.state.open_existing()?, RunId::from(self.run.trim()));
        let Options { setup, approver } = self.options;
        runtime::block_on(async {
            let setup = setup.resuming(&state, &run).await?;
            Job { state, run, setup, approver }.work(None, cx).await
        })
    }
}

struct Opening {
    prompt: String,
    system: Option<String>,
}

struct Job {
    state: State,
    run: RunId,
    setup: Setup,
    approver: Option<String>,
}

impl Job {
    async fn work(self, opening: Option<Opening>, cx: &mut Context) -> Result<Status> {
        let (mut clients, interrupted) = (Vec::new(), runtime::interrupted()?);
        let working = async {
            let system = opening.as_ref().and_then(|opening| opening.system.as_deref());
            let (agent, gate) = self.setup.agent(&self.state, system, &mut clients).await?;
            let input = match &opening {
                Some(Opening { prompt, .. }) => {
                    self.setup.keep(&self.state, &self.run).await?;
                    Input::start(&self.run, prompt.as_str())
                }
                None => Input::resume(&self.run),
            };
            Ok((self.converse(&agent, &gate, input).await?, gate))
        };
        let ended = tokio::select! {
            ended = working => ended,
            () = interrupted => Err(Failure::refused("interrupted")),
        };
        runtime::flush(&self.state).await;
        for client in clients {
            client.close().await;
        }
        let (result, gate) = ended?;
        show::ending(&result, gate.policy(), &mut cx.out)
    }

    /// Goes on for as long as someone at the terminal decides what is held.
    async fn converse(&self, agent: &Agent, gate: &Gate, mut input: Input) -> Result<RunResult> {
        let mut live = Live::new(gate.policy());
        loop {
            let result = live.follow(agent.stream(input)).await?;
            if !ask::decide(result.pending(), &gate.approvals(), self.approver.as_deref()).await? {
                if result.pending().is_empty() {
                    self.state.trail().record_answer(&result).await?;
                }
                return Ok(result);
            }
            input = Input::resume(&self.run);
        }
    }
}
