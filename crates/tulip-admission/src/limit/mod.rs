//! Bounds on how many actions run, or on how much they add up to.

mod amount;
mod tally;

use std::fmt;
use std::time::Duration;

pub use amount::Amount;
use serde_json::{Value, json};
pub(crate) use tally::{Charge, Reservation, Tally};
use tulip_core::store::StoreId;
use tulip_core::{Digest, Timestamp, later};

use crate::policy::{Reading, Ruling, Selector, selector_methods};
use crate::{Action, RuleError, Verdict};

/// A bound on the count or the sum of the actions that it selects.
///
/// An action's share is reserved in the same commit as its claim, so parallel calls cannot
/// overshoot, in one process or many. It is given back only if the effect is known not to have
/// happened. Totals are stored under the limit's name, so they outlast changes to the policy.
///
/// ```
/// use std::time::Duration;
/// use tulip_admission::Limit;
///
/// let limit = Limit::sum("daily-refunds", 500, |action| action.arg("amount"))
///     .action("refund")
///     .per(|action| action.arg("customer"))
///     .window(Duration::from_hours(24));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Limit {
    pub(crate) selector: Selector,
    pub(crate) ruling: Ruling,
    pub(crate) max: Value,
    pub(crate) sum: Option<Reading<Amount>>,
    pub(crate) per: Option<Reading<Value>>,
    pub(crate) window: Option<Duration>,
}

impl Limit {
    /// Denies an action once `max` of them have run.
    pub fn count(name: &str, max: u64) -> Self {
        let ruling = Ruling { is_limit: true, ..Ruling::new(name, Verdict::Deny) };
        let selector = Selector::default();
        Self { selector, ruling, max: max.into(), sum: None, per: None, window: None }
    }

    /// Denies an action whose amount would take the total past the number `max`. An amount that is
    /// negative or not a number is denied too.
    pub fn sum(
        name: &str,
        max: impl Into<Value>,
        amount: impl Fn(&Action) -> Result<Amount, RuleError> + Send + Sync + 'static,
    ) -> Self {
        Self { max: max.into(), sum: Some(Reading::new("", amount)), ..Self::count(name, 0) }
    }

    /// Keeps a separate total for each key, which is a string or a number. `7` and `"7"` are one.
    pub fn per(
        mut self,
        key: impl Fn(&Action) -> Result<Value, RuleError> + Send + Sync + 'static,
    ) -> Self {
        self.per = Some(Reading::new("", key));
        self
    }

    /// Counts only what was admitted within this long before now. Without it, totals last for ever.
    pub fn window(mut self, window: Duration) -> Self {
        self.window = Some(window);
        self
    }

    /// Holds an action that would pass the limit instead of denying it, so that a person can let
    /// that one through.
    pub fn hold(mut self) -> Self {
        self.ruling.verdict = Verdict::Hold;
        self
    }

    selector_methods!();

    /// What `action` would add to which total, if the limit applies to it.
    pub(crate) fn charge(
        &self,
        action: &Action,
        store: StoreId,
    ) -> Result<Option<Charge<'_>>, RuleError> {
        if !self.selector.selects(action)? {
            return Ok(None);
        }
        let key = match self.per.as_ref().map(|per| per.of(action)).transpose()? {
            None => String::new(),
            Some(Value::String(key)) => key,
            Some(Value::Number(key)) => key.to_string(),
            Some(_) => return Err("its key is missing, or is not a string or a number".into()),
        };
        let tally = Digest::builder("tulip.limit").bytes(store.0.as_bytes());
        Ok(Some(Charge {
            limit: self,
            tally: tally.text(&self.ruling.name).text(&key).finish(),
            amount: self.sum.as_ref().map_or(Ok(Amount::from(1)), |sum| sum.of(action))?,
            max: Amount::try_from(&self.max)?,
        }))
    }

    /// A digest of what a limit has beyond a rule, or what is wrong with that.
    pub(crate) fn checked_digest(&self) -> Result<Digest, String> {
        Amount::try_from(&self.max).map_err(|error| format!("has a bad maximum: {error}"))?;
        if self.window.is_some_and(|window| window.is_zero()) {
            return Err("has a window of zero, so it would count nothing".into());
        }
        let sum = self.sum.as_ref().map(|sum| &sum.source);
        let per = self.per.as_ref().map(|per| &per.source);
        Ok(Digest::builder("tulip.limit").json(&json!([self.max, sum, per, self.window])).finish())
    }
}

impl Charge<'_> {
    /// The amount, in the units that totals are kept in.
    pub(crate) fn units(&self) -> u128 {
        self.amount.0
    }

    /// Whether a use made `at` that time has left the limit's window by `now`.
    pub(crate) fn has_left(&self, at: Timestamp, now: Timestamp) -> bool {
        self.limit.window.is_some_and(|window| later(at, window) <= now)
    }

    /// Whether adding it to `total` stays within the limit.
    pub(crate) fn fits(&self, total: u128) -> bool {
        total.saturating_add(self.amount.0) <= self.max.0
    }
}

impl AsRef<Selector> for Limit {
    fn as_ref(&self) -> &Selector {
        &self.selector
    }
}

impl fmt::Debug for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Limit").field(&self.ruling).field(&self.max).finish()
    }
}
