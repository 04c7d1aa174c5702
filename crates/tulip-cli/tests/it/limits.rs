//! What any command does with a file that is too large, too deep or given twice.

use std::fs::File;

use crate::command::Shell;

#[test]
fn a_file_past_its_limit_is_refused() {
    let shell = Shell::new();
    shell.write("p.toml", "");
    // It takes no room on the disk.
    File::create(shell.0.path().join("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    for (words, limit) in [
        ("causal huge", "1 GiB"),
        ("gsar score huge", "1 GiB"),
        ("policy replay p.toml huge", "1 GiB"),
        ("policy check p.toml --tools huge", "16 MiB"),
        ("audit verify --key huge", "64 KiB"),
        ("audit verify --anchor huge", "64 KiB"),
    ] {
        shell.run(words).fails(2, &format!("huge: it is larger than {limit}"));
    }
    let endless = " ".repeat((16 << 20) + 1);
    for words in ["policy check -", "run - --model mock:none --policy p.toml"] {
        shell.feed(words, &endless).fails(2, "it is larger than 16 MiB");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |key| format!("{}0{}", format!("{{\"{key}\":").repeat(50_000), "}".repeat(50_000));
    let shell = Shell::new();
    shell.write("p.toml", "");
    for (words, key, cause) in [
        ("policy check p.toml --tools -", "tools", "nested too deeply"),
        ("policy replay p.toml -", "id", "recursion limit"),
        ("gsar score -", "id", "recursion limit"),
        ("causal -", "events", "unknown field `events`"),
    ] {
        shell.feed(words, &nested(key)).fails(2, cause);
    }
}

#[test]
fn standard_input_is_not_read_a_second_time_as_an_empty_file() {
    for (words, text) in [
        ("policy check - --tools -", r#"{"name": "pay", "parameters": {}}"#),
        ("policy replay - -", ""),
    ] {
        Shell::new().feed(words, text).fails(2, "only one file can be standard input");
    }
}

#[test]
fn a_line_break_that_an_error_quotes_starts_no_line_of_its_own() {
    let ran = Shell::new().feed("causal -", r#"{"a\nVerified.": 1}"#);
    assert!(ran.stderr.contains("`a\n  Verified.`"), "{ran:?}");
}
