//! What a policy adds to actions before it judges them.

use std::fmt;

use serde_json::{Value, json};
use tulip_core::DigestBuilder;

use super::{Missing, Reading, RuleError, Selector};
use crate::{Action, Labels};

/// Labels, a `once` key and secrets for the actions of some name, for calls that come with no
/// classifier of their own, such as those of MCP tools.
///
/// Every classification that fits an action applies. It adds to what the application said, whose
/// own `once` key stands. Of several keys, that of the most specific pattern is used.
///
/// ```
/// use tulip_admission::{Classification, ControlPolicy};
///
/// let refunds = Classification::of("refund").label("payment").once(|action| action.arg("order"));
/// let policy = ControlPolicy::builder()
///     .classify(refunds.secret("card_number"))
///     .classify(Classification::of("get_*").read_only(true));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Classification {
    pub(super) selector: Selector,
    pub(super) labels: Labels,
    pub(super) once: Option<Reading<Value>>,
    secrets: Vec<String>,
    read_only: Option<bool>,
}

impl Classification {
    /// Applies to actions of this name, in which `*` stands for any text.
    pub fn of(pattern: impl Into<String>) -> Self {
        let selector = Selector { actions: Some(vec![pattern.into()]), ..Selector::default() };
        Self { selector, labels: Labels::default(), once: None, secrets: vec![], read_only: None }
    }

    /// Adds a label.
    pub fn label(mut self, label: impl AsRef<str>) -> Self {
        self.labels.insert(label.as_ref());
        self
    }

    /// Allows at most one effect for each [key](Action::once()): a string, a number or a list of
    /// them. An action whose key cannot be worked out is denied.
    pub fn once(
        mut self,
        key: impl Fn(&Action) -> Result<Value, RuleError> + Send + Sync + 'static,
    ) -> Self {
        self.once = Some(Reading::new("", key));
        self
    }

    /// Hides an argument wherever the action is recorded or shown.
    pub fn secret(mut self, name: impl Into<String>) -> Self {
        self.secrets.push(name.into());
        self
    }

    /// Says whether the actions [only look](Action::read_only()). Where classifications disagree,
    /// `false` wins, so one tool can be excepted from a pattern.
    pub fn read_only(mut self, only_looks: bool) -> Self {
        self.read_only = Some(only_looks);
        self
    }

    pub(super) fn pattern(&self) -> &str {
        self.selector.actions.iter().flatten().next().map_or("", String::as_str)
    }

    /// Sorts the most specific first.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let pattern = self.pattern();
        (pattern.contains('*'), std::cmp::Reverse(pattern.len()), pattern.to_owned())
    }

    pub(super) fn digest(&self, digest: DigestBuilder) -> DigestBuilder {
        let once = self.once.as_ref().map(|once| &once.source);
        digest.json(&json!([self.pattern(), self.labels, once, self.secrets, self.read_only]))
    }

    /// Applies classifications that fit the action, the most specific first.
    pub(super) fn apply(all: &[&Self], mut action: Action) -> Action {
        for class in all {
            for label in class.labels.iter() {
                if !action.labels.contains(label) {
                    action.labels.insert(label);
                    action.policy_labels.insert(label);
                }
            }
            class.secrets.iter().for_each(|name| action.secrets.mark(name));
        }
        let read_only = all.iter().filter_map(|class| class.read_only).min();
        action.read_only = read_only.unwrap_or(action.read_only);
        if action.once.is_none()
            && let Some(once) = all.iter().find_map(|class| class.once.as_ref())
        {
            match once.of(&action).and_then(key) {
                Ok(key) => action.once = Some(key),
                // No verdict depends on what the key was.
                Err(error) if action.is_replayed && error.is::<Missing>() => {}
                Err(error) => {
                    let error = action.recordable(&error.to_string());
                    action.fault = Some(format!("Its `once` key cannot be worked out: {error}."));
                }
            }
        }
        action
    }
}

/// `7` and `"7"` are one key, so that a model cannot repeat an effect by changing a type.
fn key(value: Value) -> Result<String, RuleError> {
    match value {
        Value::String(key) if !key.trim().is_empty() => Ok(key),
        Value::Number(key) => Ok(key.to_string()),
        Value::Array(parts) if !parts.is_empty() => {
            Ok(json!(parts.into_iter().map(key).collect::<Result<Vec<_>, _>>()?).to_string())
        }
        _ => Err("it is blank, or is not a string, a number or a list of them".into()),
    }
}

impl AsRef<Selector> for Classification {
    fn as_ref(&self) -> &Selector {
        &self.selector
    }
}

impl fmt::Debug for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Classification").field(&self.pattern()).field(&self.labels).finish()
    }
}
