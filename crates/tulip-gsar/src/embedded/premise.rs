//! Writes the premise for a claim: facts computed from the evidence, and then its records.

use std::collections::{HashMap, HashSet};

use tulip_core::Source;

use super::choose::{self, BUDGET, Chosen};
use super::query::Query;
use super::table::Table;
use super::{field, render, sides, summary, tally};
use crate::EvidenceIndex;
use crate::index::{Layout, NodeId};
use crate::text::{self, Value, words};

/// The most bytes of a title, or of a call's arguments.
const HEADING: usize = 160;

/// The evidence for one hypothesis.
#[derive(Debug, Default)]
pub(super) struct Premise {
    pub text: String,
    /// The record that bears on it most, in words.
    pub best: String,
    /// Every record that bears on it, best first.
    pub records: Vec<NodeId>,
    /// The ids of the items that it rests on, best first.
    pub refs: Vec<String>,
    /// What a list shows that does not fit the hypothesis.
    pub misfit: Option<String>,
}

/// Writes premises from one body of evidence.
pub(super) struct Reader<'i> {
    pub index: &'i EvidenceIndex,
    tables: HashMap<NodeId, Option<Table<'i>>>,
}

impl<'i> Reader<'i> {
    pub(super) fn new(index: &'i EvidenceIndex) -> Self {
        Self { index, tables: HashMap::new() }
    }

    /// The premise for `query`, which is all or part of `whole`.
    pub(super) fn premise(&mut self, query: &Query, whole: &Query) -> Premise {
        let index = self.index;
        let mut chosen = choose::records(index, query, whole);
        // What is said of one moment must be in the lines of that moment.
        let mut times = query.tokens.iter().filter(|token| matches!(token.value, Value::Time(_)));
        if let (Some(time), None) = (times.next(), times.next()) {
            let is_then = |record: &Chosen| index.holds(index.as_written(time), record.node);
            if chosen.iter().any(|record| field::is_logged(index, record.node) && is_then(record)) {
                chosen.retain(|record| !field::is_logged(index, record.node) || is_then(record));
            }
        }
        let best = chosen.first().map(|best| best.said.clone()).unwrap_or_default();
        let records = chosen.iter().map(|record| record.node).collect();
        let mut premise = Premise { best, records, ..Premise::default() };
        if chosen.first().is_some_and(|best| field::is_logged(index, best.node)) && !query.denies()
        {
            let rival = query.rival_in(&Query::new(&premise.best));
            premise.misfit =
                rival.map(|rival| format!("the line that says most of it is about {rival}"));
        }
        for item in chosen.iter().filter(|c| c.adds).filter_map(|c| index.item(c.node)) {
            if !premise.refs.contains(&item.id) {
                premise.refs.push(item.id.clone());
            }
        }
        // The model reads no item that the verdict would not cite.
        chosen.retain(|c| index.item(c.node).is_some_and(|item| premise.refs.contains(&item.id)));

        let mut seen = HashSet::new();
        let above = chosen.iter().flat_map(|record| index.lineage(record.node));
        let above: Vec<_> = above.filter(|&node| seen.insert(node)).collect();
        let mut sentences = Vec::new();
        for node in above {
            if index.node(node).layout == Layout::List {
                sentences.extend(self.sum_up(node, &mut chosen, [query, whole], &mut premise));
            } else if let Some((compared, restated)) = sides::facts(index, node, query) {
                sentences.extend(compared);
                chosen.retain(|c| !restated.iter().any(|at| index.subtree(c.node).contains(at)));
            }
        }
        let mut used = 0;
        sentences.retain(|fact| {
            used += fact.len();
            used <= BUDGET
        });

        chosen.sort_by_key(|record| record.node);
        let content = |record: &Chosen| choose::content(index, record.node);
        for records in chosen.chunk_by(|a, b| content(a) == content(b)) {
            let Some(first) = records.first() else { continue };
            let is_new = |heading: &String| !records.iter().any(|r| r.said.starts_with(heading));
            sentences.extend(introduce(index, content(first), query).into_iter().filter(is_new));
            sentences.extend(records.iter().map(|record| record.said.clone()));
        }
        Premise { text: sentences.join(" "), ..premise }
    }

    /// Facts about a list as a whole. They take the place of rows that nothing singles out.
    fn sum_up(
        &mut self,
        list: NodeId,
        chosen: &mut Vec<Chosen>,
        [query, whole]: [&Query; 2],
        premise: &mut Premise,
    ) -> Vec<String> {
        let index = self.index;
        let table = self.tables.entry(list).or_insert_with(|| Table::of(index, list));
        let Some(table) = table else { return Vec::new() };
        premise.misfit = premise.misfit.take().or_else(|| tally::misfit(table, query, whole));
        let facts = summary::facts(table, query, whole);
        if facts.is_empty() {
            return facts;
        }
        let is_row = |record: &Chosen| index.node(record.node).parent == Some(list);
        let is_particular = chosen.iter().any(|record| is_row(record) && record.is_singled_out);
        let mut rows = 0;
        chosen.retain(|record| {
            rows += usize::from(is_row(record));
            !is_row(record) || record.is_singled_out || (!is_particular && rows <= 2)
        });
        let is_general = query.count().is_some() || query.is_sweeping();
        if is_particular
            && !is_general
            && !summary::ranks(query)
            && table.measures(query).is_empty()
        {
            Vec::new()
        } else {
            facts
        }
    }
}

/// What must be known to read an item: who said it, and what it is about.
fn introduce(index: &EvidenceIndex, content: NodeId, query: &Query) -> Vec<String> {
    let call = |name: &str, arguments: &str, outcome: &str| {
        let mut given = text::members(arguments).unwrap_or_default();
        given.retain(|(_, value)| value.len() <= 32 && !value.starts_with(['{', '[']));
        let given = given.iter().take(3).map(|(key, value)| {
            format!(
                ", {} {}",
                words::of_key(key).join(" "),
                query.respell(value.trim_matches('"')).0
            )
        });
        let mut call = words::of_key(name).join(" ") + &given.collect::<String>();
        call.truncate(call.floor_char_boundary(HEADING));
        format!("The call \"{call}\" {outcome}")
    };
    let source = index.item(content).and_then(|item| match &item.source {
        Source::System => None,
        Source::User => Some("The user wrote:".to_owned()),
        Source::Tool { name, arguments } if &**arguments == "{}" && !query.touches(name) => None,
        Source::Tool { name, arguments }
            if index.text(content).starts_with('[')
                && index.children(content).take(2).count() == 1 =>
        {
            Some(call(name, arguments, "found only one result."))
        }
        Source::Tool { name, arguments } => Some(call(name, arguments, "succeeded.")),
        Source::ToolError { name, arguments } => Some(call(name, arguments, "failed:")),
        Source::Gate { name, arguments, ran: true } => Some(call(name, arguments, "ran:")),
        Source::Gate { name, arguments, .. } => Some(call(name, arguments, "did not run:")),
    });
    let title = match field::is_structured(index, content) {
        true => {
            render::naming_field(index, content).map(|at| render::record(index, at, query, query))
        }
        false => (index.text(content).split_once('\n'))
            .map(|(title, _)| title.trim().trim_start_matches(['#', ' ']))
            .filter(|title| title.len() <= HEADING && !title.starts_with(['{', '[']))
            // The first line of a log or a table is not its title.
            .filter(|_| !index.subtree(content).take(3).any(|node| field::lists_lines(index, node)))
            .map(render::sentence),
    };
    source.into_iter().chain(title).collect()
}
