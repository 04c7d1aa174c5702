//! A value must occur in the record that its claim is about.

use std::fmt::Write;

use tulip_core::Source;
use tulip_gsar::{Answer, Bucket, EvidenceIndex, ExactJudge, GsarEvaluator};

use crate::support::{call, check, evidence, output, sorts};

#[test]
fn the_same_records_are_found_in_every_format() {
    let formats = [
        r#"[{"host":"web-01","cpu":41,"memory":63},{"host":"db-02","cpu":97,"memory":28}]"#,
        r#"{"web-01":{"cpu":41,"memory":63},"db-02":{"cpu":97,"memory":28}}"#,
        r#"{"stdout":"host=web-01 cpu=41 memory=63\nhost=db-02 cpu=97 memory=28\n"}"#,
        "{\"host\":\"web-01\",\"cpu\":41,\"memory\":63}\n{\"host\":\"db-02\",\"cpu\":97,\"memory\":28}",
        "\u{feff}host,cpu,memory\r\n\"web-01\",41,63\r\ndb-02,97,28\r\n\r\n",
        "host\tcpu\tmemory\nweb-01\t41\t63\ndb-02\t97\t28",
        "| Host | CPU | Memory |\n|---|---|---|\n| web-01 | 41% | 63% |\n| db-02 | 97% | 28% |",
        "NAME     CPU   MEMORY\nweb-01   41%   63%\ndb-02    97%   28%",
        "host: web-01\ncpu: 41\nmemory: 63\n\nhost: db-02\ncpu: 97\nmemory: 28",
        "- host: web-01\n  cpu: 41\n  memory: 63\n- host: db-02\n  cpu: 97\n  memory: 28",
        "hosts:\r\n  web-01:\r\n    cpu: 41\r\n    memory: 63\r\n\r\n  db-02:\r\n    cpu: 97\r\n    memory: 28",
        "---\n# Load\nhosts:\n- host: web-01\n  cpu: 41\n  memory: 63\n- host: 'db-02'\n  cpu: 97\n  memory: 28",
        "10:00:01 web-01 cpu: 41%, memory: 63%\n10:00:02 db-02 cpu: 97%, memory: 28%",
    ];
    for format in formats {
        println!("{format}");
        sorts(
            &output(format),
            &[
                "web-01 is at 41% CPU and db-02 is at 97%.",
                "CPU is 41% on web-01 and 97% on db-02.",
                "web-01 and db-02 are at 41% and 97% respectively.",
                "db-02 is busy. Its CPU is at 97%, while the other host is at 41%.",
                "db-02 has CPU at 97% and memory at 28%.",
                "## db-02\n- CPU: 97%\n- Memory: 28%",
                "- Host: web-01\n- CPU: 41%\n- Host: db-02\n- CPU: 97%",
                "| Host | CPU |\n|--|--|\n| web-01 | 41% |\n| db-02 | 97% |",
                r#"{"hosts": [{"cpu": 97, "name": "db-02"}]}"#,
            ],
            &[
                "web-01 is at 97% CPU.",
                "web-01 is at 97% and db-02 is at 41%.",
                "web-01 is busy. Its CPU is at 97%.",
                "The CPU of db-02 is 28%.",
                "## db-02\n- CPU: 41%",
                "## db-02\n- Memory: 97%",
                "- Host: web-01\n- CPU: 97%\n- Host: db-02\n- CPU: 41%",
                "| Host | CPU |\n|--|--|\n| web-01 | 97% |",
                r#"{"hosts": [{"cpu": 41, "name": "db-02"}]}"#,
            ],
        );
    }
}

