//! What an agent is made from. It is kept, so that `resume` needs only the run's id.

use serde::{Deserialize, Serialize};
use tulip::agent::AgentBuilder;
use tulip::core::Tool;
use tulip::core::store::Stored;
use tulip::core::{Durability, RunId};
use tulip::mcp::McpClient;
use tulip::prelude::*;

use super::launch::Launch;
use crate::failure::{Failure, Result};
use crate::output::note;
use crate::upstream;

#[derive(clap::Args)]
pub(super) struct Setup {
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    conduct: Conduct,
}

/// The options that are kept in the state, and so hold wherever the run is resumed. None of them
/// names a program, a file or an address.
#[derive(clap::Args, Serialize, Deserialize)]
struct Conduct {
    /// Offer the model only this tool. May be repeated
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Who the policy and the trail see acting [default: agent]
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Check each round of calls, and make a new plan after a wrong one
    #[arg(long)]
    reflexion: bool,
    /// Withhold an answer whose claims the tools' results do not support
    #[arg(long)]
    grounding: bool,
    #[arg(skip)]
    has_servers: bool,
}

impl Stored for Conduct {
    const FORMAT: u32 = 1;
}

impl Setup {
    /// The setup of a run that starts here.
    pub(super) fn starting(mut self) -> Result<Self> {
        self.conduct.has_servers = self.launch.has_servers();
        Ok(Self { launch: self.launch.anchored()?, ..self })
    }

    pub(super) async fn keep(&self, state: &State, run: &RunId) -> Result<()> {
        let write = self.conduct.put(key(run), None)?;
        state.store().commit(vec![write], Durability::Written).await?;
        if let Err(failure) = self.launch.keep(key(run)).await {
            note(format!("To resume, give --model, --policy and --mcp again: {failure}"));
        }
        Ok(())
    }

    /// Fills in what was not given, as it was when the run began.
    pub(super) async fn resuming(self, state: &State, run: &RunId) -> Result<Self> {
        let unknown = || Failure::input(format!("`tulip run` began no run {run} in this state"));
        let saved = state.store().load::<Conduct>(&key(run)).await?.ok_or_else(unknown)?.value;
        let Self { launch, conduct: given } = self;
        let launch = match (launch.anchored()?, Launch::kept(&key(run)).await?) {
            (given, Some(kept)) => given.or(kept),
            (given, None) if given.is_whole(saved.has_servers) => given,
            _ => {
                let needed = if saved.has_servers {
                    "--model, --policy and --mcp"
                } else {
                    "--model and --policy"
                };
                return Err(Failure::input(format!(
                    "{run} was begun by another user or on another machine, so give its {needed}"
                )));
            }
        };
        let conduct = Conduct {
            tool: if given.tool.is_empty() { saved.tool } else { given.tool },
            principal: given.principal.or(saved.principal),
            reflexion: given.reflexion || saved.reflexion,
            grounding: given.grounding || saved.grounding,
            ..saved
        };
        Ok(Self { launch, conduct })
    }

    /// Each server is added to `clients` as it starts, for the caller to close whatever happens.
    pub(super) async fn agent(
        &self,
        state: &State,
        system: Option<&str>,
        clients: &mut Vec<McpClient>,
    ) -> Result<(Agent, Gate)> {
        let (gate, model) = (state.gate(self.launch.policy()?), self.launch.model()?);
        let mut tools = self.launch.tools(clients).await?;
        upstream::check(gate.policy(), &tools)?;
        let Conduct { tool: wanted, principal, reflexion, grounding, .. } = &self.conduct;
        let names = Vec::from_iter(tools.iter().map(|tool| tool.spec().name.as_str()));
        if let Some(missing) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(Failure::input(format!(
                "--tool: no server has `{missing}`; there are: {names}"
            )));
        }
        tools.retain(|tool| wanted.is_empty() || wanted.contains(&tool.spec().name));

        let agent = Agent::builder(model)
            .name(principal.as_deref().unwrap_or("agent"))
            .tools(tools.into_iter().map(|tool| gate_tool(tool, &gate)))
            .reflexion(*reflexion)
            .grounding(*grounding)
            .store(state.store());
        Ok((system.into_iter().fold(agent, AgentBuilder::system_prompt).build()?, gate))
    }
}

fn key(run: &RunId) -> String {
    format!("command-run/{run}")
}
