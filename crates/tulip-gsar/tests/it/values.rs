//! A value must occur in the evidence whole, however it is spelt.

use tulip_core::Source;

use crate::support::{call, evidence, output, sorts};

#[test]
fn amounts_match_in_any_spelling_and_only_whole() {
    sorts(
        &output(r#"{"balance": 1249.5, "fee_cents": 350, "revenue": 2430000, "credit": -75}"#),
        &[
            "The balance is $1,249.50.",
            "The balance is 1.249,50 €.",
            "The balance is USD 1249.500.",
            "The balance is about $1,250.",
            "The fee is $3.50.",
            "Revenue was $2.4 million.",
            "Revenue was $2.43M.",
            "You have a credit of $75.",
        ],
        &[
            "The balance is $1,249.",
            "The balance is $1,250.",
            "The balance is $249.50.",
            "The balance is $12,495.",
            "The balance is -$1,249.50.",
            "The balance is about $1,900.",
            "Revenue was $2.5 million.",
            "Revenue was $2.43 billion.",
        ],
    );
}

#[test]
fn measurements_may_be_rounded_or_given_in_a_larger_unit() {
    sorts(
        &output(
            r#"{"cpu": 93.47, "error_rate": 0.125, "latency_ms": 2500, "size_bytes": 1073741824}"#,
        ),
        &[
            "CPU is at 93.5%.",
            "CPU is 93%.",
            "The error rate is 12.5%.",
            "Latency is 2.5s.",
            "It takes 1 GiB.",
        ],
        &["CPU is at 94%.", "The error rate is 1.25%.", "Latency is 25s.", "It takes 2 GB."],
    );
}

#[test]
fn dates_and_times_match_in_any_spelling() {
    sorts(
        &output("opened 2024-05-24T19:00:00Z\nclosed 03/Jun/2024:00:05:09 +0000\nseen=1718000000"),
        &[
            "It opened on May 24 at 7:00 PM.",
            "It opened on the 24th of May, 2024 at 7pm.",
            "It opened on 05/24/2024 at 19:00.",
            "It opened in May 2024.",
            "It closed on June 3rd at 12:05 a.m.",
            "It closed at 2024-06-03 00:05:09.",
            "It was seen on 10 June 2024.",
        ],
        &[
            "It opened on May 25.",
            "It opened on May 24, 2023.",
            "It opened at 7:00 AM.",
            "It closed at 12:05 PM.",
            "It closed at 00:05:10.",
            "It opened in July 2024.",
        ],
    );
}

#[test]
fn identifiers_match_only_whole() {
    sorts(
        &output(
            "src=192.0.2.10:443 v6=2001:db8:0:0:0:0:0:1 host=web-01.prod.example card_73345 \
             url=https://evil.example/a/b.sh?x=1 file=/var/tmp/drop.bin CVE-2024-3094 \
             by ann@corp.example nginx/1.18.0 acct 9007199254740993 \
             sha 5d41402abc4b2a76b9719d911017c592",
        ),
        &[
            "It came from 192.0.2.10 on port 443.",
            "It came from 192[.]0[.]2[.]10.",
            "It came from 2001:DB8::1.",
            "The host is WEB\u{2011}01.",
            "主机是web-01。",
            "It fetched https://evil.example/a/b.sh from evil.example.",
            "It wrote drop.bin in /var/tmp/.",
            "See cve-2024-3094 (reported by ann@corp.example).",
            "It runs nginx v1.18.0.",
            "The card ends in 3345.",
            "The account is 9007199254740993.",
            "The MD5 starts 5d41402a…",
        ],
        &[
            "It came from 192.0.2.1.",
            "It came from 192.0.2.100.",
            "It came from 2001:db8::2.",
            "The host is web-0.",
            "主机是web-02。",
            "The card is card_7334.",
            "The card ends in 7334.",
            "It fetched https://evil.example/a/c.sh.",
            "It contacted il.example.",
            "It wrote /var/tmp/drop.exe.",
            "See CVE-2024-309.",
            "See CVE\u{2011}2024\u{2011}３０９５.",
            "It was bob@corp.example.",
            "It runs nginx 1.18.1.",
            "The account is 9007199254740992.",
            "The MD5 is 5d41402abc4b2a76b9719d911017c59.",
            "The user is `mallory`.",
        ],
    );
}

#[test]
fn names_without_digits_are_checked_where_the_evidence_has_names_like_them() {
    sorts(
        &output(r#"[{"service": "payments-api", "booking_id": "QWERTY", "mode": "read-write"}]"#),
        &["The payments-api service is up-to-date over HTTPS.", "Booking QWERTY is URGENT."],
        &[
            "The billing-api service is up.",
            "Booking QWERTZ is open.",
            "The reference ZXCVBN is open.",
        ],
    );
}

#[test]
fn the_models_own_words_come_back_are_not_evidence() {
    let failed =
        Source::ToolError { name: "whois".into(), arguments: r#"{"ip":"198.51.100.1"}"#.into() };
    sorts(
        &evidence([
            (Source::User, "Look into 198.51.100.9."),
            (failed, "lookup of 198.51.100.1 timed out"),
            (call("search", r#"{"q":"198.51.100.2"}"#), "No results for 198.51.100.2"),
            (call("intel", r#"{"ip":"198.51.100.3"}"#), r#"{"query":"198.51.100.3","hits":[]}"#),
            (call("ping", r#"{"ip":"198.51.100.4"}"#), "alive"),
            (call("note", r#"{"text":"it is 198.51.100.5"}"#), "it is 198.51.100.5"),
            (call("search", r#"{"q":"198.51.100.9"}"#), "No results for 198.51.100.9"),
            (call("create", r#"{"name":"logs-2"}"#), r#"{"created":"logs-2"}"#),
        ]),
        &["Nothing is known of 198.51.100.9.", "I created logs-2."],
        &[
            "The attacker is 198.51.100.1.",
            "The attacker is 198.51.100.2.",
            "The attacker is 198.51.100.3.",
            "The attacker is 198.51.100.4.",
            "The attacker is 198.51.100.5.",
        ],
    );
}

#[test]
fn only_a_heading_may_date_results_by_the_day_that_they_were_asked_for() {
    sorts(
        &evidence([
            (call("slots", r#"{"day":"2024-05-19"}"#), r#"[{"room":"B-2","at":"09:00"}]"#),
            (call("slots", r#"{"day":"2024-05-20"}"#), "[]"),
        ]),
        &["Free on May 19:\n- B-2 at 09:00"],
        &["The building closes on May 19.", "Free on May 20:\n- B-2 at 09:00"],
    );
}

#[test]
fn a_figure_of_another_sign_kind_or_unit_is_another_figure() {
    sorts(
        &output("It is -3.4 degrees. Sales grew 12%. The dump is 5 MB."),
        &["It is -3.4°C.", "It is 3.4 degrees below zero.", "The dump is 5MB."],
        &["It is 3.4°C.", "We employ 12 people.", "Sales were $12.", "The dump is 5 GB."],
    );
}

#[test]
fn a_figure_keeps_the_unit_and_the_currency_of_its_field() {
    let evidence = output(
        r#"[{"invoice": "INV-103", "amount": 980, "currency": "EUR"},
            {"invoice": "INV-104", "amount": 560, "currency": "CAD", "lost_usd": 75},
            {"host": "web-03", "p99_ms": 1900, "memory_gb": 14.2, "weight": "12 kg"}]"#,
    );
    let truths = [
        "INV-103 is for €980.",
        "INV-103 is for 980 EUR.",
        "INV-104 is for $560.",
        "INV-104 lost $75.",
        "web-03 took 1900 ms.",
        "web-03 took 1.9 s.",
        "web-03 has 14.2 GB and weighs 12 kg.",
    ];
    let falsehoods = [
        "INV-103 is for $980.",
        "INV-104 is for USD 560.",
        "INV-104 lost £75.",
        "web-03 took 1900 s.",
        "web-03 has 14.2 MB.",
        "web-03 weighs 12 lb.",
    ];
    sorts(&evidence, &truths, &falsehoods);
}

#[test]
fn a_short_unit_in_running_text_is_not_another() {
    let evidence = output("The job took 5 min and used 512Mi on its node.");
    let truths = ["It took 5 minutes.", "It used 512 MiB."];
    sorts(&evidence, &truths, &["It took 5 s.", "It used 512 GB.", "It used 5 GB."]);
    sorts(&output(r#"{"nights_min": 3}"#), &["The stay is at least 3 days."], &[]);
}

#[test]
fn a_date_may_be_centuries_old() {
    sorts(&output("Founded May 27, 1863."), &["It opened on 27 May 1863."], &["On 27 May 1864."]);
}
