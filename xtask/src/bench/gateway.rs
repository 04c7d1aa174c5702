//! The gateway's rows, from the benchmark that the command's crate has.

use std::process::Command;

use anyhow::{Context, Result};

use super::programs::{Programs, cargo};
use super::report::{Figure, Measured, Unit};
use super::rows::{Clock, Target};
use super::worker::kib;
use crate::package::output;

pub(super) const ID: &str = "gateway";

const IMPORT: &str = "from tulip.control import admit; print(open('/proc/self/status').read())";

pub(super) fn command(options: &str) -> Command {
    cargo(&format!("bench --package tulip-cli --bench gateway {options}"))
}

pub(super) fn measure(programs: &Programs) -> Result<[Measured; 2]> {
    let printed = output(command("--quiet").env("TMPDIR", "/dev/shm"))?;
    let unexpected = || format!("the gateway's benchmark printed:\n{printed}");
    let time = |column| {
        let micros: f64 =
            printed.split_once(" 100 B")?.1.split_whitespace().nth(column)?.parse().ok()?;
        Some(Figure::single(Unit::Seconds, micros / 1e6))
    };
    let memory = |text: &str, label| Some(Figure::single(Unit::Kib, kib(text, label)? as f64));
    let imported = memory(&output(programs.python().args(["-c", IMPORT]))?, "VmRSS:");
    Ok([
        Measured {
            id: "gateway-call",
            work: "MCP gateway, an allowed effect",
            clock: Some(Clock::Wall),
            tulip: time(2).with_context(unexpected)?,
            beside: Some(("the server alone", time(0).with_context(unexpected)?)),
            target: Target::Adds(200e-6),
            note: "The state is on a file system in memory, which leaves out the cost of its syncs.",
        },
        Measured {
            id: "gateway-memory",
            work: "MCP gateway, memory when idle",
            clock: None,
            tulip: memory(&printed, ", with ").with_context(unexpected)?,
            beside: Some(("tulip-agents, importing its gate", imported.context("it needs Linux")?)),
            target: Target::Better(2.0),
            note: "",
        },
    ])
}
