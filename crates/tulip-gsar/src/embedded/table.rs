//! A list of like records, by column, and what a claim says of it.

use std::collections::HashMap;

use super::field;
use super::query::Query;
use crate::EvidenceIndex;
use crate::index::NodeId;
use crate::text::words::WordSet;

/// A longer list is read only by its records.
const MAX_ROWS: usize = 5000;
const MAX_COLUMNS: usize = 64;
/// The most values of one column that a claim is taken to name.
const MAX_NAMED: usize = 8;

pub(super) struct Table<'i> {
    pub rows: usize,
    pub columns: Vec<Column<'i>>,
    /// The plain fields of the object that holds the list, which are said of it as a whole.
    pub around: Vec<&'i str>,
}

pub(super) struct Column<'i> {
    pub label: Vec<String>,
    /// The row and the figure of each cell that holds one.
    pub figures: Vec<(usize, f64)>,
    /// Each text that it holds, commonest first.
    pub classes: Vec<Class<'i>>,
}

/// One text of a column, and the rows that hold it, in order.
pub(super) struct Class<'i> {
    pub value: &'i str,
    pub words: Vec<String>,
    pub rows: Vec<usize>,
}

impl<'i> Table<'i> {
    /// `None` unless the node lists several records with the same fields.
    pub(super) fn of(index: &'i EvidenceIndex, list: NodeId) -> Option<Self> {
        let records: Vec<_> = index.children(list).take(MAX_ROWS + 1).collect();
        let rows = records.len();
        if !(2..=MAX_ROWS).contains(&rows) || !field::is_structured(index, list + 1) {
            return None;
        }
        type Cells<'i> = (Vec<(usize, f64)>, HashMap<&'i str, Vec<usize>>);
        let mut cells: Vec<(Vec<String>, Cells<'i>)> = Vec::new();
        for (row, &record) in records.iter().enumerate() {
            let fields = field::fields(index, record).into_iter();
            for field in fields.filter(|f| !f.is_empty() && !f.is_opaque() && f.value.len() <= 64) {
                if cells.len() < MAX_COLUMNS && cells.iter().all(|c| c.0 != field.label) {
                    cells.push((field.label.clone(), Cells::default()));
                }
                match (cells.iter_mut().find(|c| c.0 == field.label), field.figure) {
                    (Some((_, (figures, _))), Some(figure)) => figures.push((row, figure)),
                    (Some((_, (_, texts))), None) => {
                        texts.entry(field.value).or_default().push(row)
                    }
                    (None, _) => {}
                }
            }
        }
        let columns = cells.into_iter().filter_map(|(label, (figures, texts))| {
            let class = |(value, rows)| Class { value, words: Query::new(value).words, rows };
            let mut classes: Vec<_> = texts.into_iter().map(class).collect();
            classes.sort_by_key(|class| (std::cmp::Reverse(class.rows.len()), class.value));
            let filled = figures.len() + classes.iter().map(|c| c.rows.len()).sum::<usize>();
            (filled >= 2).then_some(Column { label, figures, classes })
        });
        let holder = index.node(list).parent.filter(|&holder| index.text(holder).starts_with('{'));
        let around = holder.into_iter().flat_map(|holder| index.children(holder).take(MAX_COLUMNS));
        Some(Self {
            rows,
            columns: columns.collect(),
            around: around.map(|field| index.text(field)).collect(),
        })
    }

    /// The groups of rows that a query is about, each named by a proper noun, and their column.
    pub(super) fn groups(&self, query: &Query) -> Option<(&Column<'i>, Vec<&Class<'i>>)> {
        self.columns.iter().filter(|column| column.repeats()).find_map(|column| {
            let mut named = column.named(query);
            named.retain(|class| query.is_proper(&class.words));
            (!named.is_empty()).then_some((column, named))
        })
    }

    /// The columns that a query names, or else those that hold one of its figures.
    pub(super) fn measures_or_quoted(&self, query: &Query) -> Vec<&Column<'i>> {
        let figures = query.figures();
        let is_quoted = |column: &&Column<'_>| {
            column.figures.iter().any(|cell| figures.iter().any(|(_, it)| it.value == cell.1))
        };
        Some(self.measures(query))
            .filter(|named| !named.is_empty())
            .unwrap_or_else(|| self.columns.iter().filter(is_quoted).take(1).collect())
    }

    /// The columns of figures that a query names best.
    pub(super) fn measures(&self, query: &Query) -> Vec<&Column<'i>> {
        static VAGUE: WordSet = WordSet::new("like time extra");
        let is_named = |word: &&String| query.has_word(word) && !VAGUE.has(word);
        let share = |column: &Column<'_>| column.label.iter().filter(is_named).count();
        let numeric = self.columns.iter().filter(|c| !c.figures.is_empty() && share(c) > 0);
        let numeric: Vec<_> = numeric.collect();
        // "wind speed" is not also about "wind direction".
        let is_outdone = |column: &Column<'_>| {
            numeric.iter().any(|rival| {
                share(rival) > share(column)
                    && column.label.iter().filter(is_named).all(|w| rival.label.contains(w))
            })
        };

        numeric.iter().copied().filter(|column| !is_outdone(column)).collect()
    }
}

impl<'i> Column<'i> {
    /// Whether its texts class the rows, and do not each describe one.
    pub(super) fn repeats(&self) -> bool {
        let cells: usize = self.classes.iter().map(|class| class.rows.len()).sum();
        !self.classes.is_empty() && self.classes.len() * 3 <= cells * 2
    }

    /// The values that a query names in full.
    pub(super) fn named(&self, query: &Query) -> Vec<&Class<'i>> {
        let is_named = |class: &&Class<'_>| {
            !class.value.contains(char::is_numeric)
                && !class.words.is_empty()
                && class.words.iter().all(|word| query.has_word(word))
                || class.value.contains(char::is_alphabetic) && query.quotes(class.value)
        };
        // A generated name goes by its first word, if no other in the column starts so.
        let is_shortened = |class: &&Class<'_>| {
            let first = class.words.first().filter(|word| word.len() > 4 && query.quotes(word));
            first.is_some_and(|word| {
                class.value.strip_prefix(word).is_some_and(|rest| rest.starts_with('-'))
                    && self.classes.iter().filter(|it| it.words.first() == first).nth(1).is_none()
            })
        };
        self.classes.iter().filter(|it| is_named(it) || is_shortened(it)).take(MAX_NAMED).collect()
    }

    /// The least and the greatest figure in these rows.
    pub(super) fn range(&self, rows: &[usize]) -> Option<(f64, f64)> {
        let among = self.figures.iter().filter(|(row, _)| rows.binary_search(row).is_ok());
        among.map(|&(_, n)| (n, n)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

impl Class<'_> {
    /// How many of these rows hold it.
    pub(super) fn count(&self, rows: &[usize]) -> usize {
        self.rows.iter().filter(|row| rows.binary_search(row).is_ok()).count()
    }
}
