//! Decisions in Cedar, with no schema and no entities, which is its fastest.

use std::collections::HashMap;
use std::hint::black_box;

use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityUid, Policy, PolicyId, PolicySet, Request,
    Response,
};

use crate::worker::{REQUEST, Work, repeating, verdicts};

/// Cedar has no hold, so `large` forbids, and counts as a hold when nothing else does.
const RULES: [(&str, &str, &str); 5] = [
    ("small", "permit", "context.amount > 0 && context.amount <= 100"),
    ("large", "forbid", "context.amount > 100"),
    ("huge", "forbid", "context.amount > 10000"),
    ("foreign", "forbid", r#"context.currency != "USD""#),
    ("blocked", "forbid", r#"context.customer == "c-666""#),
];

struct Engine {
    authorizer: Authorizer,
    entities: Entities,
    /// The caller slices the policies by action beforehand, so Cedar sees only those that apply.
    slices: HashMap<String, PolicySet>,
    parties: [EntityUid; 3],
}

impl Engine {
    fn new(rules: u64) -> Self {
        let mut slices = HashMap::<String, PolicySet>::new();
        let mut add = |name: &str, effect, action: &str, condition| {
            let scope = format!(r#"principal, action == Action::"{action}", resource"#);
            let text = format!("{effect} ({scope}) when {{ {condition} }};");
            let policy = Policy::parse(Some(PolicyId::new(name)), text).unwrap();
            slices.entry(action.into()).or_default().add(policy).unwrap();
        };
        for (name, effect, condition) in RULES {
            add(name, effect, "refund", condition);
        }
        for n in 5..rules {
            add(&format!("rule-{n}"), "permit", &format!("tool_{n}"), "context.amount < 9");
        }
        let parties = [r#"Agent::"app""#, r#"Action::"refund""#, r#"Bank::"bank""#];
        let parties = parties.map(|party| party.parse().unwrap());
        Self { authorizer: Authorizer::new(), entities: Entities::empty(), slices, parties }
    }

    fn request(&self, json: &str) -> Request {
        let [principal, action, resource] = self.parties.clone();
        let context = Context::from_json_str(json, None).unwrap();
        Request::new(principal, action, resource, context, None).unwrap()
    }

    fn decide(&self, request: &Request) -> Response {
        self.authorizer.is_authorized(request, &self.slices["refund"], &self.entities)
    }

    fn verdicts(&self) -> String {
        verdicts(|json| {
            let response = self.decide(&self.request(json));
            match response.decision() {
                Decision::Allow => "allow",
                _ if response.diagnostics().reason().eq([&PolicyId::new("large")]) => "hold",
                Decision::Deny => "deny",
            }
        })
    }
}

pub(crate) fn decide(rules: u64) -> Work {
    let engine = Engine::new(rules);
    let request = engine.request(REQUEST);
    repeating(engine.verdicts(), move || engine.decide(black_box(&request)))
}

pub(crate) fn decide_json(rules: u64) -> Work {
    let engine = Engine::new(rules);
    repeating(engine.verdicts(), move || engine.decide(&engine.request(black_box(REQUEST))))
}
