//! The inbox in headless Chromium. Each test runs the scene of its name in `browser.cjs`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::World;

/// The script prints each call that it wants an agent to make, and reads the outcome.
fn play(scene: &str) {
    let world = World::new();
    let server = world.serve();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/inbox/browser.cjs");
    let mut node = Command::new("node")
        .args([script, scene, &format!("http://{}", server.address), env!("CARGO_BIN_EXE_tulip")])
        .env("TULIP_STATE", world.dir.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut outcomes, calls) = (node.stdin.take().unwrap(), node.stdout.take().unwrap());
    for line in BufReader::new(calls).lines().map(Result::unwrap) {
        let (name, args) = line.split_once(' ').unwrap();
        let outcome = world.call(name, &args.parse().unwrap());
        writeln!(outcomes, "{}", serde_json::json!(outcome)).unwrap();
    }
    assert!(node.wait().unwrap().success());
    world.state.trail().verify().unwrap();
}

#[test]
#[ignore = "needs Chromium and Playwright: run .ci/browser"]
fn an_approver_signs_in_approves_edits_rejects_and_resolves() {
    play("decide");
}

#[test]
#[ignore = "needs Chromium and Playwright: run .ci/browser"]
fn with_no_token_a_revoked_one_or_the_wrong_name_nothing_is_decided() {
    play("refuse");
}

#[test]
#[ignore = "needs Chromium and Playwright: run .ci/browser"]
fn on_a_phone_updates_keep_what_is_typed_the_focus_and_every_button_in_place() {
    play("update");
}

#[test]
#[ignore = "needs Chromium and Playwright: run .ci/browser"]
fn another_port_is_sent_no_cookie_and_yet_a_plain_link_opens_signed_in() {
    play("neighbour");
}
