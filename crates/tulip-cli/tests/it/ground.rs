//! `tulip ground` and `tulip judge`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::command::{Ran, Shell, column};

const HOSTS: &str = r#"[{"host": "web-01", "cpu": 97}, {"host": "web-02", "cpu": 12}]"#;
/// Claims about orders, hosts, logs and invoices, written and labelled by a model.
const CLAIMS: &str = include_str!("../fixtures/claims.jsonl");
const SMALL: &str = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A model of seeded noise.
fn tiny() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tulip-nli/tests/fixtures/tiny")
}

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("hosts.json", HOSTS).write("claims.jsonl", CLAIMS);
    shell
        .write("good.md", "The CPU of web-01 is 97%.")
        .write("bad.md", "The CPU of web-02 is 97%.");
    shell
}

fn run_with(shell: &Shell, words: &str, settings: &[(&str, &str)]) -> Ran {
    let mut command = shell.command(words);
    let output = command.envs(settings.iter().copied()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Runs with the tiny model, and no hub.
fn run(shell: &Shell, words: &str) -> Ran {
    run_with(
        shell,
        words,
        &[("TULIP_NLI_MODEL", tiny().to_str().unwrap()), ("HF_HUB_OFFLINE", "1")],
    )
}

#[test]
fn each_claim_is_marked_with_its_reason_and_evidence() {
    let shell = shell();
    let good = run(&shell, "ground good.md --evidence hosts.json").fine();
    assert!(
        good.starts_with("✓ The CPU of web-01 is 97%.\n") && good.contains("[hosts.json]"),
        "{good}"
    );
    run(&shell, "ground bad.md --evidence hosts.json")
        .fails(1, "97 is not in the record of web-02");

    let row = &run(&shell, "ground good.md --evidence hosts.json --json").rows()[0];
    assert_eq!((&row["score"], &row["decision"]), (&json!(1.0), &json!("proceed")));
    let claim = &row["claims"][0];
    assert_eq!((&claim["verdict"], &claim["refs"]), (&json!("grounded"), &json!(["hosts.json"])));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing_and_escapes_stay_text() {
    let shell = shell();
    let clean = run(&shell, "ground good.md --evidence hosts.json").fine();
    shell.write("good.md", "\u{feff}The CPU of web-01 is 97%.\r\n\r\n");
    shell.write("hosts.json", format!("\u{feff}{HOSTS}\r\n"));
    assert_eq!(run(&shell, "ground good.md --evidence hosts.json").fine(), clean);

    shell.write("bad.md", "web-09 is \u{1b}[2Jfine.");
    run(&shell, "ground bad.md --evidence hosts.json").fails(1, "web-09 is \\u001b[2Jfine.");
}

#[test]
fn the_last_answer_of_each_transcript_is_checked_against_what_came_before() {
    let transcript = |id: &str, answer: &str| {
        let call =
            json!({"id": "c", "type": "function", "function": {"name": "cpu", "arguments": "{}"}});
        let messages = json!([
            {"role": "assistant", "content": null, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": HOSTS},
            {"role": "assistant", "content": answer},
        ]);
        format!("{}\n", json!({"id": id, "messages": messages}))
    };
    let shell = shell();
    shell.write(
        "t.jsonl",
        transcript("a", "The CPU of web-02 is 12%.") + &transcript("b", "web-07 is down."),
    );
    let ran = run(&shell, "ground --transcripts t.jsonl --json");
    assert_eq!(ran.status, 1);
    let rows = Ran { status: 0, ..ran }.rows();
    assert_eq!(
        (column(&rows, "id"), column(&rows, "decision")),
        (json!(["a", "b"]), json!(["proceed", "replan"]))
    );
    run(&shell, "ground --transcripts t.jsonl")
        .fails(1, "2 answers: 1 whole, 0 with claims cut, 1 withheld");
}

#[test]
fn another_judge_can_be_named_and_a_cascade_spares_it() {
    let shell = shell();
    let ruling = json!({"claims": [{"id": 1, "verdict": "ungrounded"}]}).to_string();
    shell
        .write("script", json!({"text": ruling}).to_string())
        .write("busy.md", "web-01 looks busy.");
    let ground = |words: &str| run(&shell, &format!("ground {words} --evidence hosts.json"));
    ground("busy.md --judge mock:script").fails(1, "the evidence does not support it");
    ground("busy.md --judge exact").fails(1, "not a plain reading");
    ground("good.md --judge cascade:mock:script").fine();

    ground("good.md --judge nli").fails(2, "is not a judge");
    ground("good.md --judge exact --calibration c.json").fails(2, "--calibration is for");
    ground("good.md --nli-model ./nowhere").fails(2, "config.json");
    ground("missing.md").fails(2, "missing.md");
    run(&shell, "ground - --evidence -").fails(2, "only one file");
}

#[test]
fn eval_counts_each_label_against_each_verdict() {
    let row = |claim, label| json!({"claim": claim, "evidence": HOSTS.parse::<Value>().unwrap(), "label": label});
    let shell = shell();
    let rows = [
        row("The CPU of web-01 is 97%.", "Grounded"),
        row("web-01 is the busiest.", "grounded"),
        row("The CPU of web-02 is 97%.", "contradicted"),
    ];
    shell.write("rows.json", json!(rows).to_string());
    let report = &run(&shell, "judge eval rows.json --judge exact --mistakes --json").rows()[0];
    assert_eq!((&report["n"], &report["balanced_accuracy"]), (&json!(3), &json!(0.75)));
    assert_eq!(report["confusion"]["contradicted"]["ungrounded"], 1);
    assert_eq!(column(report["mistakes"].as_array().unwrap(), "id"), json!([2]));
    assert!(run(&shell, "judge eval rows.json --judge exact").fine().contains("75.0%"));

    shell.write("rows.json", format!("{}\n{}", rows[0], row("a", "true")));
    run(&shell, "judge eval rows.json").fails(2, "line 2: label: unknown variant `true`");
}

#[test]
fn calibrate_writes_cuts_that_the_judge_loads_and_overwrites_nothing_else() {
    let shell = shell();
    let report = &run(&shell, "judge calibrate claims.jsonl --json").rows()[0];
    assert_eq!(report["n"], CLAIMS.lines().count());
    run(&shell, "ground good.md --evidence hosts.json --calibration calibration.json").fine();
    run(&shell, "ground good.md --evidence hosts.json --calibration hosts.json")
        .fails(2, "not a calibration");
    run(&shell, "judge calibrate claims.jsonl -o claims.jsonl").fails(2, "left as it is");
}

/// Serves the tiny model on loopback as the hub would, and gives its URL.
fn hub() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let name = path.rsplit('/').next().unwrap();
            let file =
                std::fs::read(tiny().join(name)).ok().filter(|_| path.starts_with("/acme/tiny/"));
            let (status, body) =
                file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let length = body.len();
            let fields =
                format!("etag: \"{name}\"\r\nx-repo-commit: {COMMIT}\r\ncontent-length: {length}");
            write!(stream, "HTTP/1.1 {status}\r\n{fields}\r\nconnection: close\r\n\r\n").unwrap();
            stream.write_all(if head[0].starts_with("GET") { &body } else { &[] }).unwrap();
        }
    });
    url
}

