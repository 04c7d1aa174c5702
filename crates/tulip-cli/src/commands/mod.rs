//! The subcommands. Each is a module with an `Args` that has a `run` method.

pub(crate) mod approvals;
mod audit;
mod causal;
mod completions;
mod ground;
mod gsar;
mod mcp;
mod policy;
mod run;
mod serve;
mod token;

use crate::Context;
use crate::failure::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check a policy, or replay recorded calls under it
    Policy(policy::Args),
    /// See and decide what waits for a person
    Approvals(approvals::Args),
    /// Verify, read, anchor and export audit trails, and manage their keys
    Audit(audit::Args),
    /// Mark each claim of an answer as grounded in the evidence, or not
    Ground(ground::Args),
    /// Measure a judge on labelled claims, or fit its cuts to them
    Judge(ground::judge::Args),
    /// Score partitions of claims
    Gsar(gsar::Args),
    /// Sort events into root causes and symptoms
    Causal(causal::Args),
    /// Stand between any MCP client and a server, over stdio, and gate each call
    Mcp(mcp::Args),
    /// Run a governed agent over MCP tools
    Run(run::Run),
    /// Carry on a run that waited for a person, failed or was interrupted
    Resume(run::Resume),
    /// Serve the approval inbox and its HTTP API
    Serve(serve::Args),
    /// Add, list and revoke the tokens that approvers sign in to the inbox with
    Token(token::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self {
            Self::Policy(args) => args.run(cx),
            Self::Approvals(args) => args.run(cx),
            Self::Audit(args) => args.run(cx),
            Self::Ground(args) => args.run(cx),
            Self::Judge(args) => args.run(cx),
            Self::Gsar(args) => args.run(cx),
            Self::Causal(args) => args.run(cx),
            Self::Mcp(args) => args.run(cx),
            Self::Run(args) => args.run(cx),
            Self::Resume(args) => args.run(cx),
            Self::Serve(args) => args.run(cx),
            Self::Token(args) => args.run(cx),
            Self::Completions(args) => args.run(cx),
        }
    }
}
