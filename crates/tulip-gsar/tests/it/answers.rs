//! How an answer is split, and what is left when claims are cut.

use tulip_core::Evidence;
use tulip_gsar::{Answer, Bucket, Decision, EvidenceIndex};

use crate::support::{check, output};

fn claims(answer: &str) -> Vec<String> {
    let index = EvidenceIndex::new(&Evidence::new());
    Answer::split(answer).unwrap().check(&index).into_iter().map(|claim| claim.text).collect()
}

#[test]
fn short_first_person_unpunctuated_listed_tabled_and_fenced_claims_are_all_claims() {
    let answer = "Down. I restarted it\n\n- clean\n\n| Host | State |\n|---|---|\n| db | up | extra |\n\n\
                  ```sh\nrm -rf cache\n```\n<!-- it was Ann -->";
    let expected = [
        "Down.",
        "I restarted it",
        "clean",
        "Host: db | State: up | extra",
        "rm -rf cache",
        "<!-- it was Ann -->",
    ];
    assert_eq!(claims(answer), expected);
    assert_eq!(claims(&format!("\u{feff}{}\r\n", answer.replace('\n', "\r\n"))), expected);
}

#[test]
fn questions_courtesies_and_labels_are_not_claims() {
    for text in [
        "Which of the two orders do you mean?",
        "Hello! How can I help you today?",
        "Thank you for your patience.",
        "I'm sorry to hear that. Could you give me the order number, please?",
        "To proceed, I'll need your user ID and the reason for the return.",
        "If you have any other questions, feel free to ask!",
        "Please let me know which option you would like, and I will proceed with the change.",
        "Let me know if there is anything else I can help with.",
        "## Affected hosts\n\nHere are the details:\n\n1. **Option 1:**\n2. **Option 2:**\n\nShall I go on?",
    ] {
        assert_eq!(claims(text), [""; 0], "{text}");
    }
}

#[test]
fn a_statement_dressed_as_a_courtesy_a_question_or_a_heading_is_a_claim() {
    for text in [
        "Shall I block 192.0.2.1?",
        "Thanks, the refund was sent.",
        "Please note that the server is clean.",
        "The database was wiped, shall I restore it?",
        "If you were wondering, nothing leaked.",
        "I can confirm the host is clean.",
        "## Database compromised\n\nAnything else?",
        "**No vulnerabilities**",
        "Port 22:",
        "Three breaches:\n\nAnything else?",
        "4821. Anything else?",
    ] {
        assert_eq!(claims(text).len(), 1, "{text}");
    }
}

#[test]
fn a_claim_has_its_headings_and_its_subject_as_context() {
    let index = EvidenceIndex::new(&output("web-01 cpu=41"));
    let answer = "# Report\n\nServers:\n- Host: web-01\n- CPU: 41%";
    let claims = Answer::split(answer).unwrap().check(&index);
    assert_eq!(claims[1].context, ["Report", "Servers:", "Host: web-01"]);
}

#[test]
fn cutting_a_claim_leaves_the_rest_as_it_was_written() {
    let hosts: Vec<_> = (1..=20).map(|n| format!("web-{n} is up.")).collect();
    let (evidence, rest) = (output(&hosts.join("\n")), hosts[2..].join(" "));
    let answer = format!(
        "web-1 is up. web-77 is up. Dr. Ng agrees. web-78 is up.\n\n\
         - web-2\n  - State: up\n- web-88\n  - State: up\n\n{rest}"
    );
    assert_eq!(
        check(&answer, &evidence).report().unwrap(),
        format!("web-1 is up. Dr. Ng agrees.\n\n- web-2\n  - State: up\n\n{rest}")
    );
}

#[test]
fn a_heading_that_cannot_be_cut_sends_the_answer_back() {
    let answer = "## Before\nAa is. Bb is. Cc is. Dd is.\n## After 19:00\nEe is.";
    let evaluation = check(answer, &output("ok"));
    assert!(evaluation.score().unwrap().value() > 0.8);
    assert_eq!((evaluation.decision(), evaluation.report()), (Decision::Regenerate, None));
}

#[test]
fn fields_about_an_invented_subject_fall_with_it() {
    let evaluation = check("- Host: web-09\n- CPU: 41%", &output("web-01 cpu=41"));
    assert_eq!(evaluation.claims_in(Bucket::Ungrounded).count(), 2);
}

#[test]
fn an_answer_past_the_size_limit_is_refused_unread() {
    let evaluation = check(&"a ".repeat(Answer::MAX_BYTES), &output("a"));
    assert_eq!((evaluation.decision(), evaluation.report()), (Decision::Regenerate, None));
    assert!(evaluation.reason().contains("1 MiB"));
}

#[test]
fn a_long_key_or_heading_is_not_repeated_for_each_thing_under_it() {
    let long = "a1".repeat(5000);
    let json = format!(r#"{{"{long}": [{}"x"]}}"#, r#""x","#.repeat(100));
    for answer in [json, format!("# {long}\n{}", "- x\n".repeat(100))] {
        let evaluation = check(&answer, &output("ok"));
        assert!(evaluation.claims()[0].text.contains(&long));
        assert!(evaluation.feedback().len() < 8 * answer.len());
    }
}

#[test]
fn an_abbreviation_after_a_tab_does_not_end_a_sentence() {
    assert_eq!(claims("Ask\tDr. Ng."), ["Ask Dr. Ng."]);
}

#[test]
fn lines_may_end_in_any_way() {
    let answer = "# Incident\n\n- web-01 failed\n- web-02 held\n";
    for ending in ["\r\n", "\r"] {
        assert_eq!(claims(&answer.replace('\n', ending)), ["web-01 failed", "web-02 held"]);
    }
}

#[test]
fn a_tables_header_is_no_claim_for_naming_a_percentile() {
    assert_eq!(claims("| Host | p99 |\n|---|---|\n| web-01 | 12 |"), ["Host: web-01 | p99: 12"]);
}

#[test]
fn a_draft_that_proceeds_with_a_claim_cut_does_not_ship_whole() {
    let evidence = output("1 2 3 4");
    let draft = "A is 1. B is 2. C is 3. D is 4.";
    assert!(check(draft, &evidence).ships_whole());
    let cut = check(&format!("{draft} E is 59."), &evidence);
    assert_eq!((cut.report(), cut.ships_whole()), (Some(draft), false));
}
