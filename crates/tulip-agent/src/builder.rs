//! Sets up an agent, and refuses one that is unsafe to run.

use std::any::TypeId;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tulip_core::tool::{Guard, ToolKind};
use tulip_core::{Clock, InvalidSchema, Model, Reviewer, Store, SystemClock, Tool};

use crate::agent::{Agent, Config};
use crate::journal::Journals;
use crate::output::Output;
use crate::{MaxIterations, Termination};

/// Sets up an [`Agent`].
#[must_use]
pub struct AgentBuilder {
    config: Config,
    tools: Vec<Box<dyn Tool>>,
    store: Option<Arc<dyn Store>>,
    lease: Duration,
    output: Option<Result<Output, InvalidSchema>>,
}

/// Why an agent could not be built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A tool has an effect, and nothing stands in front of it.
    #[error(
        "the tool `{0}` has an effect and no gate; wrap it in `gate_tool`, or mark it `.ungated()`"
    )]
    Ungated(String),
    /// Two tools have one name.
    #[error("two tools are named `{0}`")]
    DuplicateTool(String),
    /// A tool's definition is unusable.
    #[error("the tool `{tool}` cannot be used: {fault}")]
    FaultyTool {
        /// Its name.
        tool: String,
        /// What is wrong with it.
        fault: String,
    },
    /// A tool can be held for approval, and a run that paused for it could never resume.
    #[error("the tool `{0}` can pause a run, so the agent needs a store too; add `.store(..)`")]
    NoStore(String),
    /// The type of the answer has no usable schema.
    #[error("the type of the answer has an {0}")]
    Output(#[from] InvalidSchema),
}

impl AgentBuilder {
    pub(crate) fn new(model: Arc<dyn Model>) -> Self {
        let config = Config {
            model,
            name: "agent".into(),
            system: None,
            specs: Vec::new(),
            tools: HashMap::new(),
            stops: Vec::new(),
            reviewers: Vec::new(),
            reflexion: false,
            output: None,
            max_result_bytes: 256 << 10,
            journals: None,
            clock: Arc::new(SystemClock),
        };
        Self {
            config,
            tools: Vec::new(),
            store: None,
            lease: Duration::from_secs(30),
            output: None,
        }
    }

    /// Names the agent. This is the principal that policies see and the trail records, and only an
    /// agent of the same name can resume its runs. Without this it is `agent`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = name.into();
        self
    }

    /// Sets the system prompt. A run keeps the one that it started with.
    pub fn system_prompt(mut self, prompt: impl Into<Arc<str>>) -> Self {
        self.config.system = Some(prompt.into());
        self
    }

    /// Offers the model a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Box::new(tool));
        self
    }

    /// Offers the model several tools.
    pub fn tools(self, tools: impl IntoIterator<Item: Tool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Journals runs here, so that they can pause, resume and take follow-ups. Share one store with
    /// the gate, and the journal costs an effect no sync of its own.
    pub fn store(mut self, store: impl Store) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Stops work on a prompt when this is met. Given several, any one stops it. Unless one of them
    /// bounds iterations or time, the default of 50 iterations stays in force too.
    pub fn stop_when(mut self, condition: impl Termination) -> Self {
        self.config.stops.push(Box::new(condition));
        self
    }

    /// Has each final answer checked before it ships. Given several, each must accept it, in order.
    pub fn reviewer<R: Reviewer>(mut self, reviewer: R) -> Self {
        self.config.reviewers.push((TypeId::of::<R>(), Box::new(reviewer)));
        self
    }

    /// Takes away the reviewers of this type, for an extension that switches its own on and off.
    pub fn without_reviewer<R: Reviewer>(mut self) -> Self {
        self.config.reviewers.retain(|(kind, _)| *kind != TypeId::of::<R>());
        self
    }

    /// After each round of calls, asks the model whether that step was right, and has it make a new
    /// plan if not. Calls that repeat or alternate are caught without asking.
    pub fn reflexion(mut self, is_on: bool) -> Self {
        self.config.reflexion = is_on;
        self
    }

    /// Requires the answer to be a `T`, which [`RunResult::output`](crate::RunResult::output) then
    /// gives. One that is not is sent back, up to three times, and then withheld.
    pub fn output<T: JsonSchema + DeserializeOwned>(mut self) -> Self {
        self.output = Some(Output::of::<T>());
        self
    }

    /// Sets how much of a tool's result the model is given; it is told when there was more. Without
    /// this, 256 KiB.
    pub fn max_result_bytes(mut self, bytes: usize) -> Self {
        self.config.max_result_bytes = bytes;
        self
    }

    /// Sets how long after a worker dies its run can be taken over. A live worker renews this by
    /// itself. Without this, 30 seconds. On SQLite a death is seen at once, so this bounds only
    /// the wait for a worker that has stalled.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// Measures work and leases by this clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.config.clock = Arc::new(clock);
        self
    }

    /// The agent. A tool with an effect and no gate is an error here, not a surprise later.
    pub fn build(self) -> Result<Agent, BuildError> {
        let Self { mut config, tools, store, lease, output } = self;
        for tool in tools {
            let spec = tool.spec().clone();
            let name = spec.name.clone();
            match (spec.fault.clone(), spec.kind, spec.guard) {
                (Some(fault), ..) => return Err(BuildError::FaultyTool { tool: name, fault }),
                (_, ToolKind::Effect, Guard::None) => return Err(BuildError::Ungated(name)),
                (.., Guard::Gated { can_hold: true, .. }) if store.is_none() => {
                    return Err(BuildError::NoStore(name));
                }
                _ if config.tools.contains_key(&name) => {
                    return Err(BuildError::DuplicateTool(name));
                }
                _ => {}
            }
            config.tools.insert(name, tool);
            config.specs.push(spec);
        }
        if !config.stops.iter().any(|stop| stop.is_bound()) {
            config.stops.push(Box::new(MaxIterations::default()));
        }
        config.output = output.transpose()?;
        config.journals = store.map(|store| Journals::new(store, config.clock.clone(), lease));
        Ok(Agent(Arc::new(config)))
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder").field("name", &self.config.name).finish_non_exhaustive()
    }
}
