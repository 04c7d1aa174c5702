//! Tests what a claim says of a list against the list itself, since the model cannot compare or count.

use super::query::Query;
use super::table::{Class, Table};
use crate::text::Token;
use crate::text::words::{WordSet, stem};

static EVERY: WordSet = WordSet::new("all every each");
static HIGH: WordSet = WordSet::new("high highs highest peak peaks peaked peaking maximum max up");
static LOW: WordSet = WordSet::new("low lows lowest minimum min cheapest");
static FROM: WordSet = WordSet::new("from");
static MOST: WordSet = WordSet::new("most mostly mainly predominantly largely majority");
static RANGE: WordSet =
    WordSet::new("range ranges ranged ranging between varies vary varied varying");
/// Words that narrow what a claim is about, or go on to something else.
static LIMITING: WordSet = WordSet::new(
    "other more further new except apart besides after before since until during for from with by \
     on in at but while though although",
);
static ROUGHLY: WordSet =
    WordSet::new("about around approximately roughly near nearly nearing generally");

/// What the list shows, if it does not fit `query`, which is all or part of `whole`.
pub(super) fn misfit(table: &Table<'_>, query: &Query, whole: &Query) -> Option<String> {
    let all = Vec::from_iter(0..table.rows);
    let groups = table
        .groups(query)
        .or_else(|| table.groups(whole))
        .map(|(_, groups)| groups)
        .unwrap_or_default();
    let mut scopes: Vec<&[usize]> = groups.iter().map(|group| group.rows.as_slice()).collect();
    if table.groups(query).is_none() || query.is_sweeping() {
        scopes.push(&all);
    }
    if query.denies() {
        return denial(table, &scopes, query);
    }
    extremes(table, &scopes, query, whole)
        .or_else(|| statements(&query.text).find_map(|it| pairings(table, &Query::new(it))))
        .or_else(|| exception(table, &scopes, query))
        .or_else(|| minority(table, &scopes, query))
}

/// A figure given as the greatest or least of a column must be that.
fn extremes(
    table: &Table<'_>,
    scopes: &[&[usize]],
    query: &Query,
    whole: &Query,
) -> Option<String> {
    let columns = Some(table.measures(query))
        .filter(|c| !c.is_empty())
        .unwrap_or_else(|| table.measures(whole));
    let ranges: Vec<_> = columns
        .iter()
        .flat_map(|c| scopes.iter().filter_map(move |rows| Some((c, c.range(rows)?))))
        .collect();
    let &(column, (low, high)) = ranges.first()?;
    let figures = query.figures();

    let mut upper = None;
    for (n, &(at, figure)) in figures.iter().enumerate() {
        let next = figures.get(n + 1).filter(|(next, _)| next - at <= 7);
        let is_high = match (upper.take(), next) {
            (Some(is_high), _) => is_high,
            (None, Some((_, other))) if query.follows(at, 7, &RANGE) => {
                upper = Some(other.value > figure.value);
                other.value < figure.value
            }
            _ if query.follows(at, 1, &FROM) => continue,
            _ if query.follows(at, 4, &LOW) => false,
            _ if query.follows(at, 4, &HIGH) => true,
            _ => continue,
        };
        let fits = ranges.iter().any(|&(_, (low, high))| {
            let slack = if query.follows(at, 8, &ROUGHLY) { (high - low) / 10.0 } else { 0.0 };
            (figure.value - if is_high { high } else { low }).abs() < figure.step + slack
        });
        if !fits {
            return Some(format!("the {} ranges from {low} to {high}", column.label.join(" ")));
        }
    }
    None
}

/// What is said of all the rows must be so of each.
fn exception(table: &Table<'_>, scopes: &[&[usize]], query: &Query) -> Option<String> {
    query.tokens.iter().take(3).find(|token| EVERY.has(&token.text))?;
    table.columns.iter().find_map(|column| {
        let mut named = column.named(query);
        named.retain(|class| {
            !query.is_proper(&class.words) && !class.value.contains(char::is_numeric)
        });
        let covers = |rows: &&[usize]| {
            named.iter().map(|class| class.count(rows)).sum::<usize>() >= rows.len()
        };
        let first = named.first().filter(|_| !scopes.iter().any(covers))?;
        Some(format!("not every record has {:?}", first.value))
    })
}

