//! Facts that no one record of a list holds: counts, ranges, and what is commonest.

use super::field::listing;
use super::query::Query;
use super::render::sentence;
use super::table::{Column, Table};
use crate::text::words::WordSet;

/// The most values that are listed for a column.
const VALUES: usize = 5;
static MOST: WordSet =
    WordSet::new("highest largest biggest greatest longest slowest heaviest most");
static LEAST: WordSet =
    WordSet::new("lowest smallest shortest fastest lightest least fewest cheapest");

/// Whether a query says that something has the most or the least.
pub(super) fn ranks(query: &Query) -> bool {
    query.says(&MOST) || query.says(&LEAST)
}

/// What is so of each group of rows that a query names, or else of all the rows. `whole` is the
/// claim that the query is part of.
pub(super) fn facts(table: &Table<'_>, query: &Query, whole: &Query) -> Vec<String> {
    // A few rows can be read as they are.
    if table.rows < 3 {
        return Vec::new();
    }
    let groups = table.groups(query).or_else(|| table.groups(whole));
    let touched = |column: &&Column<'_>| {
        let mut words: Vec<_> = column.classes.iter().flat_map(|class| &class.words).collect();
        words.retain(|word| query.has_word(word));
        words.sort();
        words.dedup();
        words.len()
    };
    let is_other = |c: &&Column<'_>| groups.as_ref().is_none_or(|(by, _)| by.label != c.label);
    let classing = table.columns.iter().filter(|c| c.repeats()).filter(is_other);
    // Of columns that the query touches alike, the coarser is counted and the finer is described.
    let detail = |c: &Column<'_>| {
        c.classes.len().cast_signed() * if query.count().is_some() { -1 } else { 1 }
    };
    let classing = classing.filter(|c| touched(c) > 0).max_by_key(|c| (touched(c), detail(c)));
    let mut measures = table.measures(query);
    measures.retain(|_| query.has_figures() || classing.is_none());

    let describe = |rows: &[usize], lead: String| {
        let ranges = measures.iter().filter_map(|column| range(column, rows, query));
        let said: Vec<_> = ranges.chain(classing.and_then(|c| shares(c, rows, query))).collect();
        (!said.is_empty()).then(|| sentence(&format!("{lead}, {}", listing(&said))))
    };
    let mut facts: Vec<_> =
        table.measures_or_quoted(query).iter().flat_map(|it| extremes(table, it, query)).collect();
    if groups.is_none() || query.is_sweeping() {
        facts.extend(describe(&Vec::from_iter(0..table.rows), "Overall".to_owned()));
    }
    for group in groups.iter().flat_map(|(_, groups)| groups) {
        facts.extend(describe(&group.rows, format!("For {}", group.value)));
    }
    facts
}

/// Which row has the most or the least of a column, if the query asks.
fn extremes(table: &Table<'_>, column: &Column<'_>, query: &Query) -> Vec<String> {
    let Some((low, high)) = column.range(&Vec::from_iter(0..table.rows)) else { return Vec::new() };
    let asked = [(&MOST, high), (&LEAST, low)].into_iter().filter_map(|(words, figure)| {
        let word = &query.tokens.iter().skip(1).find(|token| words.has(&token.text))?.text;
        let &(row, _) = column.figures.iter().find(|cell| cell.1 == figure)?;
        // The row goes by the column that the query uses, or else by the first.
        let mut names = table.columns.iter().filter(|column| !column.classes.is_empty());
        let names = names.clone().find(|c| !c.named(query).is_empty()).or_else(|| names.next())?;
        let name = names.classes.iter().find(|class| class.count(&[row]) > 0)?.value;
        let figure = query.figure(figure).map_or_else(|| figure.to_string(), str::to_owned);
        Some(format!("{name} has the {word} {}, at {figure}.", query.reword(&column.label)))
    });
    asked.collect()
}

fn range(column: &Column<'_>, rows: &[usize], query: &Query) -> Option<String> {
    let spell = |n: f64| query.figure(n).map_or_else(|| n.to_string(), str::to_owned);
    let label = query.reword(&column.label);
    Some(match column.range(rows)? {
        (low, high) if low == high => format!("the {label} is {}", spell(low)),
        (low, high) => format!("the {label} ranges from {} to {}", spell(low), spell(high)),
    })
}

fn shares(column: &Column<'_>, rows: &[usize], query: &Query) -> Option<String> {
    let mut counts: Vec<_> =
        column.classes.iter().map(|class| (class, class.count(rows))).collect();
    if query.count().is_some() {
        counts.retain(|(class, _)| class.words.iter().any(|word| query.has_word(word)));
        let counted = counts.iter().take(VALUES).map(|(class, count)| {
            let count =
                query.figure(*count as f64).map_or_else(|| count.to_string(), str::to_owned);
            format!("{count} {}", query.reword(&class.words))
        });
        return Some(format!("there are {} in total", listing(&counted.collect::<Vec<_>>())));
    }
    counts.retain(|(_, count)| *count > 0);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut values: Vec<String> = Vec::new();
    for (class, _) in &counts {
        let value =
            class.value.trim_end_matches(|c: char| c.is_numeric() || c == ' ').to_lowercase();
        if values.len() < VALUES && !values.contains(&value) {
            values.push(value);
        }
    }
    Some(match (values.as_slice(), counts.first()?.1 * 2 >= rows.len()) {
        ([only], _) => format!("there is only {only}"),
        ([first, rest @ ..], true) => {
            format!("there is mostly {first}, with some {}", listing(rest))
        }
        _ => format!("there is a mix of {}", listing(&values)),
    })
}
