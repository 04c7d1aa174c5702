//! `tulip mcp` and `tulip policy init`.

use super::*;

#[test]
fn killing_the_gateway_mid_call_leaves_a_doubt_and_the_retry_does_not_reach_the_server() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let mut gateway = site.gateway("--timeout 2s", &bank);
    gateway.start_paying(Bank::HANGS);
    bank.first_headers();
    drop(gateway);

    let mut gateway = site.gateway("", &bank);
    assert!(gateway.pay(Bank::HANGS).starts_with("This call was not run. An identical call"));
    let id = site.awaits("in_doubt");
    assert!(gateway.pay(Bank::HANGS).contains(&id));
    assert_eq!(bank.payments(), [Bank::HANGS]);
}

#[test]
fn a_gateway_that_is_asked_to_end_mid_call_records_the_doubt_before_it_does() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let mut gateway = site.gateway("", &bank);
    gateway.start_paying(Bank::HANGS);
    bank.first_headers();
    assert_eq!(gateway.process.terminate(), Some(0));
    assert_eq!(site.waiting()[0]["status"], "in_doubt");
    assert!(fs::read_to_string(site.path("state/audit.jsonl")).unwrap().contains("in_doubt"));
}

#[test]
fn eight_gateways_that_share_a_state_spend_an_approval_once() {
    let (site, bank) = (Site::new(""), Bank::open());
    let mut gateways = [(); 8].map(|()| site.gateway("--wait 0", &bank));
    for round in 1..=3 {
        assert!(gateways[0].pay(1).contains(&site.awaits("pending")));
        site.approve();
        gateways.iter_mut().for_each(|gateway| gateway.start_paying(1));
        let texts = gateways.each_mut().map(Gateway::text);
        assert_eq!(texts.iter().filter(|text| *text == "Paid bill 1.").count(), 1, "{texts:?}");
        assert_eq!(bank.payments().len(), round);
    }
    succeeds(&mut site.tulip("audit verify state/audit.jsonl"));
}

#[test]
fn a_waiting_call_runs_when_another_process_approves_it() {
    let (site, bank) = (Site::new(""), Bank::open());
    let mut gateway = site.gateway("--wait 5m --principal clerk", &bank);
    gateway.start_paying(1);
    site.awaits("pending");
    assert_eq!(site.waiting()[0]["principal"], "clerk");
    site.approve();
    assert_eq!(gateway.text(), "Paid bill 1.");
}

#[test]
fn a_call_that_gets_an_http_error_or_a_redirect_is_in_doubt_and_is_not_sent_again() {
    for status in Bank::STATUSES {
        let (site, bank) = (Site::new(ALLOW), Bank::open());
        let text = site.gateway("", &bank).pay(status);
        assert!(text.starts_with("This call is in doubt") && !text.contains("/mcp"), "{text}");
        assert_eq!(bank.payments(), [status]);
    }
}

#[test]
fn a_url_gets_the_header_that_was_named_and_a_command_only_the_variables() {
    let (site, bank) = (Site::new(ALLOW), Bank::open());
    let mut command = site.tulip("mcp --policy policy.toml --header Authorization=BANK --");
    command.arg(&bank.url).env("BANK", "Bearer b4nk");
    Gateway::start(command).pay(1);
    assert!(bank.first_headers().contains("authorization: Bearer b4nk"));

    let mut command = site.tulip("mcp --policy policy.toml --env NAMED -- sh -c");
    command
        .arg(r"env > seen; printf 'no \033[2J' >&2")
        .env("NAMED", "yes")
        .env("OPENAI_API_KEY", "k3y");
    let said = complaint(&mut command);
    assert!(said.starts_with("no \\u001b[2J\n") && said.contains("without answering"), "{said}");
    let seen = fs::read_to_string(site.path("seen")).unwrap();
    assert!(
        seen.contains("NAMED=yes") && !seen.contains("k3y") && !seen.contains("TULIP"),
        "{seen}"
    );
}

#[test]
fn what_keeps_a_gateway_from_starting_is_named() {
    let bank = Bank::open();
    let rule =
        |when| format!("[[rule]]\nname = 'r'\naction = 'pay'\nverdict = 'allow'\nwhen = '{when}'");
    for (policy, rest, cause) in [
        (rule("from_user(args.bill)"), &*bank.url, "policy.toml:5: the rule `r` uses `from_user`"),
        (rule("args.bil > 1"), &bank.url, "did you mean `bill`"),
        (ALLOW.into(), "./no-such-server", "no-such-server: cannot start it"),
        (ALLOW.into(), "--env UNSET -- sh", "--env: UNSET"),
        (ALLOW.into(), "--env KEY=s3cret -- sh", "not a value"),
        (ALLOW.into(), "--wait soon -- sh", "such as 30s"),
        (ALLOW.into(), "--timeout 1e19 -- sh", "at most 720h"),
    ] {
        let said =
            complaint(&mut Site::new(&policy).tulip(&format!("mcp --policy policy.toml {rest}")));
        assert!(said.contains(cause) && !said.contains("s3cret"), "{said}");
    }
}

#[test]
fn a_drafted_policy_loads_and_holds_everything_whatever_the_server_says() {
    let (site, bank) = (Site::new(""), Bank::open());
    let draft = succeeds(site.tulip("policy init --").arg(&bank.url));
    assert!(draft.contains("# Arguments: bill (integer), pin (optional string)."), "{draft}");
    let settings =
        Vec::from_iter(draft.lines().filter(|it| !it.is_empty() && !it.starts_with('#')));
    let expected =
        "default = \"hold\"\n[[rule]]\nname = \"pay\"\naction = \"pay\"\nverdict = \"hold\"";
    assert_eq!(settings.join("\n"), expected);

    fs::write(site.path("policy.toml"), draft).unwrap();
    assert!(site.gateway("--wait 0", &bank).pay(1).contains("nothing ran"));
}