/// The share of the rows of each scope that have any of these words, in the column that has most.
fn shares(table: &Table<'_>, scopes: &[&[usize]], words: &[&Token]) -> Option<(String, Vec<f64>)> {
    let is_named = |class: &&Class<'_>| {
        class.words.iter().any(|theirs| words.iter().any(|ours| stem(&ours.text) == stem(theirs)))
    };
    let columns =
        table.columns.iter().map(|c| c.classes.iter().filter(is_named).collect::<Vec<_>>());
    let named = columns.max_by_key(|named| named.iter().map(|c| c.rows.len()).sum::<usize>())?;
    let share = |rows: &&[usize]| {
        named.iter().map(|class| class.count(rows)).sum::<usize>() as f64 / rows.len() as f64
    };
    Some((named.first()?.value.to_owned(), scopes.iter().map(share).collect()))
}

/// "No pending pods" must have no row.
fn denial(table: &Table<'_>, scopes: &[&[usize]], query: &Query) -> Option<String> {
    let at = query.tokens.iter().position(|token| ["no", "none"].contains(&&*token.text))?;
    let denied = query.tokens.iter().skip(at + 1).take_while(|t| !LIMITING.has(&t.text));
    let rest = query.tokens.iter().skip(at + 1).count();
    (denied.clone().count() == rest && !query.has_figures()).then_some(())?;
    let denied = Query::new(&query.text[denied.clone().next()?.span.start..]);
    // What it denies must be a value, and at most a word or two for the rows themselves.
    table.columns.iter().flat_map(|column| column.named(&denied)).find_map(|class| {
        let is_all = denied.words.len() <= class.words.len() + 1
            || denied.words.last().is_some_and(|last| ["found", "reported"].contains(&&**last));
        let occurs = scopes.iter().all(|rows| class.count(rows) > 0);
        (is_all && occurs && !query.is_proper(&class.words))
            .then(|| format!("a record has {:?}", class.value))
    })
}

/// What is said of most rows must be so of about half.
fn minority(table: &Table<'_>, scopes: &[&[usize]], query: &Query) -> Option<String> {
    let at = query.tokens.iter().position(|token| MOST.has(&token.text))?;
    let is_superlative = query.tokens.get(at)?.text == "most" && at > 0;
    let said = query.tokens.iter().skip(at + 1).take(8);
    let said: Vec<_> = said.take_while(|t| t.text == "of" || !LIMITING.has(&t.text)).collect();
    let (value, shares) = shares(table, scopes, &said).filter(|_| !is_superlative)?;
    shares.iter().all(|share| *share < 0.45).then(|| format!("most records do not have {value:?}"))
}

/// The stretches of a clause that may each be about another row, however short they are.
fn statements(text: &str) -> impl Iterator<Item = &str> {
    let has_verb =
        |text: &str| [" is ", " are ", " was ", " has "].iter().any(|it| text.contains(it));
    let contrasts =
        text.split(" while ").flat_map(|it| it.split(" whereas ")).flat_map(|it| it.split(" but "));
    contrasts.flat_map(|it| it.split(';')).flat_map(move |it| match it.split_once(" and ") {
        Some((first, rest)) if has_verb(first) && has_verb(rest) => vec![first, rest],
        _ => vec![it],
    })
}

/// What a clause names by a proper noun or an identifier must share a row with what else it names.
fn pairings(table: &Table<'_>, query: &Query) -> Option<String> {
    let mut named: Vec<_> = table.columns.iter().map(|column| column.named(query)).collect();
    // The ends of a journey are in no one leg of it.
    named.iter_mut().for_each(|named| named.retain(|class| !table.around.contains(&class.value)));
    // A name may be in several columns, as one person is both a sender and a receiver.
    let rows = |class: &Class<'_>| {
        let same = named.iter().flatten().filter(|other| other.value == class.value);
        let mut rows: Vec<_> = same.flat_map(|other| other.rows.iter().copied()).collect();
        rows.sort_unstable();
        rows
    };

    for class in named
        .iter()
        .flatten()
        .filter(|class| class.value.contains(char::is_numeric) || query.is_proper(&class.words))
    {
        let ours = rows(class);
        for others in named.iter().filter(|others| others.iter().all(|o| o.value != class.value)) {
            let is_peer = |other: &&Class<'_>| {
                named
                    .iter()
                    .any(|c| [class, other].iter().all(|x| c.iter().any(|y| y.value == x.value)))
            };
            let Some(first) = others.first().filter(|_| !others.iter().any(is_peer)) else {
                continue;
            };
            // "J. Smith" and "Jo Smith" may be one person.
            let meets = |other: &&Class<'_>| {
                (other.words.last() == class.words.last() && !class.words.is_empty())
                    || class.count(&rows(other)) + other.count(&ours) > 0
            };
            if !others.iter().any(meets) {
                return Some(format!("no record has both {:?} and {:?}", class.value, first.value));
            }
        }
    }
    None
}
