//! Builds Tulip optimised, and installs the peers from their registries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xtask::testbed::Postgres;

use super::rows::{Program, Row};
use crate::package::output;

pub(super) struct Programs {
    /// Where workers keep their files. It is on a disk, which the temporary directory may not be.
    pub(super) scratch: PathBuf,
    release: PathBuf,
    peers: PathBuf,
    postgres: Option<Postgres>,
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub(super) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split_whitespace()).current_dir(root());
    // Build scripts that watch what `cargo run` gave this program would otherwise run again.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command
}

fn cache() -> Result<PathBuf> {
    let in_home = || Some(env::home_dir()?.join(".cache"));
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home);
    Ok(cache.context("set XDG_CACHE_HOME or HOME")?.join("tulip"))
}

fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Makes sure that a virtual environment has these packages.
fn pip_install(venv: &Path, packages: [&str; 2]) -> Result<()> {
    if !venv.join("bin/pip").exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(venv))?;
    }
    let mut pip = Command::new(venv.join("bin/pip"));
    output(pip.args(["install", "--quiet", "--disable-pip-version-check"]).args(packages)).map(drop)
}

/// Runs the embedded judge's own comparison with PyTorch, and gives what it printed.
pub(super) fn compare_judge(claims: &[PathBuf]) -> Result<String> {
    let venv = cache()?.join("nli-venv");
    pip_install(&venv, ["torch", "transformers"])?;
    output(&mut cargo("build --release --package tulip-nli --example logits"))?;
    let mut compare = Command::new(venv.join("bin/python"));
    compare.arg(root().join("xtask/peers/nli/compare.py"));
    output(compare.arg(target().join("release/examples/logits")).args(claims))
}

impl Programs {
    /// Prepares only what these rows need.
    pub(super) fn install(rows: &[Row], has_gateway: bool) -> Result<Self> {
        let sides = || rows.iter().flat_map(Row::sides);
        let needs = |program| sides().any(|side| side.program == program);
        let peers = cache()?.join("peers");
        let (release, scratch) = (target().join("release"), target().join("tmp"));
        std::fs::create_dir_all(&scratch)?;

        output(&mut cargo("build --release --package contender"))?;
        if has_gateway {
            output(&mut super::gateway::command("--no-run"))?;
        } else if needs(Program::Command) {
            output(&mut cargo("build --release --package tulip-cli"))?;
        }
        if needs(Program::Rust) {
            let mut build = cargo("build --release --manifest-path xtask/peers/rust/Cargo.toml");
            output(build.env("CARGO_TARGET_DIR", peers.join("target")))?;
        }
        if has_gateway || needs(Program::Python) {
            pip_install(&peers.join("venv"), ["ctrlrun~=0.12.0", "tulip-agents~=2.28.0"])?;
        }
        let postgres = needs(Program::Postgres).then(Postgres::start).transpose()?;
        Ok(Self { scratch, release, peers, postgres })
    }

    pub(super) fn python(&self) -> Command {
        Command::new(self.peers.join("venv/bin/python"))
    }

    pub(super) fn command(&self, program: Program) -> Command {
        match program {
            Program::Tulip | Program::Command | Program::Postgres => {
                let mut command = Command::new(self.release.join("contender"));
                command.envs(self.postgres.iter().map(|server| ("BENCH_POSTGRES", server.url())));
                command
            }
            Program::Rust => Command::new(self.peers.join("target/release/peers")),
            Program::Python => {
                let mut command = self.python();
                command.arg(root().join("xtask/peers/python/peers.py"));
                command
            }
        }
    }
}
