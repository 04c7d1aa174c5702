//! The official Python client and the reference servers, and a real model.

use super::*;

const TULIP: &str = env!("CARGO_BIN_EXE_tulip");
const ERAS: [(&str, &str); 2] = [("auto", "2026-07-28"), ("legacy", "2025-11-25")];
const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/peers.py");

const FILES: &str = r#"
[actions."read_*"]
read_only = true

[[rule]]
name = "reads"
action = "read_*"
verdict = "allow"

[[rule]]
name = "no-scripts"
action = "write_file"
when = "args.path.endsWith('.sh')"
verdict = "deny"
"#;

fn provided(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; see .ci/mcp and .ci/llama"))
}

fn reference(server: &str) -> String {
    format!("{}/mcp-server-{server}", provided("TULIP_TEST_MCP_BIN"))
}

impl Site {
    fn python(&self, words: &str) -> Command {
        let mut python = self.command(&provided("TULIP_TEST_MCP_PYTHON"), "");
        python.arg(PEERS).args(words.split_whitespace());
        python
    }

    /// What the Python client sees of `server`, through the gateway if there are options for one.
    fn client(&self, era: &str, calls: Value, gateway: Option<&str>, server: &[&str]) -> Value {
        let mut client = self.python(&format!("client {era}"));
        client.arg(calls.to_string());
        if let Some(options) = gateway {
            client.arg(TULIP).args(
                format!("mcp --state state --policy policy.toml {options} --").split_whitespace(),
            );
        }
        succeeds(client.args(server)).parse().unwrap()
    }
}

#[test]
#[ignore = "needs the MCP peers: run .ci/mcp"]
fn the_python_client_reads_is_denied_and_writes_once_on_approval_in_both_eras() {
    for (era, version) in ERAS {
        let (site, server) =
            (Site::new(FILES), [&*reference("filesystem"), "files"].map(String::from));
        let server = server.each_ref().map(String::as_str);
        fs::create_dir(site.path("files")).unwrap();
        fs::write(site.path("files/a.txt"), "hello").unwrap();
        let reads = ["a.txt", "none.txt"].map(|path| json!(["read_text_file", {"path": path}]));
        let write = |path| json!(["write_file", {"path": path, "content": "x"}]);
        let text = |result: &Value| result["content"][0]["text"].as_str().unwrap().to_owned();

        let direct = site.client(era, json!(reads), None, &server);
        let calls = json!([reads[0], reads[1], write("b.sh"), write("c.txt")]);
        let seen = site.client(era, calls, Some("--wait 100ms"), &server);
        let [read, missing, denied, held] = &seen["results"].as_array().unwrap()[..] else {
            panic!()
        };
        assert_eq!((&seen["version"], &seen["tools"]), (&json!(version), &direct["tools"]));
        assert_eq!(
            (json!([read, missing]), text(read)),
            (direct["results"].clone(), "hello".into())
        );
        assert!(denied["is_error"] == true && text(denied).contains("denies"), "{denied}");
        assert!(held["is_error"] == true && text(held).contains(&site.awaits("pending")), "{held}");
        assert_eq!(fs::read_dir(site.path("files")).unwrap().count(), 1);

        site.approve();
        let seen = site.client(era, json!([write("c.txt")]), Some("--wait 0"), &server);
        assert_eq!(seen["results"][0]["is_error"], false);
        assert_eq!(fs::read_to_string(site.path("files/c.txt")).unwrap(), "x");
        fs::remove_file(site.path("files/c.txt")).unwrap();
        let seen = site.client(era, json!([write("c.txt")]), Some("--wait 0"), &server);
        assert!(
            text(&seen["results"][0]).contains("nothing ran") && !site.path("files/c.txt").exists()
        );
    }
}

