//! Tokens, sessions, and the checks on where a request came from.

use pollster::block_on;
use serde_json::{Value, json};
use tulip::core::Durability;
use tulip::core::store::Write;

use super::{Server, World, refund};

#[test]
fn a_token_is_stored_hashed_and_its_issue_and_revocation_are_on_the_trail() {
    let world = World::new();
    let (token, _other, _kept) = (world.token(" Alice "), world.token("alice"), world.token("bob"));
    let server = world.serve();
    let cookie = server.sign_in(&format!("\u{feff} {token}\r\n")).cookie;
    for file in std::fs::read_dir(world.dir.path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(&token[6..]) && !text.contains(cookie.split_once('=').unwrap().1));
    }

    let first = world.run(&["token", "list"])[0]["id"].clone();
    assert_eq!(world.run(&["token", "revoke", first.as_str().unwrap()]).len(), 1);
    assert_eq!(world.run(&["token", "revoke", "ALICE"]).len(), 1);
    let listed = world.run(&["token", "list"]);
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| it["revoked"].is_null())),
        [false, false, true]
    );
    assert_eq!(world.recorded("token.issued").len(), 3);
    let revoked = &world.recorded("token.revoked")[0];
    assert_eq!([&revoked["id"], &revoked["approver"]], [&first, &json!("alice")]);

    for bad in
        [["revoke", "alice"], ["add", " "], ["add", "al\u{202e}ice"], ["add", &"a".repeat(257)]]
    {
        let output = world.tulip(&["token"]).args(bad).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{bad:?}");
    }
}

#[test]
fn with_no_live_token_nothing_is_shown_or_decided() {
    let world = World::new();
    let hold = world.waiting("issue_refund", &refund(500));
    let doubt = world.waiting("send_mail", &json!({}));
    let (revoked, server) = (world.token("alice"), world.serve());
    let mut sessions = [(); 2].map(|()| server.sign_in(&revoked));
    assert_eq!(sessions[0].post("/sign-out", "", "").status(), 303);
    assert_eq!(sessions[0].get("/").status(), 401);
    assert_eq!(sessions[1].get("/").status(), 200);
    world.run(&["token", "revoke", "alice"]);
    sessions[0].cookie.clear();

    let (hold, doubt) = (format!("/holds/{hold}"), format!("/doubts/{doubt}"));
    for session in &sessions {
        let pages = ["/", "/doubts", "/activity", &hold, &format!("{hold}/next"), &doubt];
        let posts = [session.post(&hold, "approve", ""), session.post(&doubt, "done", "")];
        for reply in pages.map(|path| session.get(path)).iter().chain(&posts) {
            assert_eq!(reply.status(), 401);
            assert!(
                ["issue_refund", "send_mail", "alice"].iter().all(|it| !reply.body.contains(it))
            );
        }
    }
    assert_eq!(server.form("/sign-in", &[], &[("token", &revoked)]).status(), 401);
    for token in ["", "tulip_0", &revoked] {
        let reads =
            ["/holds", "/doubts", "/activity", &hold, &doubt].map(|it| format!("GET /api{it}"));
        let writes = [(&hold, "approve"), (&hold, "reject"), (&doubt, "resolve")];
        for request in
            reads.into_iter().chain(writes.map(|(it, how)| format!("POST /api{it}/{how}")))
        {
            let (status, body) = server.api(token, &request, "");
            assert_eq!((status, &body["error"]), (401, &json!("unauthorized")), "{request}");
        }
    }
    assert_eq!([world.recorded("vote").len(), world.recorded("resolution").len()], [0, 0]);
    assert!(hold.ends_with(&world.waiting("issue_refund", &refund(500))));
}

#[test]
fn a_session_outlasts_a_restart_but_not_its_expiry() {
    let world = World::new();
    let (token, store) = (world.token("alice"), world.state.store());
    let start = || Server::start(&mut world.serving(&["--url", "https://inbox.example.com"]));
    let (cookie, server) = (start().sign_in(&token).cookie, start());
    let status = || server.send("GET /", &[("Cookie", &cookie)], "").status();
    assert_eq!(status(), 200);

    let sessions = || block_on(store.scan("inbox-session/", None, 9)).unwrap();
    let stored = sessions().remove(0);
    let mut session: Value = serde_json::from_slice(&stored.value).unwrap();
    session["data"]["expires"] = json!("2001-01-01T00:00:00Z");
    let aged = Write::put(stored.key, Some(stored.version), session.to_string().into());
    block_on(store.commit(vec![aged], Durability::Written)).unwrap();
    assert_eq!(status(), 401);
    server.sign_in(&token);
    assert_eq!(sessions().len(), 1);
}

