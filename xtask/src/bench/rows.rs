//! What is compared with what, and the ratio to reach.

use Program::{Command, Postgres, Python, Rust, Tulip};
use Target::{Better, Flat, Within};
use serde::Serialize;

pub(super) struct Row {
    pub(super) id: &'static str,
    pub(super) work: &'static str,
    pub(super) clock: Clock,
    pub(super) tulip: Side,
    pub(super) beside: Option<(&'static str, Side)>,
    pub(super) target: Target,
    pub(super) note: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) program: Program,
    pub(super) work: &'static str,
    pub(super) size: u64,
    /// What the time of one step is divided by: its records, turns or calls.
    pub(super) units: u64,
    pub(super) processes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Program {
    Tulip,
    /// Tulip, with the `tulip` command built.
    Command,
    /// Tulip, with a database server started.
    Postgres,
    Rust,
    Python,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Clock {
    Cpu,
    Wall,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Target {
    None,
    /// At least this many times better.
    Better(f64),
    /// At most this many times the cost.
    Within(f64),
    /// The same, for a large input beside a small one, whose memory is shown too.
    Flat(f64),
    /// At most this many seconds more.
    Adds(f64),
}

const CEDAR: &str = "Cedar 4.16";
const AGENTS: &str = "tulip-agents 2.28";
const CTRLRUN: &str = "ctrlrun 0.12";
const RIG: &str = "rig 0.44";

const SLICED: &str = "Cedar is given only the 5 rules for the action, sliced beforehand by its \
    caller. Tulip finds them itself.";
const OUTCOME: &str = "Tulip records the arguments, claims the effect and records its outcome. \
    tulip-agents does none of these, and has fixed checks in place of rules.";
const SYNCS: &str = "Tulip syncs the claim and the decision before each effect. ctrlrun blocks its \
    caller, does not sync for a call, and is measured with one caller.";
const HOLDS: &str = "Tulip also judges the action, runs it, and records each step on a file trail.";
const RECORDS: &str = "Each side verifies a trail in its own format, written by its own `admit`.";
const HISTORY: &str =
    "Each follow-up reads the run's whole journal, and gives the model all of it.";
const SERVER: &str = "The server is on the same cores, and holds the signed trail too.";

#[rustfmt::skip]
pub(super) fn usual() -> Vec<Row> {
    let (cedar, cedar_json, sliced) = (Rust.of("decide", 5), Rust.of("decide-json", 5), Rust.of("decide", 1000));
    let (ctrlrun, verify) = (Python.of("once", 1), Tulip.per("verify", 20_000));
    let postgres = |callers, processes| Side { processes, ..Postgres.per("once-postgres", callers) };
    vec![
        cpu("decide-code", "Decision, 5 rules in code", Tulip.of("decide", 5))
            .beside(CEDAR, cedar, Better(3.0)),
        cpu("decide-file", "Decision, 5 rules from a file", Tulip.of("decide-file", 5))
            .beside(CEDAR, cedar, Better(3.0)),
        cpu("decide-json-code", "Decision from JSON text, rules in code", Tulip.of("decide-json", 5))
            .beside(CEDAR, cedar_json, Better(3.0)),
        cpu("decide-json-file", "Decision from JSON text, rules from a file", Tulip.of("decide-file-json", 5))
            .beside(CEDAR, cedar_json, Better(3.0)),
        cpu("decide-1000-code", "Decision, 1,000 rules in code", Tulip.of("decide", 1000))
            .beside(CEDAR, sliced, Better(2.0)).note(SLICED),
        cpu("decide-1000-file", "Decision, 1,000 rules from a file", Tulip.of("decide-file", 1000))
            .beside(CEDAR, sliced, Better(2.0)).note(SLICED),
        cpu("admit", "`admit`, trail in memory", Tulip.of("admit", 0))
            .beside(AGENTS, Python.of("admit", 0), Better(2.0)).note(OUTCOME),
        wall("once-blocking", "`admit_sync` with a `once` key, SQLite and a file trail", Tulip.of("once-blocking", 1))
            .beside(CTRLRUN, ctrlrun, Better(2.0)).note(SYNCS),
        wall("once-alone", "The same through `admit`, which never blocks its thread", Tulip.of("once", 1))
            .beside(CTRLRUN, ctrlrun, Better(2.0)).note(SYNCS),
        wall("once-64", "The same, 64 callers, per call", Tulip.per("once", 64))
            .beside(CTRLRUN, ctrlrun, Better(20.0)).note(SYNCS),
        wall("signed-alone", "The same with a signed trail, as `State::open` gives", Tulip.of("once-signed", 1)),
        wall("signed-64", "Signed, 64 callers, per call", Tulip.per("once-signed", 64)),
        wall("postgres-1", "On PostgreSQL, 1 process with 1 caller", postgres(1, 1)).note(SERVER),
        wall("postgres-1x64", "On PostgreSQL, 1 process with 64 callers", postgres(64, 1)).note(SERVER),
        wall("postgres-8", "On PostgreSQL, 8 processes with 1 caller each", postgres(1, 8)).note(SERVER),
        wall("postgres-8x64", "On PostgreSQL, 8 processes with 64 callers each", postgres(64, 8)).note(SERVER),
        wall("hold-10000", "Open, approve and spend a hold, 10,000 stored", Tulip.of("hold", 10_000))
            .beside(AGENTS, Python.of("hold", 10_000), Better(500.0)).note(HOLDS),
        wall("hold-million", "The same, a million stored", Tulip.of("hold", 1_000_000))
            .beside("Tulip at 10,000", Tulip.of("hold", 10_000), Flat(2.0)),
        cpu("verify-peer", "Verify a trail from a file, per record", verify)
            .beside(AGENTS, Python.per("verify", 20_000), Better(10.0)).note(RECORDS),
        cpu("verify-floor", "The same, beside its floor", verify)
            .beside("bare SHA-256", Tulip.per("hash", 20_000), Within(3.0)),
        cpu("verify-million", "The same, a million records", Tulip.per("verify", 1_000_000))
            .beside("Tulip at 20,000", verify, Flat(2.0)),
        cpu("turn-10", "Agent turn, instant model, in a run of 10", Tulip.per("turns", 10))
            .beside(RIG, Rust.per("turns", 10), Better(4.0)),
        cpu("turn-1000", "The same, in a run of 1,000", Tulip.per("turns", 1000))
            .beside(RIG, Rust.per("turns", 1000), Target::None),
        cpu("turn-flat", "The same, beside a run of 10", Tulip.per("turns", 1000))
            .beside("Tulip at 10", Tulip.per("turns", 10), Within(2.0)),
        cpu("score", "`gsar_score`, 1,000 claims", Tulip.of("score", 1000))
            .beside(AGENTS, Python.of("score", 1000), Better(30.0)),
        cpu("causal-10000", "Causal build and summary, 10,000 events", Tulip.of("causal", 10_000))
            .beside(AGENTS, Python.of("causal", 10_000), Better(500.0)),
        cpu("causal-million", "The same, a million events, per event", Tulip.per("causal", 1_000_000))
            .beside("Tulip at 10,000", Tulip.per("causal", 10_000), Flat(3.0)),
        wall("version", "`tulip --version`", Command.of("version", 0))
            .beside("tulip-agents, importing its gate", Python.of("version", 0), Better(20.0)),
    ]
}

/// Each feature at a large size beside a small one, per unit of work.
#[rustfmt::skip]
pub(super) fn wide() -> Vec<Row> {
    let grown = |id, what, side: fn(Program, &'static str, u64) -> Side, work, sizes: [u64; 2], small| {
        let [large_side, small_side] = sizes.map(|size| side(Tulip, work, size));
        cpu(id, what, large_side).beside(small, small_side, Flat(2.0))
    };
    let history = |prompts| Side { units: prompts * (prompts - 1) / 2, ..Tulip.of("follow-ups", prompts) };
    vec![
        cpu("follow-ups", "A follow-up, per earlier prompt, in a conversation of 1,000", history(1000))
            .beside("of 100", history(100), Flat(2.0)).note(HISTORY),
        grown("result", "A byte of a journalled 10 MB tool result", Program::per, "result", [10_000_000, 100_000], "of 100 kB"),
        grown("settled", "`admit` after a million settled calls", Program::of, "once-after", [1_000_000, 1000], "after 1,000"),
        grown("pending", "Listing one of 10,000 pending holds", Program::per, "pending", [10_000, 100], "of 100"),
        grown("trail", "Verifying a record of a 1 GB trail", Program::per, "verify", [2_400_000, 24_000], "of 10 MB"),
        grown("runs", "One of 1,000 concurrent runs with 4 effects", Program::per, "runs", [1000, 10], "of 10"),
    ]
}

fn cpu(id: &'static str, work: &'static str, tulip: Side) -> Row {
    Row { id, work, clock: Clock::Cpu, tulip, beside: None, target: Target::None, note: "" }
}

fn wall(id: &'static str, work: &'static str, tulip: Side) -> Row {
    Row { clock: Clock::Wall, ..cpu(id, work, tulip) }
}

impl Row {
    pub(super) fn sides(&self) -> impl Iterator<Item = &Side> {
        [&self.tulip].into_iter().chain(self.beside.as_ref().map(|(_, side)| side))
    }

    fn beside(self, name: &'static str, side: Side, target: Target) -> Self {
        Self { beside: Some((name, side)), target, ..self }
    }

    fn note(self, note: &'static str) -> Self {
        Self { note, ..self }
    }
}

impl Program {
    /// Work that is timed by the step.
    fn of(self, work: &'static str, size: u64) -> Side {
        Side { program: self, work, size, units: 1, processes: 1 }
    }

    /// Work that is timed by the unit of its size.
    fn per(self, work: &'static str, size: u64) -> Side {
        Side { units: size, ..self.of(work, size) }
    }
}