#[test]
fn a_line_of_a_scanners_report_is_about_the_host_above_it() {
    sorts(
        &output(
            "Nmap scan report for 10.0.0.5\nHost is up (0.0012s latency).\n\
             PORT     STATE SERVICE VERSION\n22/tcp   open  ssh     OpenSSH 8.2p1\n\
             443/tcp  open  https   nginx 1.18.0\n\n\
             Nmap scan report for 10.0.0.6\nHost is up (0.0020s latency).\n\
             PORT     STATE SERVICE VERSION\n3306/tcp open  mysql   MySQL 5.7.33\n",
        ),
        &[
            "10.0.0.5 has ports 22 and 443 open.",
            "10.0.0.5 runs OpenSSH 8.2p1 on port 22, and 10.0.0.6 runs MySQL 5.7.33 on port 3306.",
            "10.0.0.5 does not expose port 3306.",
            "Both 10.0.0.5 and 10.0.0.6 are up.",
        ],
        &[
            "10.0.0.5 has port 3306 open.",
            "10.0.0.6 runs nginx 1.18.0.",
            "10.0.0.5 runs nginx 1.18.0 on port 22.",
        ],
    );
}

#[test]
fn a_line_of_a_log_stands_alone() {
    sorts(
        &output(
            "Mar  3 03:14:07 bastion sshd[811]: Failed password for root from 203.0.113.9 port 52211\n\
             Mar  3 03:14:09 bastion sshd[811]: Failed password for root from 203.0.113.9 port 52213\n\
             Mar  3 03:15:30 bastion sshd[815]: Accepted password for deploy from 203.0.113.9 port 52300\n\
             Mar  3 03:16:02 bastion sudo: deploy : COMMAND=/usr/bin/curl\n\
             Mar  3 08:01:44 bastion sshd[990]: Accepted publickey for ann from 198.51.100.7 port 40022",
        ),
        &[
            "203.0.113.9 logged in at 03:15:30 on March 3 and ran /usr/bin/curl at 03:16.",
            "There were 2 failed logins from 203.0.113.9 between 03:14:07 and 03:14:09.",
            "Logins came from two IP addresses.",
        ],
        &[
            "203.0.113.9 logged in at 08:01.",
            "198.51.100.7 connected from port 52300.",
            "203.0.113.9 made 52211 attempts.",
            "There were 7 failed logins from 203.0.113.9.",
        ],
    );
}

