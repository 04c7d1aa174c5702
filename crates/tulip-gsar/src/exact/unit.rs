//! Whether a figure is given in the unit or the currency that the evidence has it in.

use super::lookup;
use super::placement::Place;
use crate::index::NodeId;
use crate::text::{self, words};

/// The spellings of each unit of a quantity. One spelling may serve several, as `$` does.
const QUANTITIES: [&[&str]; 6] = [
    &[
        "ns nanoseconds",
        "ms millis milliseconds",
        "s sec secs second seconds",
        "min mins minute minutes",
        "h hr hrs hour hours",
        "day days",
    ],
    &["byte bytes", "kb kib", "mb mib mi", "gb gib", "tb tib"],
    &["g grams", "kg kilograms", "lb lbs", "oz ounces"],
    &["mm", "cm", "km kilometres kilometers", "miles", "ft feet"],
    &["c celsius", "f fahrenheit"],
    &[
        "usd $ dollar dollars",
        "cad $ dollar dollars",
        "aud $ dollar dollars",
        "eur € euro euros",
        "gbp £",
        "jpy ¥ yen",
        "cny ¥ yuan",
        "inr ₹ rupees",
        "chf francs",
    ],
];

fn spells(unit: &str, word: &str) -> bool {
    unit.split(' ').any(|spelling| spelling == word)
}

/// Whether a word is a unit or a currency.
pub(crate) fn is_unit(word: &str) -> bool {
    QUANTITIES.iter().copied().flatten().any(|unit| spells(unit, word))
}

/// Whether two words are different units of one quantity.
pub(super) fn differ(one: &str, other: &str) -> bool {
    QUANTITIES.iter().any(|units| {
        [one, other].iter().all(|word| units.iter().any(|unit| spells(unit, word)))
            && !units.iter().any(|unit| spells(unit, one) && spells(unit, other))
    })
}

/// The words on each side of a figure that could be its unit.
fn beside(before: &str, after: &str) -> Vec<String> {
    let sign = before.trim_end().chars().last().filter(|c| !c.is_alphanumeric());
    let code = before.trim_end().rsplit(' ').next().filter(|word| word.len() == 3);
    let after = after.trim_start_matches([' ', '°']);
    let unit = after.split(|c: char| !c.is_alphabetic() && c != '€').next();
    let code = code.filter(|code| code.bytes().all(|byte| byte.is_ascii_uppercase()));
    let words = code.into_iter().chain(unit).map(str::to_lowercase);
    words.chain(sign.map(String::from)).filter(|word| is_unit(word)).collect()
}

impl Place<'_> {
    /// The unit that `node` has this very figure in, if the claim gives it another: by its key, as
    /// in `p99_ms`, in its own text, or by a field beside it, such as `currency`.
    pub(super) fn other_unit(&self, node: NodeId) -> Option<String> {
        let Self { reading, at, index, token, .. } = *self;
        let (low, high) = lookup::tolerance(reading, at, token.number()?);
        index.node(node).number.filter(|figure| (low..=high).contains(&figure.abs()))?;
        let ours = beside(&reading.text[..token.span.start], &reading.text[token.span.end..]);
        ours.first()?;

        let value = text::plain(index.text(node));
        let figure = text::tokens(&value).into_iter().find(|token| token.number().is_some())?;
        let mut theirs = beside(&value[..figure.span.start], &value[figure.span.end..]);
        let key = words::of_key(index.key(node));
        // `day`, `per_second` and `temp_min` are no unit of their figures.
        if let [.., before, last] = key.as_slice() {
            theirs
                .extend((before != "per" && last != "min" && is_unit(last)).then(|| last.clone()));
        }
        if theirs.is_empty() {
            let fields = index.children(index.node(node).parent?).take(64);
            let is_unit_field = |&field: &NodeId| {
                ["currency", "currencycode", "unit", "units"]
                    .contains(&&*words::of_key(index.key(field)).concat())
            };
            theirs.extend(fields.filter(is_unit_field).map(|it| index.text(it).to_lowercase()));
        }
        theirs.into_iter().find(|theirs| ours.iter().any(|ours| differ(ours, theirs)))
    }
}
