//! What earlier releases stored must still open, whole.
//!
//! `tests/samples/vN` is a state directory in format N, and `vN-postgres` a database. A sample is
//! never rewritten. To add one, run the test that copies a state with `TULIP_WRITE_SAMPLE` naming a new folder.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tulip::audit::{Anchor, SigningKey, Verifier};
use tulip::core::{ManualClock, Timestamp};
use tulip::prelude::*;

use crate::desk::{BYE, Desk, Refund, block_on, refund_policy, told};

fn desk() -> Desk {
    let mut desk = Desk::new();
    desk.add_ons = true;
    desk.clock = ManualClock::at(Timestamp::from_second(1_800_000_000).unwrap());
    let limit = Limit::sum("daily", 1000, |action| action.arg("amount"));
    desk.policy = refund_policy().limit(limit.window(Duration::from_hours(24)));
    desk.dress = Box::new(|tool, gate, agent| {
        let once = async |refund: Refund, action: Action| Ok(action.once(refund.amount));
        agent.tool(gate_tool(tool, gate).classify(once))
    });
    desk
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for name in ["state.db", "audit.jsonl", "audit.key", "anchor.json"] {
        std::fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

/// Leaves a finished run, a doubt, and holds that are edited, rejected and pending.
fn fill(desk: &Desk) {
    desk.asks(&[20]).ends().go(Input::start("finished", "Refund it."));
    desk.bank.lock().unwrap().hangs = 1;
    let paused = desk.asks(&[30, 900, 300, 400]).go(Input::start("paused", "Refund them."));
    let (ann, held) = (desk.person("ann"), paused.pending());
    block_on(ann.approve_edited(&held[1].id, json!({"amount": 500}))).unwrap();
    block_on(ann.reject(&held[2].id, "No.")).unwrap();
    let anchor = block_on(desk.state().trail().anchor()).unwrap();
    std::fs::write(desk.path().join("anchor.json"), anchor.to_string()).unwrap();
}

fn carry_on_from(sample: &Path) {
    let desk = desk();
    copy(sample, desk.path());
    carry_on(&desk, sample, SigningKey::load(sample.join("audit.key")).unwrap());
}

fn carry_on(desk: &Desk, sample: &Path, key: SigningKey) {
    assert_eq!(told(&desk.go(Input::resume("finished"))), ["refunded 20"]);

    let approvals = desk.gate().approvals();
    let ([doubt], [hold]) =
        (&block_on(approvals.doubts()).unwrap()[..], &block_on(approvals.pending()).unwrap()[..])
    else {
        panic!()
    };
    block_on(desk.person("bob").resolve(&doubt.id, Resolution::Done(None))).unwrap();
    block_on(desk.person("bob").approve(&hold.id)).unwrap();
    let result = desk.asks(&[20, 51, 50]).ends().go(Input::resume("paused"));
    assert_eq!((result.answer(), desk.paid()), (Some(BYE), vec![500, 400, 50]));
    assert!(told(&result)[2].ends_with("No.") && told(&result)[4].ends_with("refunded 20"));

    let anchor: Anchor =
        std::fs::read_to_string(sample.join("anchor.json")).unwrap().parse().unwrap();
    let trail = desk.state().trail().export().unwrap();
    Verifier::new().key(key.public()).anchor(anchor).verify(trail).unwrap();
}

#[test]
fn a_state_in_format_1_opens_and_its_runs_carry_on() {
    carry_on_from(Path::new("tests/samples/v1"));
}

#[test]
fn a_state_that_is_copied_carries_on_in_its_new_place() {
    let desk = desk();
    fill(&desk);
    carry_on_from(desk.path());
    if let Some(folder) = std::env::var_os("TULIP_WRITE_SAMPLE") {
        copy(desk.path(), Path::new(&folder));
    }
}

#[cfg(feature = "postgres")]
mod postgres {
    use std::fs;

    use super::{Desk, Path, SigningKey, carry_on, desk, fill};
    use crate::testbed::Postgres;

    fn desk_on(server: &Postgres) -> Desk {
        let mut desk = desk();
        desk.database = Some(server.url());
        desk
    }

    /// SQL that makes the database again: its tables, its function as the server has it, its rows.
    fn dump(server: &Postgres) -> String {
        let table = "SELECT format('CREATE TABLE %s (%s%s);', attrelid::regclass, \
            string_agg(attname || ' ' || atttypid::regtype || ' NOT NULL', ', ' ORDER BY attnum), \
            (SELECT ', ' || pg_get_constraintdef(oid) FROM pg_constraint \
                WHERE conrelid = attrelid AND contype = 'p')) \
            FROM pg_attribute WHERE attnum > 0 \
                AND attrelid IN ('tulip_meta'::regclass, 'tulip_records'::regclass) \
            GROUP BY attrelid";
        let parts = [
            table,
            "SELECT pg_get_functiondef('tulip_commit'::regproc) || ';'",
            "SELECT format('INSERT INTO tulip_meta VALUES (%s, %L);', format, id) FROM tulip_meta",
            "SELECT format('INSERT INTO tulip_records VALUES (%L, %s, %L);', \
                encode(key, 'escape'), version, encode(value, 'escape')) \
                FROM tulip_records ORDER BY key",
        ];
        parts.map(|sql| server.query(sql).unwrap() + "\n").concat()
    }

    fn carry_on_from(sample: &Path) {
        let server = Postgres::start().unwrap();
        server.query(&fs::read_to_string(sample.join("state.sql")).unwrap()).unwrap();
        let desk = desk_on(&server);
        carry_on(&desk, sample, SigningKey::kept_in(&desk.state().store()).unwrap().unwrap());
    }

    #[test]
    #[ignore = "needs PostgreSQL's server programs"]
    fn a_database_in_format_1_opens_and_its_runs_carry_on() {
        carry_on_from(Path::new("tests/samples/v1-postgres"));
    }

    #[test]
    #[ignore = "needs PostgreSQL's server programs"]
    fn a_database_that_is_copied_carries_on_in_its_new_place() {
        let server = Postgres::start().unwrap();
        let desk = desk_on(&server);
        fill(&desk);
        let folder =
            std::env::var_os("TULIP_WRITE_SAMPLE").unwrap_or(desk.path().join("copy").into());
        let folder = Path::new(&folder);
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("state.sql"), dump(&server)).unwrap();
        fs::copy(desk.path().join("anchor.json"), folder.join("anchor.json")).unwrap();
        carry_on_from(folder);
    }
}
