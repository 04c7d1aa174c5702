//! The options that say where an MCP server is, and how long to wait for it.

use std::env;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tulip::admission::ControlPolicy;
use tulip::core::Tool;
use tulip::mcp::{McpClient, McpTool, Upstream};

use crate::failure::{About, Failure, Result};
use crate::output::note;
use crate::progress;

/// How to reach a server. Secrets are named, never given, so they are neither stored nor in `ps`.
#[derive(clap::Args, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// Pass this variable on to a server's command, which otherwise gets only PATH, HOME and the like
    #[arg(long, value_name = "VARIABLE")]
    pub(crate) env: Vec<String>,
    /// Send a server's URL this header, with the value of that variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    pub(crate) header: Vec<String>,
    /// How long a server may take over a call before it is in doubt [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    pub(crate) timeout: Option<Duration>,
}

/// One server, given last on the command line.
#[derive(clap::Args)]
pub(crate) struct Server {
    #[command(flatten)]
    reach: Reach,
    /// The server's command and its arguments, or its URL
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND|URL")]
    command: Vec<String>,
}

impl Server {
    pub(crate) async fn connect(&self) -> Result<McpClient> {
        match url(&self.command) {
            Some(_) if !self.reach.env.is_empty() => Err(Failure::input("--env needs a command")),
            None if !self.reach.header.is_empty() => Err(Failure::input("--header needs a URL")),
            _ => self.reach.connect(&self.command, Path::new(".")).await,
        }
    }
}

impl Reach {
    pub(crate) async fn connect(&self, words: &[String], directory: &Path) -> Result<McpClient> {
        let upstream = match url(words) {
            Some(url) => self.header.iter().try_fold(Upstream::url(url), |upstream, header| {
                let usage = || Failure::input("write --header NAME=VARIABLE");
                let (name, source) = header.split_once('=').ok_or_else(usage)?;
                Ok::<_, Failure>(upstream.header(name, variable(source).about("--header")?))
            })?,
            None => self.env.iter().try_fold(Upstream::command(words), |upstream, name| {
                Ok::<_, Failure>(upstream.env(name, variable(name).about("--env")?))
            })?,
        };
        let upstream = self.timeout.into_iter().fold(upstream, Upstream::deadline);
        let _spinner = progress::waiting("Connecting to the MCP server");
        Ok(upstream.current_dir(directory).on_stderr(|line| note(line)).connect().await?)
    }
}

/// Refuses a policy that misreads the tools, and warns of its rules that match none.
pub(crate) fn check(policy: &ControlPolicy, tools: &[McpTool]) -> Result<()> {
    let warnings = policy.check_tools(tools.iter().map(Tool::spec))?;
    warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
    Ok(())
}

pub(crate) fn url(words: &[String]) -> Option<&str> {
    let [word] = words else { return None };
    let scheme = word.split_once("://")?.0.to_ascii_lowercase();
    matches!(&*scheme, "http" | "https").then_some(word)
}

fn variable(name: &str) -> Result<String> {
    // What is not a name may be the secret itself, so it is not quoted.
    if name.is_empty() || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        return Err(Failure::input("give the name of an environment variable, not a value"));
    }
    env::var(name).about(name)
}

/// Reads `30s`, `2m`, `500ms`, or a number of seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    const LONGEST: Duration = Duration::from_hours(24 * 30);

    let span = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let duration = span().or_else(seconds).ok_or("write a duration such as 30s, 500ms or 5m")?;
    if duration > LONGEST { Err("it can be at most 720h") } else { Ok(duration) }
}

fn positive_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or("it must be more than zero")
}
