//! The `[[test]]` tables, which run whenever a policy loads.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use toml::{Spanned, Table};
use tulip_core::{Arguments, Evidence, Source};

use super::document::{Names, Word};
use crate::{Action, ControlPolicy};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under [[test]]")]
pub(super) struct Test {
    pub(super) name: Spanned<String>,
    action: String,
    #[serde(default)]
    args: Table,
    asset: Option<String>,
    #[serde(default)]
    labels: Names,
    blast_radius: Option<u64>,
    principal: Option<String>,
    #[serde(default)]
    facts: Table,
    conversation: Option<Vec<Turn>>,
    expect: Word,
    /// Every rule that must match, and no other.
    rules: Option<Names>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ user = \"…\" } or { tool = \"…\", result = \"…\" }")]
struct Turn {
    user: Option<String>,
    tool: Option<String>,
    args: Option<Table>,
    result: Option<toml::Value>,
    error: Option<String>,
}

impl Test {
    pub(super) fn action(&self) -> Result<Action, String> {
        let args = Arguments::try_from(json(&self.args.clone().into())?);
        let mut action =
            Action::new(self.action.trim()).arguments(args.map_err(|it| it.to_string())?);
        action = self.labels.0.iter().fold(action, Action::label);
        action = self.asset.iter().fold(action, Action::asset);
        action = self.principal.iter().fold(action, Action::principal);
        action = self.blast_radius.into_iter().fold(action, Action::blast_radius);
        for (name, value) in &self.facts {
            action = action.fact(name, json(value)?);
        }
        for turn in self.conversation.iter().flatten() {
            let (source, content) = turn.seen()?;
            action.evidence.get_or_insert_default().push(source, content);
        }
        action.evidence = action.evidence.or(self.conversation.as_ref().map(|_| Evidence::new()));
        Ok(action)
    }

    /// Says how the policy fails the test, if it does.
    pub(super) fn failure(&self, policy: &ControlPolicy, action: &Action) -> Option<String> {
        let (decision, Word(expected)) = (policy.evaluate(action), self.expect);
        if decision.verdict != expected {
            let (verdict, reason) = (decision.verdict, decision.reason);
            return Some(format!("expects {expected}, but the policy says {verdict}: {reason}"));
        }
        let matched = BTreeSet::from_iter(decision.rules.iter().map(|rule| &**rule));
        let expected = BTreeSet::from_iter(self.rules.as_ref()?.0.iter().map(String::as_str));
        (matched != expected)
            .then(|| format!("expects the rules {expected:?}, but {matched:?} match"))
    }
}

impl Turn {
    fn seen(&self) -> Result<(Source, String), String> {
        let arguments = json(&self.args.clone().unwrap_or_default().into())?.to_string().into();
        match self {
            Self { user: Some(text), tool: None, args: None, result: None, error: None } => {
                Ok((Source::User, text.clone()))
            }
            Self { user: None, tool: Some(name), result: None, error: Some(error), .. } => {
                Ok((Source::ToolError { name: name.as_str().into(), arguments }, error.clone()))
            }
            Self { user: None, tool: Some(name), result, error: None, .. } => {
                let result = result.as_ref().map(json).transpose()?.unwrap_or("".into());
                let text = result.as_str().map_or_else(|| result.to_string(), Into::into);
                Ok((Source::Tool { name: name.as_str().into(), arguments }, text))
            }
            _ => Err("a turn is a `user`, or a `tool` with a `result` or an `error`".into()),
        }
    }
}

fn json(value: &toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(whole) => (*whole).into(),
        toml::Value::Float(float) if float.is_finite() => (*float).into(),
        toml::Value::Float(float) => return Err(format!("JSON has no number {float}")),
        toml::Value::Boolean(flag) => (*flag).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(json).collect::<Result<_, _>>()?,
        toml::Value::Table(members) => {
            let member = |(key, value)| json(value).map(|value| (key, value));
            members.iter().map(member).collect::<Result<_, _>>()?
        }
    })
}
