//! What the model is asked about a claim, and what its answers come to.

use tulip_core::Source;
use tulip_core::entailment::{Pair, Relation};

use super::cuts::Cuts;
use super::parts::parts;
use super::premise::{Premise, Reader};
use super::query::Query;
use super::wording::Wording;
use super::{choose, field, readout, render};
use crate::text::words::WordSet;
use crate::{Bucket, EvidenceType, ExactCheck, Statement, Verdict};

/// The longest claim that the model is asked about, in bytes.
const LONGEST: usize = 1000;
/// How many of the best records a note is compared with.
const READ_OUT: usize = 8;

static SUMS: WordSet = WordSet::new("total sum combined altogether average");

/// A claim, made ready for the model.
pub(super) struct Inquiry {
    /// What is known so far.
    weighed: Weighed,
    /// Premises and hypotheses: first for the whole claim, and then for any clauses.
    questions: Vec<(Premise, String)>,
    /// `None` if the model is not asked about its support.
    wording: Option<Wording>,
    can_refute: bool,
}

/// How a claim stands, before any cuts.
#[derive(Debug, Clone, Default)]
pub(super) struct Weighed {
    /// From 0 to 1.
    pub support: f64,
    /// From 0 to 1.
    pub refutation: f64,
    /// Whether the exact checks decided it, so that no other judge could do better.
    pub is_exact: bool,
    /// Whether it was refused by a rule of thumb, so that a cascade passes it on.
    pub is_open: bool,
    /// Why it would be ungrounded.
    doubt: String,
    /// The record that bears on it most, and the items that it was read against.
    record: String,
    refs: Vec<String>,
}

impl Inquiry {
    pub(super) fn new(claim: &Statement, reader: &mut Reader<'_>) -> Self {
        let settled =
            |weighed| Self { weighed, questions: Vec::new(), wording: None, can_refute: false };
        let exact = Weighed { is_exact: true, ..Weighed::default() };
        let open = |doubt| Weighed { doubt, is_open: true, ..Weighed::default() };
        let refused = match claim.exact.clone() {
            ExactCheck::Grounded { reference } => {
                return settled(Weighed { support: 1.0, refs: vec![reference], ..exact });
            }
            ExactCheck::Contradicted { reason: doubt, reference } => {
                return settled(Weighed { refutation: 1.0, doubt, refs: vec![reference], ..exact });
            }
            ExactCheck::Ungrounded { reason: doubt } => Some(Weighed { doubt, ..exact }),
            ExactCheck::Passed => None,
        };
        if claim.text.len() > LONGEST {
            let doubt = format!("it is longer than the {LONGEST} bytes that can be judged at once");
            return settled(refused.unwrap_or(open(doubt)));
        }

        let (index, query) = (reader.index, Query::new(&claim.text));
        let whole = Query::new(&format!("{}\n{}", claim.text, claim.context.join("\n")));
        let derived: String = claim.derived.iter().take(4).flat_map(|it| [" ", it]).collect();
        let mut ask = |query: &Query| {
            let premise = reader.premise(query, &whole);
            Premise { text: premise.text + &derived, ..premise }
        };
        let mut premise = ask(&query);
        let Some(&best) = premise.records.first() else {
            return settled(refused.unwrap_or(open("no evidence bears on it".to_owned())));
        };
        // The model is no guide to what contradicts a note, a lead-in, a count or a sum, or to what a prompt
        // or a line of a log contradicts.
        let is_sum = refused.is_none()
            && (query.count().is_some() || (query.has_figures() && query.says(&SUMS)));
        let is_sentence = !query.is_note() && !claim.text.ends_with(':');
        let is_record = !choose::is_prompt(index, best) && !field::is_logged(index, best);
        let can_refute = is_sentence && is_record && !is_sum;
        let (record, refs) = (premise.best.clone(), premise.refs.clone());
        if let Some(refused) = refused {
            let questions = Vec::from_iter(can_refute.then(|| (premise, claim.text.clone())));
            return Self { questions, can_refute, ..settled(Weighed { record, refs, ..refused }) };
        }
        for &record in premise.records.iter().take(READ_OUT) {
            if let Some(item) =
                index.item(record).filter(|it| matches!(it.source, Source::Tool { .. }))
                && readout::holds(index, record, &query, &claim.subject)
            {
                let (record, refs) =
                    (render::record(index, record, &query, &whole), vec![item.id.clone()]);
                return settled(Weighed { support: 1.0, record, refs, ..Weighed::default() });
            }
        }

        let wording = Some(Wording::new(&query, &premise, index));
        let mut hypothesis = claim.text.clone();
        premise.misfit = premise.misfit.or_else(|| readout::denied(index, best, &query));
        if query.is_note() {
            premise.misfit = premise.misfit.or_else(|| readout::conflict(index, best, &query));
            // A note such as "Status: held" is about what its context names.
            if (1..=64).contains(&claim.subject.len()) {
                hypothesis = format!("For {}: {hypothesis}", whole.respell(&claim.subject).0);
            }
        }
        let mut questions = vec![(premise, hypothesis)];
        let clauses = Some(parts(&claim.text)).filter(|clauses| clauses.len() > 1);
        questions
            .extend(clauses.into_iter().flatten().map(|it| (ask(&Query::new(it)), it.to_owned())));
        Self {
            weighed: Weighed { record, refs, ..Weighed::default() },
            questions,
            wording,
            can_refute,
        }
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.questions.iter().map(|(premise, hypothesis)| Pair::new(&premise.text, hypothesis))
    }

