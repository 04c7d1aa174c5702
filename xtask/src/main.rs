//! Tulip's own tooling, run as `cargo xtask COMMAND`.

mod bench;
mod chaos;
mod package;
mod replay;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Replays recorded conversations through a real agent with gated tools, and checks the trail
    Replay {
        /// JSON Lines of {"id", "messages"}, with messages in OpenAI's chat format
        transcripts: PathBuf,
    },
    /// Kills, races and restarts real workers, and then audits what they did
    Chaos(chaos::Options),
    /// Measures Tulip beside its peers
    Bench(bench::Options),
    /// Compiles each crate with no features, and with each feature alone
    Features,
    /// Packages the crates, and uses them from outside the checkout
    Package,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Replay { transcripts } => replay::run(&transcripts).await,
        Task::Features => package::features(),
        Task::Package => package::run(),
        Task::Chaos(options) => chaos::run(options).await,
        Task::Bench(options) => bench::run(&options),
    }
}
