//! Compares the bank's ledger with the store and the trail.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use tulip::admission::{Approvals, HoldStatus};
use tulip::audit::{AuditTrail, PublicKey, SigningKey, Verifier};
use tulip::core::Timestamp;
use tulip::prelude::State;
use tulip::store::PostgresStore;

use super::bank::Line;
use super::worker::{CUSTOMER_LIMIT, HELD_ABOVE};

/// What the trail says.
#[derive(Default)]
struct Trail {
    /// For each idempotency key, when it was first admitted, and under which hold.
    admitted: HashMap<String, (Timestamp, Option<String>)>,
    /// When each hold was first voted for.
    votes: HashMap<String, Timestamp>,
    /// The orders whose effects are recorded as done.
    done: HashSet<String>,
    counts: BTreeMap<String, usize>,
}

pub(super) async fn check(ledger: &Path, state: &str, key: &Path, public: PublicKey) -> Result<()> {
    let (trail, approvals) = if state.contains("://") {
        let store = PostgresStore::connect(state)?;
        let trail = AuditTrail::builder().key(SigningKey::load(key)?).in_store(store.clone())?;
        (trail, Approvals::new(store))
    } else {
        State::open(state).map(|state| (state.trail(), state.approvals()))?
    };
    let records = Verifier::new().key(public).verify(trail.export()?)?.records;
    let trail = read(&trail)?;

    let (mut faults, mut paid) = (Vec::new(), HashSet::new());
    let (mut totals, mut reported, mut votes) = (HashMap::<u64, u32>::new(), HashSet::new(), 0);
    for line in std::fs::read_to_string(ledger)?.lines() {
        match serde_json::from_str(line)? {
            Line::Pay { key, payment, at } => {
                let order = payment.order;
                let decision = trail.admitted.get(&key).filter(|(decided, _)| *decided <= at);
                let vote = decision.and_then(|(_, hold)| trail.votes.get(hold.as_ref()?));
                if decision.is_none() {
                    faults.push(format!("{order} was paid with no earlier decision"));
                }
                if payment.amount > HELD_ABOVE && vote.is_none_or(|voted| *voted > at) {
                    faults.push(format!("{order} was paid with no earlier approval"));
                }
                if !paid.insert(order.clone()) {
                    faults.push(format!("{order} was paid twice"));
                }
                *totals.entry(payment.customer).or_default() += payment.amount;
            }
            Line::Voted { hold } => {
                votes += 1;
                let status = approvals.hold(&hold).await?.map(|hold| hold.status);
                if !matches!(status, Some(HoldStatus::Approved | HoldStatus::Spent))
                    || !trail.votes.contains_key(&hold)
                {
                    faults.push(format!("the acknowledged vote on {hold} was lost"));
                }
            }
            Line::Reported { order } => drop(reported.insert(order)),
            Line::Find { .. } => {}
        }
    }
    let over = totals.iter().filter(|(_, total)| **total > CUSTOMER_LIMIT);
    faults.extend(over.map(|(customer, total)| format!("customer {customer} was paid {total}")));
    faults.extend(reported.difference(&paid).map(|it| format!("{it} was reported, and not paid")));
    faults.extend(trail.done.difference(&paid).map(|it| format!("{it} is done, and not paid")));
    faults.extend(paid.difference(&trail.done).map(|it| format!("{it} is paid, and not done")));
    faults
        .extend(approvals.doubts().await?.iter().map(|it| format!("{} is still in doubt", it.id)));

    println!(
        "{} payments, {votes} acknowledged votes, {records} signed records that verify",
        paid.len()
    );
    trail.counts.iter().for_each(|(what, count)| println!("{count:7} {what}"));
    ensure!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    ensure!(!paid.is_empty() && votes > 0, "too little happened to show anything");
    println!(
        "No effect twice or without a decision, no limit overshot, no acknowledged vote lost."
    );
    Ok(())
}

fn read(trail: &AuditTrail) -> Result<Trail> {
    let (mut read, mut orders) = (Trail::default(), HashMap::new());
    for record in trail.records()? {
        let record = record?;
        let text = |pointer| Some(record.data.pointer(pointer)?.as_str()?.to_owned());
        let id = text("/id").unwrap_or_default();
        let how = text("/result").or(text("/outcome")).or(text("/choice")).unwrap_or_default();
        match (record.event.as_str(), how.as_str()) {
            ("decision", "admitted") => {
                let key = text("/key").unwrap_or_default();
                read.admitted.entry(key).or_insert((record.time, text("/hold/id")));
                orders.insert(id, text("/action/args/order").unwrap_or_default());
            }
            ("vote", _) => drop(read.votes.entry(id).or_insert(record.time)),
            ("outcome" | "resolution", "done") => read.done.extend(orders.get(&id).cloned()),
            _ => {}
        }
        *read.counts.entry(format!("{} {how}", record.event)).or_default() += 1;
    }
    Ok(read)
}
