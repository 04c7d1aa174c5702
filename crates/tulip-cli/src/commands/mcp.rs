//! `tulip mcp`: the gateway.

use std::path::PathBuf;
use std::time::Duration;

use tulip::prelude::*;

use crate::failure::{Result, Status};
use crate::upstream::{self, Server};
use crate::{Context, runtime};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The policy file
    #[arg(long)]
    policy: PathBuf,
    /// How long a held call waits for a person. Many clients give up after 60s
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = upstream::duration)]
    wait: Duration,
    /// Who the policy and the trail see acting
    #[arg(long, value_name = "NAME", default_value = "agent")]
    principal: String,
    #[command(flatten)]
    server: Server,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let policy = ControlPolicy::load(&self.policy)?;
        if let Some(problem) = policy.uses_from_user() {
            return Err(tulip::GatewayError::NeedsUser(problem).into());
        }
        let state = cx.state.open()?;
        let gate = state.gate(policy);
        runtime::block_on(async {
            let client = self.server.connect().await?;
            let serving = async {
                upstream::check(gate.policy(), &client.tools().await?)?;
                let gateway = tulip::gateway(&client, &gate).await?;
                let gateway = gateway.principal(self.principal).wait(self.wait).build()?;
                gateway.serve_stdio(runtime::interrupted()?).await?;
                Ok(Status::Fine)
            };
            let served = serving.await;
            runtime::flush(&state).await;
            client.close().await;
            served
        })
    }
}
