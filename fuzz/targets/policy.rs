//! Loads a policy, and asks it for a decision. The input is a policy file or one condition, then
//! after a zero byte each, an action's arguments and its tool's schema.
#![no_main]

use serde_json::json;
use tulip::admission::{Action, ControlPolicy};
use tulip::core::tool::ToolKind;
use tulip::core::{Arguments, Evidence, Source, ToolSpec};
use tulip_fuzz::Input;

libfuzzer_sys::fuzz_target!(|input: Input| {
    let text = input.text();
    let mut parts = text.splitn(3, '\0');
    let [file, args, schema] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let file = match file.contains('\n') {
        true => file.to_owned(),
        false => format!("[[rule]]\nname = 'r'\nverdict = 'allow'\nwhen = '''\n{file}\n'''"),
    };
    let policy = match file.parse::<ControlPolicy>() {
        Ok(policy) => policy,
        Err(error) => {
            assert!(!error.to_string().is_empty());
            let lines = 1..=file.split('\n').count();
            let mut named = error.problems.iter().filter_map(|problem| problem.line);
            return assert!(named.all(|line| lines.contains(&line)), "no such line: {error}");
        }
    };
    policy.uses_from_user();
    if let Ok(schema) = serde_json::from_str(schema) {
        drop(policy.check_tools([&ToolSpec::new("issue_refund", "", schema, ToolKind::Read)]));
    }

    let mut evidence = Evidence::new();
    evidence.push(Source::User, args);
    evidence.push(Source::tool("get_customer"), args);
    for name in ["refund", "issue_refund"] {
        let action = Action::new(name).label("production").asset("db-1").principal("desk");
        let action = action.fact("order", json!({"paid": true})).evidence(evidence.clone());
        let action = Arguments::parse(args).into_iter().fold(action, Action::arguments);
        let decision = policy.evaluate(&action);
        assert!(!decision.reason.is_empty());
        assert_eq!(policy.evaluate(&action), decision);
    }
});