#[test]
fn results_of_separate_calls_are_separate_records_and_can_be_joined() {
    sorts(
        &evidence([
            (Source::System, "Refunds take 5 to 7 business days. Vouchers are worth $200."),
            (Source::User, "What about orders 4821 and 4822?"),
            (
                call("get_order", r#"{"id":4821}"#),
                r#"{"id":4821,"price":80,"customer":"C-17","items":[{"id":7,"sku":"KB-9"}]}"#,
            ),
            (call("get_order", r#"{"id":4822}"#), r#"{"id":4822,"price":200,"customer":"C-18"}"#),
            (
                call("get_customer", r#"{"id":"C-17"}"#),
                r#"{"id":"C-17","email":"ann@corp.example"}"#,
            ),
        ]),
        &[
            "Order 4821 cost $80 and holds KB-9.",
            "Order #4821 belongs to C-17, whose address is ann@corp.example.",
            "A refund of order 4821 would take 5-7 business days.",
        ],
        &["Order 4821 cost $200.", "Order 4822 belongs to C-17.", "Order 4823 cost $80."],
    );
}

#[test]
fn records_are_told_apart_by_plain_names_and_by_dates() {
    for format in [
        r#"[{"name":"Alice Ng","owes":500},{"name":"Bob","owes":300}]"#,
        "Alice owes $500.\nBob owes $300.",
        r#"{"alice": 500, "bob": 300}"#,
    ] {
        let name = if format.contains("Ng") { "Alice Ng" } else { "Alice" };
        let says = |amount| format!("{name} owes ${amount}.");
        sorts(&output(format), &[&says(500), "Bob owes $300."], &[&says(300)]);
    }
    sorts(
        &output("date,revenue\n2024-05-23,910\n2024-05-24,1200"),
        &["On May 24 revenue was $1,200, up from $910.", "Revenue was $910 on May 23."],
        &["On May 24 revenue was $910."],
    );
}

fn large_log(bytes: usize) -> String {
    let mut log = String::new();
    for n in (0..).take_while(|n| n * 64 < bytes) {
        let (status, time) = (200 + n % 2 * 4, n % 997);
        writeln!(log, "2024-05-24T10:00:00Z request req-{n:06} status {status} took {time} ms")
            .unwrap();
    }
    log + "2024-05-24T11:30:00Z disk of node-7 reached 98% after the backup"
}

#[test]
fn large_evidence_does_not_justify_every_number() {
    sorts(
        &output(&large_log(200_000)),
        &["The disk of node-7 reached 98%.\n\nreq-002001 returned status 204 in 7 ms."],
        &[
            "The disk of node-7 reached 97%.",
            "req-002001 returned status 200.",
            "We lost 640 customers.",
        ],
    );
}

#[test]
fn the_record_that_bears_on_a_claim_is_selected_with_what_is_needed_to_read_it() {
    let rows: String = (0..500).map(|n| format!("web-{n},{}\n", n % 90)).collect();
    let json =
        r#"{"site": "Leeds", "racks": [{"rack": "A1", "fans": 4}, {"rack": "B2", "fans": 6}]}"#;
    let table = format!("host,cpu\n{rows}");
    let index =
        EvidenceIndex::new(&evidence([(call("top", "{}"), &*table), (call("dc", "{}"), json)]));
    let claims = Answer::split("web-499 is at 49% CPU. Rack B2 has 6 fans.").unwrap().check(&index);
    let best = claims.iter().map(|claim| index.select(claim, 0).remove(0));
    assert_eq!(
        best.map(|excerpt| (excerpt.item.id.as_str(), excerpt.text)).collect::<Vec<_>>(),
        [
            ("e1", "host,cpu\nweb-499,49".to_owned()),
            ("e2", "site: Leeds\nracks:\n{\"rack\": \"B2\", \"fans\": 6}".to_owned())
        ]
    );
}

#[test]
fn the_exact_checks_alone_ground_only_what_one_record_reads_out() {
    let evidence = output(
        r#"[{"host":"web-01","status":"not healthy","compromised":false,"src":"10.0.0.1","dst":"10.0.0.2","cpu":41},
            {"host":"web-02","status":"healthy","free_disk":7}]"#,
    );
    let grounds = |claim| {
        let evaluation = pollster::block_on(GsarEvaluator::new(ExactJudge).check(claim, &evidence));
        evaluation.claims()[0].verdict == Bucket::Grounded
    };
    for claim in
        ["The CPU of web-01 is 41%.", "Host web-02 has status healthy.", "web-01 has 41% CPU"]
    {
        assert!(grounds(claim), "{claim}");
    }
    for claim in [
        "web-01 is compromised.",
        "web-01 has status healthy.",
        "web-01 has src 10.0.0.2 and dst 10.0.0.1.",
        "The CPU of web-01 is not 41%.",
        "The CPU of web-01 is 41% because of a miner.",
        "The disk of web-02 is 7%.",
    ] {
        assert!(!grounds(claim), "{claim}");
    }
}

#[test]
fn evidence_nested_past_any_limit_is_still_read() {
    let deep = format!("{}\"web-01\"{}", "[".repeat(20_000), "]".repeat(20_000));
    assert!(check("web-01 is there.", &output(&deep)).report().is_some());
    assert!(check(&deep, &output("web-02")).report().is_none());
}

#[test]
fn a_value_must_be_in_the_field_that_the_claim_names() {
    sorts(
        &evidence([
            (
                call("flows", "{}"),
                r#"{"src_ip":"10.2.0.4","dst_ip":"192.0.2.7","opened":"09:00","closed":"09:30"}"#,
            ),
            (call("plans", "{}"), r#"{"plan":"P-1","prices":{"monthly":12,"yearly":99}}"#),
            (call("bank", "{}"), r#"{"balance":640,"payments":[{"to":"Ann","amount":75}]}"#),
            (call("ci", "{}"), "test result: 118 passed; 3 failed"),
        ]),
        &[
            "Source IP: 10.2.0.4",
            "It opened at 09:00 and closed at 09:30.",
            "Yearly billing:\n- P-1: $99",
            "The balance is $640.",
            "3 of 121 tests failed.",
        ],
        &[
            "Source IP: 192.0.2.7",
            "It closed at 09:00.",
            "Yearly billing:\n- P-1: $12",
            "The balance is $75.",
            "118 tests failed.",
            "3 of 122 tests failed.",
        ],
    );
}

#[test]
fn records_are_found_in_markup_and_in_nested_reports() {
    sorts(
        &output(
            r#"<hosts><host name="mx-1"><queue>3120</queue></host><host name="mx-2"><queue>12</queue></host></hosts>"#,
        ),
        &["mx-1 has 3,120 queued messages."],
        &["mx-2 has 3,120 queued messages."],
    );
    sorts(
        &output(
            r#"{"image":"shop-1.4","vulnerabilities":[
                {"id":"CVE-2023-4911","pkg":"libc6","severity":"HIGH","cvss":{"score":7.8}},
                {"id":"CVE-2022-0778","pkg":"openssl","severity":"HIGH","cvss":{"score":7.5}},
                {"id":"CVE-2023-38545","pkg":"curl","severity":"CRITICAL","cvss":{"score":9.8}}]}"#,
        ),
        &[
            "shop-1.4 has 3 vulnerabilities: 1 critical and 2 high.",
            "CVE-2023-38545 scores 9.8/10.",
        ],
        &[
            "There are 3 critical vulnerabilities.",
            "CVE-2023-38545 affects openssl.",
            "CVE-2023-4911 scores 9.8.",
        ],
    );
}

#[test]
fn a_value_is_not_anothers_however_plain_the_names_of_their_fields() {
    let evidence = output(
        r#"[{"invoice": "INV-102", "amount": 3400.5, "late_fee": 45},
            {"host": "web-01", "cpu_percent": 97, "errors": 1204}]"#,
    );
    let truths = [
        "The late fee on INV-102 is $45.",
        "The amount of INV-102 is $3,400.50.",
        "The amount of the late fee on INV-102 is $45.",
        "web-01 had 1204 errors.",
    ];
    let falsehoods = [
        "The late fee on INV-102 is $3,400.50.",
        "INV-102 late fee: 3400.50",
        "The amount of INV-102 is $45.",
        "web-01 had 97 errors.",
    ];
    sorts(&evidence, &truths, &falsehoods);
}

#[test]
fn the_exact_checks_alone_ground_a_status_and_a_copied_line_of_a_log() {
    let line = "2026-11-03T14:02:05Z ERROR web-01 pool exhausted (waiting=312)";
    let mut evidence = output(&format!("{line}\n2026-11-03T14:09:00Z INFO web-01 recovered"));
    let invoices = r#"[{"invoice": "INV-101", "status": "paid", "late_fee": 45},
        {"invoice": "INV-102", "status": "not paid", "late_fee": 0}]"#;
    evidence.push(call("invoices", "{}"), invoices);
    let ships = |claim| GsarEvaluator::new(ExactJudge).check_sync(claim, &evidence).ships_whole();
    assert!(ships(line) && ships("INV-101 is paid.") && ships("INV-101 late fee: 45"));
    assert!(!ships("INV-102 is paid.") && !ships(&line.replace("exhausted", "healthy")));
}

#[test]
fn a_verdict_does_not_depend_on_the_seed_of_the_index() {
    let evidence = output("host web-01\nnode: web-01\nnode: web-02\n41");
    let answer = Answer::split("web-01 is at 41.").unwrap();
    let verdict = || answer.check(&EvidenceIndex::new(&evidence));
    let first = verdict();
    assert!((0..32).all(|_| verdict() == first));
}

#[test]
fn a_stray_occurrence_does_not_rescue_a_value() {
    let mut evidence = output(
        r#"{"incident": "INC-7", "started": "14:02", "resolved": "14:49",
            "hosts": [{"host": "web-01", "cpu": 97, "errors": 12}, {"host": "web-02", "cpu": 3}]}"#,
    );
    evidence.push(call("log", "{}"), "14:49 all hosts healthy\n14:50 paging stopped");
    let truths = ["It started at 14:02.", "The hosts were healthy at 14:49.", "web-01 is at 97%."];
    sorts(&evidence, &truths, &["It started at 14:49.", "INC-7 had a failure rate of 12%."]);
}
