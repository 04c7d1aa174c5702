//! The ways into the loop.

use std::any::TypeId;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tulip_core::{Clock, Model, Resolution, Reviewer, RunId, StoreError, Tool, ToolSpec};

use crate::driver::Driver;
use crate::event::Listener;
use crate::journal::Journals;
use crate::output::Output;
use crate::{
    AgentBuilder, AgentError, AgentErrorKind, Events, Input, RunResult, Termination, UnfinishedRun,
};

/// A model, its tools, and the controls around them.
///
/// It is cheap to clone, and serves any number of runs at once. Its async methods need a Tokio
/// runtime with timers.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Config>);

pub(crate) struct Config {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) name: String,
    pub(crate) system: Option<Arc<str>>,
    pub(crate) specs: Vec<ToolSpec>,
    pub(crate) tools: HashMap<String, Box<dyn Tool>>,
    pub(crate) stops: Vec<Box<dyn Termination>>,
    pub(crate) reviewers: Vec<(TypeId, Box<dyn Reviewer>)>,
    pub(crate) reflexion: bool,
    pub(crate) output: Option<Output>,
    pub(crate) max_result_bytes: usize,
    pub(crate) journals: Option<Journals>,
    pub(crate) clock: Arc<dyn Clock>,
}

impl Agent {
    /// Sets up an agent around a model.
    pub fn builder(model: impl Model) -> AgentBuilder {
        AgentBuilder::new(Arc::new(model))
    }

    /// Works until there is an answer, a call must wait for a person, or a termination condition is
    /// met. `input` is a prompt, or any other [`Input`].
    pub async fn run(&self, input: impl Into<Input>) -> Result<RunResult, AgentError> {
        Driver::run(&self.0, input.into(), Listener::default()).await
    }

    /// [`run`](Self::run), reporting each step as it happens.
    pub fn stream(&self, input: impl Into<Input>) -> Events {
        let (config, input) = (self.0.clone(), input.into());
        Events::new(|listener| async move { Driver::run(&config, input, listener).await })
    }

    /// [`run`](Self::run), for blocking code. It brings a runtime of its own.
    pub fn run_sync(&self, input: impl Into<Input>) -> Result<RunResult, AgentError> {
        // One for all calls, because a client's pooled connections die with their runtime.
        static RUNTIME: LazyLock<std::io::Result<Runtime>> =
            LazyLock::new(|| Builder::new_current_thread().enable_all().build());

        let input = input.into();
        let runtime = RUNTIME.as_ref().map_err(|error| AgentError {
            run: input.run.clone(),
            kind: AgentErrorKind::Runtime(error.to_string()),
        })?;
        let run = || runtime.block_on(self.run(input));
        if Handle::try_current().is_err() {
            return run();
        }
        // Tokio does not let one thread drive two runtimes.
        let ended = std::thread::scope(|scope| scope.spawn(run).join());
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Carries a run on from where it paused, failed or was killed, in this process or another.
    ///
    /// Only unanswered calls are issued again, and the model is not asked to repeat itself. A run
    /// that still has to wait is pending again, and one that has ended gives its result again.
    pub async fn resume(&self, run: impl Into<RunId>) -> Result<RunResult, AgentError> {
        self.run(Input::resume(run)).await
    }

    /// Resumes a run every so often until it no longer waits for anyone. A hold ends when it
    /// expires, but a doubt can stand for ever, so put a time-out around this if that matters.
    pub async fn wait(&self, run: impl Into<RunId>) -> Result<RunResult, AgentError> {
        let (run, mut pause) = (run.into(), Duration::from_millis(50));
        loop {
            match self.resume(&run).await {
                Ok(result) if !result.pending().is_empty() => {}
                Err(AgentError { kind: AgentErrorKind::Busy, .. }) => {}
                ended => return ended,
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    /// This agent's runs that have not ended and that no live worker owns: those that are paused,
    /// that failed, or whose worker died.
    pub async fn unfinished(&self) -> Result<Vec<UnfinishedRun>, StoreError> {
        match &self.0.journals {
            Some(journals) => journals.unfinished(&self.0.name).await,
            None => Ok(Vec::new()),
        }
    }

    /// Says what became of an [interrupted](crate::PendingKind::Interrupted) call. Once the run is
    /// resumed, one that was done is reported to the model, and one that was not is issued again.
    pub async fn resolve(
        &self,
        run: impl Into<RunId>,
        id: &str,
        resolution: Resolution,
    ) -> Result<(), AgentError> {
        let run = run.into();
        let resolved = Driver::resolve(&self.0, &run, id, resolution).await;
        resolved.map_err(|kind| AgentError { run, kind })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = Vec::from_iter(self.0.specs.iter().map(|spec| &spec.name));
        f.debug_struct("Agent").field("name", &self.0.name).field("tools", &tools).finish()
    }
}