#[test]
#[ignore = "needs the MCP peers: run .ci/mcp"]
fn results_and_progress_are_the_same_as_without_the_gateway() {
    let site = Site::new(ALLOW);
    let mut http = Running(site.python("server http").stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(http.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (python, everything) = (provided("TULIP_TEST_MCP_PYTHON"), reference("everything"));
    let (counter, everything) = (&[&*python, PEERS, "server"][..], &[&*everything, "stdio"][..]);
    let count = json!([["count", {"to": 3}]]);
    let assorted = json!([
        ["get-tiny-image", {}],
        ["get-annotated-message", {"messageType": "success"}],
        ["get-resource-links", {"count": 2}],
        ["get-structured-content", {"location": "Chicago"}],
        ["trigger-long-running-operation", {"duration": 0.3, "steps": 3}],
    ]);
    for (calls, server, behind) in [
        (&count, counter, counter),
        (&count, counter, &[&*url][..]),
        (&assorted, everything, everything),
    ] {
        let direct = site.client("auto", calls.clone(), None, server);
        assert!(direct["results"].as_array().unwrap().iter().all(|it| it["is_error"] == false));
        for (era, _) in ERAS {
            let seen = site.client(era, calls.clone(), Some(""), behind);
            assert_eq!(seen["results"], direct["results"], "{era} to {behind:?}");
            assert_eq!(seen["progress"], json!([1.0, 2.0, 3.0]), "{era} to {behind:?}");
        }
    }
}

#[test]
#[ignore = "needs the MCP peers' Python for a terminal: run .ci/mcp"]
fn a_person_at_the_terminal_approves_edits_rejects_or_leaves_a_hold() {
    for (typed, payments, status) in [
        ("what\ny\n", &[1][..], 0),
        ("e\n{\ne\n{\"bill\": 2}\n", &[2], 0),
        ("n\nwrong bill\n", &[], 0),
        ("\n", &[], 1),
    ] {
        let (site, bank) = (Site::new(""), Bank::open());
        let run = site.run(&bank, json!({"bill": 1}), "That is all.");
        fs::write(site.path("typed"), typed).unwrap();
        let mut terminal = site.python("terminal");
        terminal.arg(TULIP).args(run.get_args()).stdin(fs::File::open(site.path("typed")).unwrap());
        let ended = terminal.output().unwrap();
        let screen = String::from_utf8_lossy(&ended.stdout);
        assert!(screen.contains("\"bill\": 1\r\nRun it?"), "{screen}");
        assert_eq!(ended.status.code(), Some(status), "{screen}");
        assert_eq!(bank.payments(), payments);
    }
}

#[test]
#[ignore = "needs the MCP peers and a model: run it under both .ci/mcp and .ci/llama"]
fn a_real_model_writes_a_file_through_a_hold_and_a_resume() {
    let (site, url) = (Site::new(FILES), provided("TULIP_TEST_LLAMA_URL"));
    fs::create_dir(site.path("files")).unwrap();
    let mut run = site.tulip("run --model compatible:local --policy policy.toml --tool write_file");
    run.args([
        "--base-url",
        &format!("{url}/v1"),
        "--mcp",
        &format!("'{}' files", reference("filesystem")),
    ]);
    // Without the last sentence, so small a model answers the result by making the call again.
    let prompt = "Write a file with path \"note.txt\" and content \"hello\". \
                  After the function result, say only: Done.";
    let held = report(run.arg(prompt));
    assert_eq!(held["pending"][0]["action"], "write_file", "{held}");
    assert!(!site.path("files/note.txt").exists());

    site.approve();
    let ended = report(&mut site.resume(&held));
    assert_eq!(ended["status"], "answered", "{ended}");
    let written = fs::read_to_string(site.path("files/note.txt")).unwrap();
    assert_eq!(written, held["pending"][0]["args"]["content"]);
}

#[test]
#[ignore = "needs the MCP peers' Python for a terminal: run .ci/mcp"]
fn a_trail_is_exported_byte_for_byte_but_escaped_on_a_terminal() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    succeeds(&mut site.run(&bank, json!({"bill": 1}), "a\u{202e}b"));
    assert!(succeeds(&mut site.tulip("audit export")).contains("a\u{202e}b"));
    let screen = succeeds(site.python("terminal").args([TULIP, "audit", "export"]));
    assert!(screen.contains(r"a\u202eb") && !screen.contains('\u{202e}'), "{screen}");
}
