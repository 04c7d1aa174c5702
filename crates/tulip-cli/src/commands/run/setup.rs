//! What an agent is made from. It is stored with the run, so that `resume` needs only the run's id.

use std::env;
use std::path::{PathBuf, absolute};

use serde::{Deserialize, Serialize};
use tulip::agent::AgentBuilder;
use tulip::core::Tool;
use tulip::core::store::Stored;
use tulip::mcp::McpClient;
use tulip::prelude::*;

use crate::failure::{About, Failure, Result};
use crate::upstream::{self, Reach};

#[derive(clap::Args, Default, Serialize, Deserialize)]
pub(super) struct Setup {
    /// openai:MODEL, anthropic:MODEL, compatible:MODEL, ollama:MODEL or mock:SCRIPT
    #[arg(long)]
    model: Option<String>,
    /// Where the model is served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The policy file
    #[arg(long)]
    policy: Option<PathBuf>,
    /// An MCP server: its command, quoted as one word, or its URL. May be repeated
    #[arg(long, value_name = "COMMAND|URL")]
    mcp: Vec<String>,
    /// Offer the model only this tool. May be repeated
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    #[command(flatten)]
    reach: Reach,
    /// Who the policy and the trail see acting [default: agent]
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Check each round of calls, and make a new plan after a wrong one
    #[arg(long)]
    reflexion: bool,
    /// Withhold an answer whose claims the tools' results do not support
    #[arg(long)]
    grounding: bool,
    /// Where the servers run.
    #[arg(skip)]
    directory: PathBuf,
}

impl Stored for Setup {
    const FORMAT: u32 = 1;
}

impl Setup {
    /// The same setup, good from any directory.
    pub(super) fn anchored(mut self) -> Result<Self> {
        self.directory = env::current_dir()?;
        self.policy = self.policy.map(absolute).transpose().about("--policy")?;
        if let Some((provider, script)) =
            self.model.as_ref().and_then(|model| model.split_once(':'))
            && provider.trim().eq_ignore_ascii_case("mock")
        {
            self.model =
                Some(format!("mock:{}", absolute(script.trim()).about("--model")?.display()));
        }
        Ok(self)
    }

    /// Fills in what was not given. A URL, a variable or a header is never carried over to a model
    /// or a server that it was not meant for.
    pub(super) fn or(mut self, saved: Self) -> Self {
        if self.model.is_none() || self.model == saved.model {
            (self.model, self.base_url) = (saved.model, self.base_url.or(saved.base_url));
        }
        let or = |given: Vec<String>, saved| if given.is_empty() { saved } else { given };
        if self.mcp.is_empty() || self.mcp == saved.mcp {
            (self.mcp, self.directory) = (saved.mcp, saved.directory);
            self.reach.env = or(self.reach.env, saved.reach.env);
            self.reach.header = or(self.reach.header, saved.reach.header);
        }
        self.tool = or(self.tool, saved.tool);
        self.reach.timeout = self.reach.timeout.or(saved.reach.timeout);
        self.policy = self.policy.or(saved.policy);
        self.principal = self.principal.or(saved.principal);
        self.reflexion |= saved.reflexion;
        self.grounding |= saved.grounding;
        self
    }

    /// Each server is added to `clients` as it starts, for the caller to close whatever happens.
    pub(super) async fn agent(
        &self,
        state: &State,
        system: Option<&str>,
        clients: &mut Vec<McpClient>,
    ) -> Result<(Agent, Gate)> {
        let (Some(model), Some(policy)) = (&self.model, &self.policy) else {
            return Err(Failure::input("give --model and --policy"));
        };
        let gate = state.gate(ControlPolicy::load(policy)?);
        let model = match &self.base_url {
            Some(url) => tulip::models::model_at(model, url)?,
            None => tulip::model(model)?,
        };
        let mut tools = Vec::new();
        for words in self.servers()? {
            let client = self.reach.connect(&words, &self.directory).await?;
            clients.push(client.clone());
            tools.extend(client.tools().await?);
        }
        upstream::check(gate.policy(), &tools)?;
        let names = Vec::from_iter(tools.iter().map(|tool| tool.spec().name.as_str()));
        if let Some(missing) = self.tool.iter().find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(Failure::input(format!(
                "--tool: no server has `{missing}`; there are: {names}"
            )));
        }
        tools.retain(|tool| self.tool.is_empty() || self.tool.contains(&tool.spec().name));

        let agent = Agent::builder(model)
            .name(self.principal.as_deref().unwrap_or("agent"))
            .tools(tools.into_iter().map(|tool| gate_tool(tool, &gate)))
            .reflexion(self.reflexion)
            .grounding(self.grounding)
            .store(state.store());
        Ok((system.into_iter().fold(agent, AgentBuilder::system_prompt).build()?, gate))
    }

    fn servers(&self) -> Result<Vec<Vec<String>>> {
        let split = self.mcp.iter().map(|command| shell_words::split(command).about("--mcp"));
        let servers = split.collect::<Result<Vec<_>>>()?;
        let urls = servers.iter().filter_map(|words| upstream::url(words)).count();
        if !self.reach.header.is_empty() && urls != 1 {
            return Err(Failure::input("--header needs exactly one --mcp that is a URL"));
        }
        Ok(servers)
    }
}
