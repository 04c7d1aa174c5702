//! Loads transcripts. The command has no library, so its modules are compiled in here.
#![no_main]
#![allow(dead_code, reason = "the command uses more of its modules than loading does")]

#[path = "../../crates/tulip-cli/src/failure.rs"]
mod failure;
#[path = "../../crates/tulip-cli/src/input.rs"]
mod input;
#[path = "../../crates/tulip-cli/src/transcript/mod.rs"]
mod transcript;

use transcript::Transcript;
use tulip_fuzz::Input;

libfuzzer_sys::fuzz_target!(|input: Input| {
    let text = input.text();
    let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(load(&text), load(&saved_on_windows));
});

/// A transcript's name, its number of steps, and its last answer with the number of items of
/// evidence for that.
type Outline = (String, usize, Option<(String, usize)>);

fn load(text: &str) -> Option<Vec<Outline>> {
    let all = Transcript::read_all(&input::read_text(text.as_bytes(), 1 << 20).ok()?).ok()?;
    let outline = |transcript: &Transcript| {
        let answer = transcript.last_answer();
        let answer = answer.map(|(answer, seen)| (answer.to_owned(), seen.items().len()));
        (transcript.name(), transcript.steps.len(), answer)
    };
    Some(all.iter().map(outline).collect())
}

// The modules above name these two, and loading calls neither.

mod output {
    pub(crate) fn note(_: &str) {}
}

mod progress {
    pub(crate) struct Hidden;

    pub(crate) fn reading(_: Option<u64>) -> Hidden {
        Hidden
    }

    impl Hidden {
        pub(crate) fn wrap_read<R>(self, reader: R) -> R {
            reader
        }
    }
}