#[test]
fn a_model_is_downloaded_once_and_its_commit_is_recorded() {
    let (shell, url) = (shell(), hub());
    let calibrate = |model: &str, offline| {
        let settings = [
            ("HF_ENDPOINT", &*url),
            ("NO_PROXY", "127.0.0.1"),
            ("HF_HOME", "hf"),
            ("HF_HUB_CACHE", "hf/hub"),
            ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"),
            ("HF_HUB_OFFLINE", offline),
        ];
        run_with(
            &shell,
            &format!("judge calibrate claims.jsonl --json --nli-model {model}"),
            &settings,
        )
    };
    calibrate("acme/tiny", "1").fails(2, "HF_HUB_OFFLINE is set");
    calibrate("acme/other", "0").fails(2, "could not download config.json of acme/other");
    for offline in ["0", "1"] {
        let ran = calibrate("acme/tiny", offline);
        assert_eq!(ran.stderr.contains("Downloading"), offline == "0", "{ran:?}");
        assert_eq!(ran.rows()[0]["calibration"]["model"], format!("acme/tiny@{COMMIT} int8"));
    }
}

#[test]
#[ignore = "downloads 283 MB; run by .ci/nli"]
fn the_small_model_sorts_everyday_claims() {
    let words = format!("judge eval claims.jsonl --json --mistakes --nli-model {SMALL}");
    let report = &run_with(&shell(), &words, &[]).rows()[0];
    assert!(report["balanced_accuracy"].as_f64().unwrap() > 0.85, "{report}");
    assert!(report["false_contradictions"].as_f64().unwrap() <= 0.05, "{report}");
}
