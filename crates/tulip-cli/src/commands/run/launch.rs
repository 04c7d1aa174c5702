//! The programs that a run starts, the files that it reads, and where it sends keys.
//!
//! These are kept in a file of the user's own. In a shared state, whoever could write to it would
//! choose what `resume` runs, and whoever could read it would see any secret in a command or a URL.

use std::path::{PathBuf, absolute};
use std::sync::Arc;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tulip::admission::ControlPolicy;
use tulip::core::store::Stored;
use tulip::core::{Durability, Model, Store};
use tulip::mcp::{McpClient, McpTool};
use tulip::store::SqliteStore;

use crate::failure::{About, Failure, Result};
use crate::state;
use crate::upstream::{self, Reach};

const FILE: &str = "tulip-runs.db";

#[derive(clap::Args, Serialize, Deserialize)]
pub(super) struct Launch {
    /// openai:MODEL, anthropic:MODEL, compatible:MODEL, ollama:MODEL or mock:SCRIPT
    #[arg(long)]
    model: Option<String>,
    /// Where the model is served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The policy file
    #[arg(long)]
    policy: Option<PathBuf>,
    /// An MCP server: its command, quoted as one word, or its URL. May be repeated; `--env 2:VARIABLE`
    /// or `--header 2:NAME=VARIABLE` is then for the second alone
    #[arg(long, value_name = "COMMAND|URL")]
    mcp: Vec<String>,
    #[command(flatten)]
    reach: Reach,
    /// Where the servers run.
    #[arg(skip)]
    directory: PathBuf,
}

impl Stored for Launch {
    const FORMAT: u32 = 1;
}

impl Launch {
    pub(super) async fn keep(&self, key: String) -> Result<()> {
        let directory = state::users_own()?;
        fs::create_dir_all(&directory).about(directory.display())?;
        let store: Arc<dyn Store> = Arc::new(SqliteStore::open(directory.join(FILE))?);
        Ok(store.commit(vec![self.put(key, None)?], Durability::Written).await?)
    }

    pub(super) async fn kept(key: &str) -> Result<Option<Self>> {
        let file = state::users_own().ok().map(|directory| directory.join(FILE));
        let Some(file) = file.filter(|file| file.exists()) else { return Ok(None) };
        let store: Arc<dyn Store> = Arc::new(SqliteStore::open(file)?);
        Ok(store.load(key).await?.map(|kept| kept.value))
    }

    pub(super) fn has_servers(&self) -> bool {
        !self.mcp.is_empty()
    }

    pub(super) fn is_whole(&self, needs_servers: bool) -> bool {
        self.model.is_some() && self.policy.is_some() && (self.has_servers() || !needs_servers)
    }

    /// The same, good from any directory.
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
    pub(super) fn or(mut self, kept: Self) -> Self {
        if self.model.is_none() || self.model == kept.model {
            (self.model, self.base_url) = (kept.model, self.base_url.or(kept.base_url));
        }
        let or = |given: Vec<String>, kept| if given.is_empty() { kept } else { given };
        if self.mcp.is_empty() || self.mcp == kept.mcp {
            (self.mcp, self.directory) = (kept.mcp, kept.directory);
            self.reach.env = or(self.reach.env, kept.reach.env);
            self.reach.header = or(self.reach.header, kept.reach.header);
        }
        self.reach.timeout = self.reach.timeout.or(kept.reach.timeout);
        self.policy = self.policy.or(kept.policy);
        self
    }

    pub(super) fn policy(&self) -> Result<ControlPolicy> {
        let file = self.policy.as_ref().ok_or_else(|| Failure::input("give --policy"))?;
        Ok(ControlPolicy::load(file)?)
    }

    pub(super) fn model(&self) -> Result<Arc<dyn Model>> {
        let model = self.model.as_ref().ok_or_else(|| Failure::input("give --model"))?;
        Ok(match &self.base_url {
            Some(url) => tulip::models::model_at(model, url)?,
            None => tulip::model(model)?,
        })
    }

    /// Starts the servers, adding each to `clients`.
    pub(super) async fn tools(&self, clients: &mut Vec<McpClient>) -> Result<Vec<McpTool>> {
        let split = self.mcp.iter().map(|command| shell_words::split(command).about("--mcp"));
        let servers = split.collect::<Result<Vec<_>>>()?;
        let are_urls = Vec::from_iter(servers.iter().map(|words| upstream::url(words).is_some()));
        let env = share_out(&self.reach.env, &are_urls, false).about("--env")?;
        let headers = share_out(&self.reach.header, &are_urls, true).about("--header")?;
        let mut tools = Vec::new();
        for (words, (env, header)) in servers.iter().zip(env.into_iter().zip(headers)) {
            let reach = Reach { env, header, timeout: self.reach.timeout };
            let client = reach.connect(words, &self.directory).await?;
            clients.push(client.clone());
            tools.extend(client.tools().await?);
        }
        Ok(tools)
    }
}

/// Gives each of these secrets to one server: the Nth if it starts with `N:`, or else the only one
/// that could take it.
fn share_out(given: &[String], are_urls: &[bool], for_urls: bool) -> Result<Vec<Vec<String>>> {
    let mut shares = vec![Vec::new(); are_urls.len()];
    for secret in given {
        let numbered = secret.split_once(':').and_then(|(n, rest)| Some((n.parse().ok()?, rest)));
        let mut takers = (1..).zip(are_urls).zip(&mut shares).filter(|((place, is_url), _)| {
            **is_url == for_urls && numbered.is_none_or(|(n, _): (usize, _)| n == *place)
        });
        let kind = if for_urls { "URL" } else { "command" };
        match (takers.next(), takers.next()) {
            (Some((_, share)), None) => share.push(numbered.map_or(&**secret, |it| it.1).into()),
            (None, _) => {
                return Err(Failure::input(format!("it is for no --mcp that is a {kind}")));
            }
            _ => {
                return Err(Failure::input(format!(
                    "more than one --mcp is a {kind}, so start it with that one's number, as in 2:"
                )));
            }
        }
    }
    Ok(shares)
}
