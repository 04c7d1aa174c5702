//! Figures, however they are spelt.

use super::words::WordSet;

/// A figure as it was written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Number {
    pub value: f64,
    /// The worth of its last digit: 0.01 for `4.20`, and 100,000 for `1.2 million`.
    pub step: f64,
    pub money: bool,
    pub percent: bool,
    /// Nothing but digits, so it may be an identifier.
    pub bare: bool,
    /// Written as a word.
    pub spelt: bool,
}

static CURRENCIES: WordSet =
    WordSet::new("usd eur gbp jpy chf cad aud inr cny dollar dollars euro euros pounds yen");

/// What may follow a figure's digits without making an identifier of it.
static UNITS: WordSet = WordSet::new(
    "st nd rd th x k m bn b kb mb gb tb kib mib gib tib ki mi gi ns us ms s sec min h hr hrs d g \
     kg mg lb lbs km cm mm ml hz mhz ghz kbps mbps gbps rps px w kw kwh c f usd eur gbp",
);

impl Number {
    /// Reads a token that starts with a digit, given the text on each side of it. Also gives the
    /// length of its digits, which a unit may follow. `None` if it is not a figure.
    pub(super) fn parse(before: &str, token: &str, after: &str) -> Option<(Self, usize)> {
        let end = token.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        let (digits, unit) = token.split_at(end.unwrap_or(token.len()));
        let unit = unit.to_ascii_lowercase();
        let is_exponent = unit.strip_prefix('e').is_some_and(|power| {
            power.len() <= 3 && power.starts_with('-') && power.parse::<i8>().is_ok()
        });
        if !(unit.is_empty() || is_exponent || UNITS.has(&unit)) || digits.ends_with('.') {
            return None;
        }
        let decimal_comma = digits.rsplit_once(',').is_some_and(|(_, last)| last.len() < 3);
        let decimal = match decimal_comma {
            true => digits.replace('.', "").replace(',', "."),
            false => digits.replace(',', ""),
        };
        let (whole, places) = decimal.split_once('.').unwrap_or((&decimal, ""));
        // Longer runs of digits are identifiers, which a float would round together.
        if whole.len() > 15 || (whole.len() > 2 && whole.starts_with('0')) {
            return None;
        }

        let symbols = ['$', '€', '£', '¥', '₹'];
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let after = after.strip_prefix(' ').unwrap_or(after);
        let next = after.split(|c| !is_letter(c)).next().unwrap_or_default().to_ascii_lowercase();
        let unsigned = before.strip_suffix('-').unwrap_or(before);
        let spaced = unsigned.strip_suffix(' ').unwrap_or(unsigned);
        let previous = spaced.rsplit(|c| !is_letter(c)).next().unwrap_or_default();
        let money = spaced.ends_with(symbols)
            || after.starts_with('€')
            || [&unit, &next, &previous.to_ascii_lowercase()].iter().any(|w| CURRENCIES.has(w));
        let power: i32 = match if unit.is_empty() { next.as_str() } else { unit.as_str() } {
            "thousand" | "k" => 3,
            "million" => 6,
            "m" if money || token.ends_with('M') => 6,
            "billion" | "bn" => 9,
            "b" if money => 9,
            "trillion" => 12,
            power if is_exponent => power.trim_start_matches('e').parse().ok()?,
            _ => 0,
        };
        let negative = (before.trim_end_matches(symbols).strip_suffix('-'))
            .is_some_and(|rest| !rest.ends_with(|c: char| c.is_alphanumeric() || "%-".contains(c)));
        let size: f64 = format!("{decimal}e{power}").parse().ok()?;
        let percent = after.starts_with('%') || next == "percent";
        let number = Self {
            value: if negative && size > 0.0 { -size } else { size },
            step: 10f64.powi(power - i32::try_from(places.len()).ok()?),
            money,
            percent,
            bare: token.len() == whole.len() && power == 0 && !(money || percent || negative),
            spelt: false,
        };
        Some((number, if is_exponent { token.len() } else { digits.len() }))
    }

    /// Reads a number word. "One" is left out, as it is more often a pronoun.
    pub(super) fn spelt(word: &str) -> Option<Self> {
        const SMALL: [&str; 18] = [
            "two",
            "three",
            "four",
            "five",
            "six",
            "seven",
            "eight",
            "nine",
            "ten",
            "eleven",
            "twelve",
            "thirteen",
            "fourteen",
            "fifteen",
            "sixteen",
            "seventeen",
            "eighteen",
            "nineteen",
        ];
        const TENS: [&str; 8] =
            ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
        let find = |words: &[&str], word| (2..).zip(words).find(|(_, w)| **w == word).map(|w| w.0);
        let value: u32 = match word.split_once('-') {
            Some((tens, "one")) => find(&TENS, tens)? * 10 + 1,
            Some((tens, units)) => find(&TENS, tens)? * 10 + find(&SMALL, units)?,
            None => find(&SMALL, word).or_else(|| Some(find(&TENS, word)? * 10))?,
        };
        let value = value.into();
        Some(Self { value, step: 1.0, money: false, percent: false, bare: false, spelt: true })
    }
}