    /// Takes one relation for each of its pairs.
    pub(super) fn weigh(self, relations: impl Iterator<Item = Relation>) -> Weighed {
        let Self { mut weighed, mut questions, wording, can_refute } = self;
        let mut relations: Vec<_> = relations.take(questions.len()).collect();
        let Some(&whole) = relations.first() else { return weighed };
        weighed.refutation = if can_refute { whole.contradiction.into() } else { 0.0 };
        let Some(wording) = wording else { return weighed };

        let is_compound = questions.len() > 1;
        if is_compound {
            questions.remove(0);
            relations.remove(0);
        }
        for id in questions.iter().flat_map(|(premise, _)| &premise.refs) {
            if !weighed.refs.contains(id) {
                weighed.refs.push(id.clone());
            }
        }
        if let Some(doubt) = questions.iter().find_map(|(premise, _)| premise.misfit.clone()) {
            return Weighed { doubt, is_open: true, ..weighed };
        }
        let clauses = questions.iter().zip(&relations).filter(|_| is_compound);
        let weakest = clauses.min_by(|a, b| a.1.entailment.total_cmp(&b.1.entailment));
        let doubt = match (&wording.unknown_name, weakest) {
            (Some(name), _) => format!("the evidence does not mention {name:?}"),
            (_, Some(((_, clause), _))) => format!("the evidence does not show {clause:?}"),
            _ => "the evidence does not show it".to_owned(),
        };
        Weighed { support: wording.support(whole, &relations), doubt, ..weighed }
    }
}

impl Weighed {
    pub(super) fn verdict(&self, claim: usize, cuts: &Cuts) -> Verdict {
        let Self { doubt, record, refs, .. } = self;
        let bucket = cuts.bucket(self);
        let reason = match (bucket, record.is_empty()) {
            (Bucket::Grounded, true) => "one record holds all that it says".to_owned(),
            (Bucket::Grounded, false) => format!("it follows from {record:?}"),
            (Bucket::Contradicted, false) => format!("it conflicts with {record:?}"),
            (_, true) => doubt.clone(),
            (_, false) => format!("{doubt}; the nearest record is {record:?}"),
        };
        let evidence_type = match (bucket, refs.len()) {
            (Bucket::Ungrounded, _) => return Verdict::ungrounded(claim, reason),
            (_, 1) => EvidenceType::ToolMatch,
            _ => EvidenceType::Synthesis,
        };
        refs.iter().fold(Verdict::new(claim, bucket, evidence_type).because(reason), Verdict::cite)
    }
}
