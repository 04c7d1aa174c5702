//! Finds tables in text: CSV, TSV, Markdown, and the aligned columns that commands print.

use super::build::Kept;
use super::{EvidenceIndex, Layout, NodeId};
use crate::text;

impl EvidenceIndex {
    /// Adds the table that `lines` start with, if they do, and gives the lines after it.
    pub(super) fn add_table<'l, 't>(
        &mut self,
        parent: NodeId,
        kept: Kept<'_>,
        lines: &'l [&'t str],
    ) -> Option<&'l [&'t str]> {
        let (header, body) = lines.split_first()?;
        let first_row = body.iter().take(2).find(|line| !text::is_rule(line))?;
        let columns = Columns::of(header, first_row)?;
        let keys = columns.split(header);
        let fits = |line: &&&str| text::is_rule(line) || columns.split(line).len() == keys.len();
        let (table, after) = lines.split_at(1 + body.iter().take_while(fits).count());
        let node = self.open_lines(parent, kept, table)?;
        for line in table.iter().skip(1).filter(|line| !text::is_rule(line)) {
            let row = self.open(Some(node), 0..0, kept.span(line));
            for (column, (key, cell)) in keys.iter().zip(columns.split(line)).enumerate() {
                let field = self.open(Some(row), kept.span(key), kept.span(cell));
                self.add_field(field, &text::tokens(&text::plain(cell)), column == 0);
            }
            self.close(row, Layout::Record);
        }
        self.close(node, Layout::List);
        Some(after)
    }
}

/// What separates the columns of a table.
#[derive(Clone, Copy)]
enum Columns<'a> {
    Separator(char),
    /// Each column starts where its title does in this header.
    Aligned(&'a str),
    WideSpace,
    Space,
}

impl<'a> Columns<'a> {
    fn of(header: &'a str, row: &str) -> Option<Self> {
        let is_title = |cell: &&str| {
            cell.len() <= 40
                && !cell.contains([':', '=', '{'])
                && !cell.ends_with('.')
                && cell.split_whitespace().count() <= 4
                && cell.starts_with(|c: char| c.is_alphabetic() || "%#_".contains(c))
                && cell.chars().filter(char::is_ascii_digit).count() * 2 <= cell.len()
        };
        let is_aligned = header.contains("  ") || !header.contains(char::is_lowercase);
        let separated = ['|', '\t', ',', ';'].into_iter().filter(|&c| header.contains(c));
        let aligned = [Self::WideSpace, Self::Aligned(header), Self::Space]
            .into_iter()
            .filter(|_| is_aligned);
        separated.map(Self::Separator).chain(aligned).find(|columns| {
            let titles = columns.split(header);
            let is_prose = matches!(columns, Self::Separator(',' | ';')) && header.contains(", ");
            let has_value = text::tokens(titles.first().unwrap_or(&""))
                .iter()
                .any(|token| token.text.contains(char::is_numeric));
            titles.len() > 1
                && !(is_prose && titles.iter().any(|title| title.contains(' ')))
                && !has_value
                && titles.iter().all(is_title)
                && titles.len() == columns.split(row).len()
        })
    }

    fn split(self, line: &str) -> Vec<&str> {
        match self {
            Self::Separator(separator) => text::cells(line, separator),
            Self::WideSpace => line.split("  ").map(str::trim).filter(|c| !c.is_empty()).collect(),
            Self::Space => line.split_whitespace().collect(),
            // Each row costs as much as the header, so a far shorter line is not one.
            Self::Aligned(header) if header.len() > 8 * line.len() => Vec::new(),
            Self::Aligned(header) => {
                let starts = header.split_whitespace().map(|title| text::span(header, title).start);
                let ends = starts.clone().skip(1).chain([usize::MAX]);
                let cell = |(start, end): (usize, usize)| {
                    let (before, rest) = line.split_at_checked(start.min(line.len()))?;
                    let cell = rest.get(..(end - start).min(rest.len()))?;
                    let is_cut = before.ends_with(|c| c != ' ') && !rest.is_empty();
                    (!is_cut && !cell.starts_with(' ')).then_some(cell.trim_end())
                };
                let cells = starts.zip(ends).map(cell).collect::<Option<Vec<_>>>();
                let is_row = |cells: &Vec<&str>| cells.get(1).is_some_and(|c| !c.is_empty());
                cells.filter(is_row).unwrap_or_default()
            }
        }
    }
}
