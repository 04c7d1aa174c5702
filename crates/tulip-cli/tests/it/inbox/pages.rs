//! The pages and their forms, as a browser with no scripts uses them.

use serde_json::json;

use super::{World, refund};

#[test]
fn markup_and_invisible_characters_are_shown_as_text_on_every_page() {
    const TEXT: &str = "</textarea><i>\u{202e}\u{1b}\u{200b}";

    let world = World::new();
    let args = json!({ TEXT: TEXT, "nested": [TEXT], "password": "hunter2" });
    let hold = format!("/holds/{}", world.waiting(TEXT, &args));
    let doubt = format!("/doubts/{}", world.waiting("send_mail", &args));
    let (token, server) = (world.token("alice"), world.serve());
    let session = server.sign_in(&token);

    let mut pages = Vec::from(["/", "/doubts", &hold, &doubt].map(|path| session.get(path)));
    pages.push(session.post(&hold, "edit", TEXT));
    assert_eq!(session.post(&hold, "reject", TEXT).status(), 303);
    pages.push(session.get(&hold));
    pages.push(super::eventually(|| {
        Some(session.get("/activity")).filter(|it| it.body.contains("Rejected"))
    }));
    for page in pages {
        assert!(page.body.contains(r"\u202e\u001b\u200b") && page.body.contains("&#60;i&#62;"));
        assert!(!page.body.contains(['\u{202e}', '\u{1b}', '\u{200b}']));
        assert!(
            ["<i>", "<b>", "hunter2"].iter().all(|it| !page.body.contains(it)),
            "{}",
            page.body
        );
    }
}

#[test]
fn a_refused_edit_is_given_back_as_it_was_typed() {
    let world = World::new();
    let path = format!("/holds/{}", world.waiting("issue_refund", &refund(900)));
    let (token, server) = (world.token("alice"), world.serve());
    let session = server.sign_in(&token);

    let refused = session.post(&path, "edit", "{\r\n  amount: 500\r\n}");
    assert_eq!(refused.status(), 400);
    assert!(refused.between(r#"role="alert">"#, "</p>").contains("line 2"));
    assert_eq!(refused.between(r#""edit-hint" required>"#, "</textarea>"), "\n{\n  amount: 500\n}");
    assert_eq!(
        session.post(&path, "edit", "\u{feff}{\r\n  \"amount\": 500\r\n}\r\n").status(),
        303
    );
    assert_eq!(world.ran("issue_refund", &refund(900)), refund(500));
}

#[test]
fn a_long_list_is_paged_both_ways_and_a_long_value_is_never_cut_short() {
    let world = World::new();
    let long = format!("{}the end", "line\n".repeat(50_000));
    let first = world.waiting("write_file", &json!({ "content": long }));
    let ids = Vec::from_iter((0..110).map(|n| world.waiting("issue_refund", &refund(n))));
    let (token, server) = (world.token("alice"), world.serve());
    let session = server.sign_in(&token);

    let mut page = session.get("/");
    assert!(page.body.len() < 60_000);
    for (step, range) in
        [("next", "51–100"), ("next", "101–111"), ("previous", "51–100"), ("previous", "1–50")]
    {
        let link = page.between(&format!(r#"id="{step}""#), "\">").split_once("href=\"").unwrap().1;
        page = session.get(&format!("/{}", link.replace("&amp;", "&")));
        assert_eq!(page.between(r#"class="range">"#, " of 111<"), range);
    }

    let whole = session.get(&format!("/holds/{first}"));
    assert!(whole.between(r#"id="arguments""#, "</section>").contains("<br>the end"));
    assert!(session.get(&format!("/holds/{first}?update")).body.len() < 10_000);
    assert_eq!(
        session.get(&format!("/holds/{first}/next")).header("location"),
        format!("{}/holds/{}", session.root, ids[0])
    );
}

#[test]
fn an_approval_is_revoked_from_its_page_the_api_or_the_command_and_its_call_never_runs() {
    let world = World::new();
    let (token, server) = (world.token("alice"), world.serve());
    let session = server.sign_in(&token);
    let [page, api, command] = [1, 2, 3].map(|n| world.waiting("issue_refund", &refund(n)));
    for id in [&page, &api, &command] {
        world.run(&["approvals", "approve", id, "--as", "bob"]);
    }

    let page = format!("/holds/{page}");
    assert!(session.get(&page).body.contains(r#"name="choice" value="revoke""#));
    session.post(&page, "revoke", "A slip.");
    server.api(&token, &format!("POST /api/holds/{api}/revoke"), r#"{"reason": "A slip."}"#);
    world.run(&["approvals", "revoke", &command, "--as", "bob", "--reason", "A slip."]);
    for outcome in [1, 2, 3].map(|n| json!(world.call("issue_refund", &refund(n)))) {
        assert!(outcome["refused"]["reason"].as_str().unwrap().contains("A slip."), "{outcome}");
    }
}
