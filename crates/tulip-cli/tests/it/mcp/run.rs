//! `tulip run` and `tulip resume`, with a scripted model.

use super::*;

impl Site {
    /// A run whose model makes this payment and then says `answer`.
    pub(super) fn run(&self, bank: &Bank, arguments: Value, answer: &str) -> Command {
        let (call, text) =
            (json!({"calls": [{"name": "pay", "arguments": arguments}]}), json!({"text": answer}));
        fs::write(self.path("script"), format!("{call}\n{text}\n")).unwrap();
        self.tulip(&format!("run Pay. --model mock:script --policy policy.toml --mcp {}", bank.url))
    }

    pub(super) fn resume(&self, report: &Value) -> Command {
        self.tulip(&format!("resume {}", report["run"].as_str().unwrap()))
    }
}

#[test]
fn a_held_run_is_resumed_by_its_id_alone_from_anywhere_and_pays_once() {
    let (site, bank) = (Site::new(""), Bank::open());
    let held = report(site.run(&bank, json!({"bill": 1}), "Paid.").args(["--principal", "clerk"]));
    assert_eq!((&held["status"], &held["answer"]), (&json!("pending"), &Value::Null));
    assert_eq!(held["pending"][0]["id"], site.awaits("pending"));
    let undecided = site.resume(&held).output().unwrap();
    assert_eq!(undecided.status.code(), Some(1));
    assert!(String::from_utf8(undecided.stdout).unwrap().contains(&site.awaits("pending")));
    assert!(bank.payments().is_empty());

    site.approve();
    let ended = report(site.resume(&held).current_dir(site.path("state")));
    assert_eq!((&ended["status"], &ended["answer"]), (&json!("answered"), &json!("Paid.")));
    assert_eq!(succeeds(&mut site.resume(&held)), "Paid.\n");
    assert_eq!(bank.payments(), [1]);
}

#[test]
fn events_and_answers_show_no_secret_and_no_control_character() {
    let (site, bank) =
        (Site::new("default = 'allow'\n[actions.pay]\nsecret = ['pin']"), Bank::open());
    let ended =
        site.run(&bank, json!({"bill": 1, "pin": "904417"}), "a\u{1b}[2J\nb").output().unwrap();
    assert_eq!(String::from_utf8(ended.stdout).unwrap(), "a\\u001b[2J\nb\n");
    let events = String::from_utf8(ended.stderr).unwrap();
    assert!(events.contains("> pay {\"bill\":1,\"pin\":\"[redacted]\"}\n  pay: done"), "{events}");
}

#[test]
fn an_interrupted_run_leaves_its_call_in_doubt_and_goes_on_once_that_is_resolved() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let mut command = site.run(&bank, json!({"bill": Bank::HANGS}), "Paid.");
    let mut running = Running(command.stderr(Stdio::piped()).spawn().unwrap());
    bank.first_headers();
    assert_eq!(running.terminate(), Some(1));
    let doubt = site.waiting().remove(0);
    let run = json!({"run": doubt["scope"]});
    assert_eq!(report(&mut site.resume(&run))["pending"][0]["status"], "in_doubt");

    succeeds(site.tulip("approvals resolve --done --as alice").arg(doubt["id"].as_str().unwrap()));
    assert_eq!(succeeds(&mut site.resume(&run)), "Paid.\n");
    assert_eq!(bank.payments(), [Bank::HANGS]);
}

#[test]
fn grounding_stays_on_across_a_resume() {
    let (site, bank) = (Site::new(""), Bank::open());
    let held = report(site.run(&bank, json!({"bill": 1}), "I paid bill 977.").arg("--grounding"));
    site.approve();
    let ended = site.resume(&held).output().unwrap();
    assert!(!ended.status.success() && !String::from_utf8(ended.stdout).unwrap().contains("977"));
    assert_eq!(bank.payments(), [1]);
}

#[test]
fn an_unknown_run_or_tool_is_named() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let said = complaint(site.run(&bank, json!({}), "").args(["--tool", "pai"]));
    assert!(said.contains("no server has `pai`"), "{said}");
    assert!(complaint(&mut site.tulip("resume run-7")).contains("no run run-7"));
}

#[test]
fn a_state_neither_holds_nor_chooses_what_another_user_resumes_with() {
    let (site, mut bank) = (Site::new(""), Bank::open());
    bank.url += "?key=s3cret";
    let held = report(site.run(&bank, json!({"bill": 1}), "Paid.").args(["--principal", "clerk"]));
    for file in fs::read_dir(site.path("state")).unwrap() {
        let text = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains("s3cret") && !text.contains("policy.toml"));
    }
    site.approve();

    let as_another = |options: &str| {
        let mut resume = site.resume(&held);
        resume.env("XDG_STATE_HOME", site.path("another")).args(options.split_whitespace());
        resume
    };
    let some = "--model mock:script --policy policy.toml";
    for options in ["", some] {
        assert!(complaint(&mut as_another(options)).contains("--model, --policy and --mcp"));
    }
    assert!(bank.payments().is_empty());
    // The approval is the clerk's, so the principal came from the state.
    assert_eq!(succeeds(&mut as_another(&format!("{some} --mcp {}", bank.url))), "Paid.\n");
    assert_eq!(bank.payments(), [1]);
}

#[test]
fn a_secret_goes_to_one_server_and_no_other() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let run = |options: &str| {
        let mut run = site.run(&bank, json!({}), "");
        run.args(["--mcp", "sh -c 'env > seen'", "--mcp", "sh"]).args(options.split_whitespace());
        complaint(run.env("SECOND", "s3cond").env("THIRD", "th1rd"))
    };
    assert!(run("--env SECOND").contains("--env: more than one --mcp is a command"));
    assert!(run("--env 1:SECOND").contains("--env: it is for no --mcp that is a command"));
    assert!(run("--header 2:a=SECOND").contains("--header: it is for no --mcp that is a URL"));
    assert!(run("--env 2:SECOND --env 3:THIRD").contains("without answering"));
    let seen = fs::read_to_string(site.path("seen")).unwrap();
    assert!(seen.contains("SECOND=s3cond") && !seen.contains("th1rd"), "{seen}");
}
