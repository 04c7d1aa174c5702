//! Which actions a rule or a limit is about.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tulip_core::DigestBuilder;

use super::{RuleError, glob};
use crate::{Action, Labels};

/// Selects the actions that fit any of its names, have any of its labels, and meet all of its
/// conditions. A part that was never set selects everything.
#[derive(Clone, Default)]
pub(crate) struct Selector {
    pub(crate) actions: Option<Vec<String>>,
    pub(crate) labels: Option<Labels>,
    pub(crate) conditions: Vec<Reading<bool>>,
}

impl Selector {
    /// Whether the action has one of its names and one of its labels.
    pub(super) fn is_about(&self, action: &Action) -> bool {
        let is_named =
            |names: &Vec<String>| names.iter().any(|name| glob::fits(name, &action.name));
        self.actions.as_ref().is_none_or(is_named)
            && self.labels.as_ref().is_none_or(|labels| labels.overlaps(&action.labels))
    }

    pub(crate) fn selects(&self, action: &Action) -> Result<bool, RuleError> {
        if !self.is_about(action) {
            return Ok(false);
        }
        for condition in &self.conditions {
            if !condition.of(action)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A list that was given and is empty would switch its rule off without a word.
    pub(super) fn check(&self) -> Result<(), String> {
        let is_blank = |name: &String| name.trim().is_empty();
        if self.actions.as_ref().is_some_and(|all| all.is_empty() || all.iter().any(is_blank)) {
            return Err("names no action, or a blank one".into());
        }
        if self.labels.as_ref().is_some_and(|all| all.is_empty() || all.contains("")) {
            return Err("names no label, or a blank one".into());
        }
        Ok(())
    }

    pub(crate) fn digest(&self, digest: DigestBuilder) -> DigestBuilder {
        let sources = Vec::from_iter(self.conditions.iter().map(|condition| &condition.source));
        digest.json(&serde_json::json!([self.actions, self.labels, sources]))
    }
}

/// Something that is worked out from an action: a condition, a key or an amount.
pub(crate) struct Reading<T> {
    /// What stands for it in the policy's digest. A closure has no text to give.
    pub(crate) source: String,
    read: Arc<ReadFn<T>>,
}

type ReadFn<T> = dyn Fn(&Action) -> Result<T, RuleError> + Send + Sync;

impl<T> Reading<T> {
    pub(crate) fn new(
        source: &str,
        read: impl Fn(&Action) -> Result<T, RuleError> + Send + Sync + 'static,
    ) -> Self {
        Self { source: source.into(), read: Arc::new(read) }
    }

    pub(crate) fn of(&self, action: &Action) -> Result<T, RuleError> {
        catch_unwind(AssertUnwindSafe(|| (self.read)(action)))
            .unwrap_or_else(|_| Err("it panicked".into()))
    }
}

impl<T> Clone for Reading<T> {
    fn clone(&self) -> Self {
        Self { source: self.source.clone(), read: self.read.clone() }
    }
}

/// The builder methods that rules and limits share, over their `selector` and `ruling` fields.
macro_rules! selector_methods {
    () => {
        /// Applies to actions of this name, in which `*` stands for any text. Given several, it
        /// applies to any of them; given none, to every action.
        pub fn action(self, pattern: impl Into<String>) -> Self {
            self.actions([pattern])
        }

        /// Applies to actions that fit any of these patterns.
        pub fn actions(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
            let patterns = patterns.into_iter().map(Into::into);
            self.selector.actions.get_or_insert_default().extend(patterns);
            self
        }

        /// Applies only to actions with this label. Given several, any one of them will do.
        pub fn label(mut self, label: impl AsRef<str>) -> Self {
            self.selector.labels.get_or_insert_default().insert(label.as_ref());
            self
        }

        /// Applies only where `condition` holds. Given several, all must. An error or a panic in
        /// one denies the action.
        pub fn when(
            mut self,
            condition: impl Fn(&$crate::Action) -> Result<bool, $crate::RuleError>
            + Send
            + Sync
            + 'static,
        ) -> Self {
            self.selector.conditions.push($crate::policy::Reading::new("", condition));
            self
        }

        /// Says why, to the model, to approvers and on the trail.
        pub fn reason(mut self, reason: impl AsRef<str>) -> Self {
            self.ruling.reason = reason.as_ref().into();
            self
        }

        /// For a hold: the people or [groups](crate::PolicyBuilder::group) who may decide. Without
        /// this, any named person but the requester may.
        pub fn approvers(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
            let names = names.into_iter().map(|name| $crate::action::fold(name.as_ref()));
            self.ruling.approvers.get_or_insert_default().extend(names);
            self
        }

        /// For a hold: how many different people must approve. Without this, one.
        pub fn quorum(mut self, people: usize) -> Self {
            self.ruling.quorum = Some(people);
            self
        }

        /// For a hold: how long after it opens it can be decided and redeemed. Without this, 24
        /// hours.
        pub fn expires(mut self, after: std::time::Duration) -> Self {
            self.ruling.expires = Some(after);
            self
        }
    };
}

pub(crate) use selector_methods;
