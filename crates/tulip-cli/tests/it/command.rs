//! Runs the built command in a directory of its own.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use tulip::State;

/// A working directory, with the state in `state` inside it.
pub(crate) struct Shell(pub(crate) tempfile::TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Shell {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    pub(crate) fn state(&self) -> State {
        State::open(self.0.path().join("state")).unwrap()
    }

    /// Runs `tulip` with these words.
    pub(crate) fn run(&self, words: &str) -> Ran {
        self.feed(words, "")
    }

    pub(crate) fn feed(&self, words: &str, stdin: &str) -> Ran {
        let mut child = (self.command(words).env("TULIP_STATE", "state"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().unwrap();
        Ran { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tulip"));
        command.args(words.split_whitespace()).current_dir(&self.0).env_remove("TULIP_STATE");
        command
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn fine(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    /// Each line of a successful run, as JSON.
    #[track_caller]
    pub(crate) fn rows(self) -> Vec<Value> {
        self.fine().lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn fails(self, status: i32, saying: &str) {
        let says = self.stderr.contains(saying) || self.stdout.contains(saying);
        assert!(self.status == status && says, "{self:?}");
    }
}

/// One field of each row.
pub(crate) fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}
