//! Random histories of a gated tool, checked against a plain reference state machine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use pollster::block_on;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tulip_admission::{Resolution, Rule, gate_tool};
use tulip_core::tool::ToolKind;
use tulip_core::{Arguments, BoxFuture, InvalidArguments, Outcome, Tool, ToolContext, ToolSpec};

use crate::{World, only};

/// In minutes, as all times here are. A lease is twice the default deadline.
const EXPIRY: u64 = 10;
const LEASE: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Done,
    Failed,
    ReplyLost,
    Crash,
}

#[derive(Debug, Clone, Copy)]
enum Move {
    Ask(u64, Ending),
    Approve(u64, &'static str),
    /// Changes the amount to one more than the model asked for.
    Edit(u64, &'static str),
    Reject(u64, &'static str),
    Wait(u64),
    Resolve(u64),
}

#[derive(Debug, PartialEq)]
enum Seen {
    Ran(u64),
    Pending,
    Refused,
    Counted(bool),
}

#[derive(Default)]
struct Reference {
    now: u64,
    holds: BTreeMap<u64, Held>,
    /// For each amount that may have been paid, when it is in doubt from.
    claims: BTreeMap<u64, u64>,
}

struct Held {
    expires: u64,
    amount: u64,
    votes: BTreeSet<&'static str>,
    is_rejected: bool,
}

impl Reference {
    fn play(&mut self, played: Move) -> Seen {
        let now = self.now;
        self.holds.retain(|_, hold| now < hold.expires);
        match played {
            Move::Ask(asked, ending) => self.ask(asked, ending),
            Move::Approve(asked, by) => self.vote(asked, by, |hold| hold.votes.insert(by)),
            Move::Edit(asked, by) => self.vote(asked, by, |hold| {
                (hold.amount, hold.votes) = (asked + 1, [by].into());
                true
            }),
            Move::Reject(asked, by) => self.vote(asked, by, |hold| {
                hold.is_rejected = true;
                true
            }),
            Move::Wait(minutes) => {
                self.now += minutes;
                Seen::Counted(true)
            }
            Move::Resolve(amount) => {
                let is_in_doubt = self.claims.get(&amount).is_some_and(|from| *from <= now);
                Seen::Counted(is_in_doubt && self.claims.remove(&amount).is_some())
            }
        }
    }

    fn ask(&mut self, asked: u64, ending: Ending) -> Seen {
        let hold = self.holds.get(&asked);
        let amount = hold.map_or(asked, |hold| hold.amount);
        if hold.is_some_and(|hold| hold.is_rejected) || self.claims.contains_key(&amount) {
            return Seen::Refused;
        }
        let (expires, votes) = (self.now + EXPIRY, BTreeSet::new());
        let new = Held { expires, amount, votes, is_rejected: false };
        if self.holds.entry(asked).or_insert(new).votes.len() < 2 {
            return Seen::Pending;
        }
        self.holds.remove(&asked);
        match ending {
            Ending::Done | Ending::Failed => None,
            Ending::ReplyLost => self.claims.insert(amount, self.now),
            Ending::Crash => self.claims.insert(amount, self.now + LEASE),
        };
        Seen::Ran(amount)
    }

    fn vote(&mut self, asked: u64, by: &str, cast: impl FnOnce(&mut Held) -> bool) -> Seen {
        let is_open = |hold: &&mut Held| !hold.is_rejected && hold.votes.len() < 2 && by != "eve";
        Seen::Counted(self.holds.get_mut(&asked).filter(is_open).is_some_and(cast))
    }
}

/// Notes the amount that it was called with, and ends as told.
struct Payer(ToolSpec, Ending, Arc<Mutex<Option<u64>>>);

impl Tool for Payer {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        Ok(arguments)
    }

    fn call<'a>(&'a self, _: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        *self.2.lock().unwrap() = arguments.get("amount").unwrap().as_u64();
        Box::pin(async {
            match self.1 {
                Ending::Done => Outcome::done("paid"),
                Ending::Failed => Outcome::failed("declined"),
                Ending::ReplyLost => Outcome::InDoubt { id: None, reason: "lost".into() },
                Ending::Crash => std::future::pending().await,
            }
        })
    }
}

/// Plays a move on a new gate, as if every one were made by a process that had just started.
fn play(world: &World, ids: &mut BTreeMap<u64, String>, played: Move) -> Seen {
    let rule = Rule::hold("two").approvers(["ann", "bob", "cat"]).quorum(2);
    let gate = world.gate(only(rule.expires(Duration::from_mins(EXPIRY))));
    let id = |asked| ids.get(&asked).cloned().unwrap_or_default();
    let voted = match played {
        Move::Ask(asked, ending) => {
            let (spec, ran) =
                (ToolSpec::new("pay", "", json!({}), ToolKind::Effect), Arc::default());
            let tool = gate_tool(Payer(spec, ending, Arc::clone(&ran)), &gate);
            let arguments = json!({ "amount": asked }).try_into().unwrap();
            let mut call = tool.call(ToolContext::new("agent", "run"), arguments);
            let outcome = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            // A crash runs no destructor.
            std::mem::forget(call);
            return match (*ran.lock().unwrap(), outcome) {
                (Some(amount), _) => Seen::Ran(amount),
                (None, Poll::Ready(Outcome::Refused { .. })) => Seen::Refused,
                (None, Poll::Ready(Outcome::Pending { id, .. })) => {
                    ids.insert(asked, id);
                    Seen::Pending
                }
                (None, other) => panic!("{other:?}"),
            };
        }
        Move::Wait(minutes) => {
            world.clock.advance(Duration::from_mins(minutes));
            // Listing files expired holds away, which must change nothing.
            return Seen::Counted(minutes % 2 == 0 || block_on(gate.approvals().pending()).is_ok());
        }
        Move::Resolve(amount) => {
            let doubts = block_on(gate.approvals().doubts()).unwrap();
            let doubt = doubts.iter().find(|it| it.action.args.get("amount").unwrap() == amount);
            let id = doubt.map_or("", |doubt| &doubt.id);
            return Seen::Counted(
                block_on(world.person("ann").resolve(id, Resolution::NotDone)).is_ok(),
            );
        }
        Move::Approve(asked, by) => (asked, block_on(world.person(by).approve(&id(asked)))),
        Move::Reject(asked, by) => (asked, block_on(world.person(by).reject(&id(asked), "No."))),
        Move::Edit(asked, by) => {
            let edit = json!({"amount": asked + 1});
            (asked, block_on(world.person(by).approve_edited(&id(asked), edit)))
        }
    };
    Seen::Counted(voted.1.map(|hold| ids.insert(voted.0, hold.id)).is_ok())
}

fn any_move() -> impl Strategy<Value = Move> {
    // Editing the first gives the second, so their claims collide.
    let asked = || select(&[100, 101][..]);
    let vote = || (asked(), select(&["ann", "bob", "cat", "eve"][..]));
    let ending = select(&[Ending::Done, Ending::Failed, Ending::ReplyLost, Ending::Crash][..]);
    prop_oneof![
        10 => (asked(), ending).prop_map(|(asked, ending)| Move::Ask(asked, ending)),
        14 => vote().prop_map(|(asked, by)| Move::Approve(asked, by)),
        3 => vote().prop_map(|(asked, by)| Move::Edit(asked, by)),
        1 => vote().prop_map(|(asked, by)| Move::Reject(asked, by)),
        3 => (1..7_u64).prop_map(Move::Wait),
        4 => (100..103_u64).prop_map(Move::Resolve),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), cases: 128, ..Default::default() })]

    #[test]
    fn any_history_of_holds_votes_edits_expiry_failures_and_crashes_goes_as_the_reference_says(
        moves in prop::collection::vec(any_move(), 0..100),
    ) {
        let (world, mut ids, mut reference) = (World::new(), BTreeMap::new(), Reference::default());
        let mut effects = 0;
        for played in moves {
            let seen = play(&world, &mut ids, played);
            effects += usize::from(matches!(seen, Seen::Ran(_)));
            prop_assert_eq!(seen, reference.play(played), "{:?}", played);
        }
        let decisions = world.recorded("decision");
        prop_assert_eq!(decisions.iter().filter(|it| it["result"] == "admitted").count(), effects);
    }
}
