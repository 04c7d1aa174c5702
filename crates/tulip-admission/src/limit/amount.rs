//! Amounts that add up exactly.

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// A quantity that counts toward a [`Limit`](super::Limit): a decimal from 0 to 10²⁰.
///
/// It is read from a JSON number as that number is written, so ten times `0.1` is exactly `1`. It
/// is exact to 18 places, and anything finer is rounded up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(pub(super) u128);

const PLACES: usize = 18;
const ONE: u128 = 10_u128.pow(PLACES as u32);

impl From<u64> for Amount {
    fn from(whole: u64) -> Self {
        Self(u128::from(whole) * ONE)
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        const RANGE: &str = "an amount must be a number from 0 to 1e20";
        if !(0.0..=1e20).contains(&number) {
            return Err(RANGE);
        }
        // `Display` gives the shortest decimal that reads back as this float, with no exponent.
        let text = number.abs().to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let units: u128 = format!("{whole}{fraction:0<PLACES$.PLACES$}").parse().or(Err(RANGE))?;
        Ok(Self(units + u128::from(fraction.len() > PLACES)))
    }
}

impl TryFrom<&Value> for Amount {
    type Error = &'static str;

    fn try_from(value: &Value) -> Result<Self, Self::Error> {
        match value.as_u64() {
            Some(whole) => Ok(whole.into()),
            None => value.as_f64().unwrap_or(f64::NAN).try_into(),
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::try_from(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
