//! One kind of number, as in JSON, with decimal arithmetic.

use std::cmp::Ordering;

use rust_decimal::Decimal;
use serde_json::Value;

/// Whether a number is whole is an accident of its value, so it never changes an operator's meaning.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Fraction(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl From<&serde_json::Number> for Number {
    fn from(number: &serde_json::Number) -> Self {
        number.as_i128().map_or_else(|| Self::Fraction(number.as_f64().unwrap_or(0.0)), Self::Whole)
    }
}

impl Number {
    pub(super) fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Some(a.cmp(&b)),
            (Self::Fraction(a), Self::Fraction(b)) => a.partial_cmp(&b),
            // Where the floats are equal, the whole number may have been rounded.
            (Self::Whole(a), Self::Fraction(b)) => {
                Some((a as f64).partial_cmp(&b)?.then_with(|| a.cmp(&(b as i128))))
            }
            (Self::Fraction(_), Self::Whole(_)) => other.order(self).map(Ordering::reverse),
        }
    }

    /// `None` if it divides by zero, or needs a number beyond 10²⁸.
    pub(super) fn apply(self, operator: Operator, other: Self) -> Option<Self> {
        if let (Self::Whole(a), Self::Whole(b)) = (self, other) {
            let whole = match operator {
                Operator::Add => a.checked_add(b),
                Operator::Subtract => a.checked_sub(b),
                Operator::Multiply => a.checked_mul(b),
                Operator::Divide => a.checked_div(b).filter(|_| a.checked_rem(b) == Some(0)),
                Operator::Remainder => a.checked_rem(b),
            };
            if let Some(whole) = whole {
                return Some(Self::Whole(whole));
            }
        }
        let (a, b) = (self.decimal()?, other.decimal()?);
        let result = match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => a.checked_div(b),
            Operator::Remainder => a.checked_rem(b),
        }?
        .normalize();
        match result.scale() {
            0 => Some(Self::Whole(result.mantissa())),
            _ => result.to_string().parse().ok().map(Self::Fraction),
        }
    }

    pub(super) fn to_json(self) -> Value {
        match self {
            Self::Whole(whole) => {
                serde_json::Number::from_i128(whole).map_or((whole as f64).into(), Value::Number)
            }
            Self::Fraction(float) => float.into(),
        }
    }

    /// A float stands for the shortest decimal that reads back as it, which is what was written.
    fn decimal(self) -> Option<Decimal> {
        match self {
            Self::Whole(whole) => Decimal::try_from_i128_with_scale(whole, 0).ok(),
            Self::Fraction(float) => float.to_string().parse().ok(),
        }
    }
}

impl Operator {
    /// Each operator, under the name that the parser gives it.
    pub(super) const ALL: [(&str, Self); 5] = [
        ("_+_", Self::Add),
        ("_-_", Self::Subtract),
        ("_*_", Self::Multiply),
        ("_/_", Self::Divide),
        ("_%_", Self::Remainder),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, operator)| *operator == self).map_or("", |(name, _)| name)
    }
}
