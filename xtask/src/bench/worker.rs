//! The processes that do one side's work. `xtask/peers/tulip/src/worker.rs` says how they answer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::programs::Programs;
use super::rows::{Clock, Side};

/// About how many seconds a turn lasts, unless one step takes longer.
const TURN: f64 = 0.08;

pub(super) struct Workers {
    all: Vec<Worker>,
    clock: Clock,
    /// The steps in a turn, and how many of the row's units all workers do in a step.
    steps: u64,
    units: u64,
    /// The time for one unit, in each turn so far.
    pub(super) seconds: Vec<f64>,
    pub(super) answer: String,
}

struct Worker {
    process: Child,
    replies: BufReader<ChildStdout>,
    _directory: TempDir,
}

impl Workers {
    /// Starts them, and warms them up while finding how many steps fill a turn.
    pub(super) fn start(programs: &Programs, side: &Side, clock: Clock) -> Result<Self> {
        let start = |_| {
            let directory = tempfile::tempdir_in(&programs.scratch)?;
            let mut command = programs.command(side.program);
            command.args([side.work, &side.size.to_string()]).current_dir(&directory);
            let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let replies = BufReader::new(process.stdout.take().context("no pipe")?);
            Ok(Worker { process, replies, _directory: directory })
        };
        let all = (0..side.processes).map(start).collect::<Result<_>>()?;
        let (units, seconds, answer) = (side.units * side.processes, Vec::new(), String::new());
        let mut workers = Self { all, clock, steps: 1, units, seconds, answer };
        loop {
            let (wall, _) = workers.work()?;
            if wall > TURN / 2.0 {
                return Ok(workers);
            }
            workers.steps *= (TURN / wall).min(20.0) as u64;
        }
    }

    pub(super) fn take_turn(&mut self) -> Result<()> {
        let (wall, cpu) = self.work()?;
        let time = if self.clock == Clock::Wall { wall } else { cpu };
        self.seconds.push(time / (self.steps * self.units) as f64);
        Ok(())
    }

    /// The most memory that one of them has held. Known on Linux only.
    pub(super) fn peak_kib(&self) -> Option<u64> {
        let status = format!("/proc/{}/status", self.all.first()?.process.id());
        kib(&std::fs::read_to_string(status).ok()?, "VmHWM:")
    }

    /// The wall time of the slowest, and the CPU time of all.
    fn work(&mut self) -> Result<(f64, f64)> {
        for worker in &mut self.all {
            writeln!(worker.process.stdin.as_mut().context("no pipe")?, "{}", self.steps)?;
        }
        let (mut slowest, mut used) = (0.0, 0.0);
        for worker in &mut self.all {
            let mut reply = String::new();
            worker.replies.read_line(&mut reply)?;
            let [wall, cpu, answer] = Vec::from_iter(reply.trim().splitn(3, ' '))[..] else {
                bail!("a worker stopped, or answered {reply:?}");
            };
            slowest = f64::max(slowest, wall.parse()?);
            used += cpu.parse::<f64>()?;
            self.answer = answer.into();
        }
        Ok((slowest, used))
    }
}

/// The number that follows `label` in `text`.
pub(super) fn kib(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

impl Drop for Worker {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        drop(self.process.wait());
    }
}