#[test]
fn a_form_counts_only_with_its_own_sessions_proof_and_from_the_inboxs_own_origin() {
    let world = World::new();
    let path = format!("/holds/{}", world.waiting("issue_refund", &refund(500)));
    let (token, server) = (world.token("alice"), world.serve());
    let (session, other) = (server.sign_in(&token), server.sign_in(&token));
    let own = format!("http://{}", server.address);
    let approve = |origin: &str, csrf: &str| {
        let headers = [("Cookie", &*session.cookie), ("Origin", origin)];
        server.form(&path, &headers, &[("csrf", csrf), ("choice", "approve")]).status()
    };

    assert_eq!([approve(&own, ""), approve(&own, &other.csrf)], [403, 403]);
    for origin in ["null", "https://example.com", "http://127.0.0.1:1"] {
        assert_eq!(approve(origin, &session.csrf), 403);
        assert_eq!(
            server.form("/sign-in", &[("Origin", origin)], &[("token", &token)]).status(),
            403
        );
    }
    let with_cookie =
        server.send(&format!("POST /api{path}/approve"), &[("Cookie", &session.cookie)], "");
    assert_eq!(with_cookie.status(), 401);
    assert!(world.recorded("vote").is_empty());
    assert_eq!(approve(&own, &session.csrf), 303);
    assert_eq!(world.ran("issue_refund", &refund(500)), refund(500));
}

#[test]
fn only_loopback_names_and_the_given_url_are_answered_and_always_under_a_strict_policy() {
    let world = World::new();
    let token = world.token("alice");
    let server = Server::start(&mut world.serving(&["--url", "https://Inbox.example.com"]));
    for (host, status) in [
        ("inbox.example.com", 401),
        ("localhost:9000", 401),
        ("[::1]:9000", 401),
        ("example.com", 421),
        ("localhost.example.com", 421),
        ("", 421),
    ] {
        let reply = server.send("GET /", &[("Host", host)], "");
        assert_eq!(reply.status(), status, "{host}");
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_eq!(reply.header("cache-control"), "no-store");
    }

    let proxied = [("Host", "inbox.example.com"), ("Origin", "https://inbox.example.com")];
    for (next, taken) in [("/holds/h-1", "/holds/h-1"), ("//example.com", "/"), ("/?\r\na: b", "/")]
    {
        let reply = server.form("/sign-in", &proxied, &[("token", &token), ("next", next)]);
        let (root, terms) =
            reply.header("set-cookie").split_once("Path=").unwrap().1.split_once("/; ").unwrap();
        assert_eq!(reply.header("location"), format!("{root}{taken}"));
        assert_eq!(terms, "Max-Age=43200; HttpOnly; SameSite=Lax; Secure");
    }
}

#[test]
fn an_unsafe_or_mistyped_setting_stops_it_from_starting() {
    let world = World::new();
    let server = world.serve();
    for (args, cause) in [
        // The port is taken, so not even a broken check could listen beyond loopback.
        (["--listen", &server.address.replace("127.0.0.1", "0.0.0.0")], "--url"),
        (["--listen", &server.address], "cannot listen"),
        (["--url", "inbox.example.com"], "https://"),
        (["--url", "https://example.com/inbox"], "no path"),
        (["--url", "http://inbox.example.com"], "unencrypted"),
        (["--webhook", &format!("http://{}", server.address)], "TULIP_WEBHOOK_SECRET"),
    ] {
        let output = world.tulip(&["serve"]).args(args).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn each_cookie_is_confined_to_a_path_that_only_its_own_session_is_told() {
    let world = World::new();
    let hold = format!("/holds/{}", world.waiting("issue_refund", &refund(500)));
    let doubt = format!("/doubts/{}", world.waiting("send_mail", &json!({})));
    let (token, server) = (world.token("alice"), world.serve());
    let (session, other) = (server.sign_in(&token), server.sign_in(&token));
    assert!(session.root.len() > 24 && session.root != other.root);

    for path in ["/", "/doubts", "/doubts/resolved", "/activity", &hold, &doubt] {
        assert!(!server.send(&format!("GET {path}"), &[], "").body.contains("/s/"));
        let page = session.get(path).body;
        let body = page.split_once("<body>").unwrap().1.replace("/icon.svg", "");
        assert_eq!(body.matches("=\"/").count(), body.matches(&session.root).count(), "{path}");
    }
}

#[test]
fn a_tokens_33rd_session_ends_its_first() {
    let world = World::new();
    let (alice, bob, server) = (world.token("alice"), world.token("bob"), world.serve());
    let bob = server.sign_in(&bob);
    let alice = Vec::from_iter((0..33).map(|_| server.sign_in(&alice)));
    let statuses = [&bob, &alice[0], &alice[1]].map(|session| session.get("/").status());
    assert_eq!(statuses, [200, 401, 200]);
}
