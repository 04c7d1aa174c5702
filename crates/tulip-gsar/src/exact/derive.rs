//! Figures that are not in the evidence, but follow from it.
//!
//! A figure is derived only if its claim presents it as a total, a difference or a count, and only
//! from the values next to it in the answer or in its subject's records. Any looser, and enough
//! evidence would justify every number.

use super::aggregate::Selected;
use super::anchor::Strength;
use super::placement::Place;
use super::reading::Reading;
use super::subject::Subjects;
use super::{Checked, lookup};
use crate::index::Entry;
use crate::text::words::WordSet;
use crate::text::{Number, Value};

pub(super) static TOTAL: WordSet = WordSet::new(
    "total totals totaling totalling totaled totalled subtotal sum combined altogether together \
     overall both all",
);
static DIFFERENCE: WordSet = WordSet::new(
    "difference more less fewer cheaper higher lower save saves saving savings additional extra \
     remaining remain remains left leaves leaving increase increased decrease decreased up down \
     rose fell grew dropped change net refund refunded balance owe due by short",
);
pub(super) static MEAN: WordSet = WordSet::new("average averages averaged mean");

/// How many checked values on each side of a figure it may be a difference or product of.
const NEIGHBOURS: usize = 8;
/// How many it may be the sum of.
const ADDENDS: usize = 1000;

/// A checked figure of the answer.
#[derive(Clone)]
struct Operand<'a> {
    number: Number,
    label: Vec<&'a str>,
    is_total: bool,
    is_count: bool,
}

/// Clears the fault of each figure that can be derived. One may build on another.
pub(super) fn clear_derived(values: &mut [Checked], subjects: &Subjects<'_>) {
    let operand = |value: &Checked| {
        let reading = subjects.readings.get(value.piece)?;
        let number = reading.tokens.get(value.token)?.number()?;
        let names = reading.anchors_in(value.token..value.token + 1).iter();
        (!names.into_iter().any(|anchor| anchor.strength == Strength::Identifier)).then(|| {
            Operand {
                number,
                label: reading.label(value.token),
                is_total: is_total(reading, value.token),
                is_count: reading.is_count(value.token),
            }
        })
    };
    let operands: Vec<Option<Operand<'_>>> = values.iter().map(operand).collect();
    let selected = Selected::default();
    // The second round is for a figure that builds on a later one.
    for at in (0..values.len()).chain(0..values.len()) {
        let checked = |at: usize| values.get(at).filter(|value| value.fault.is_none());
        let derived = values.get(at).filter(|value| value.fault.is_some()).and_then(|value| {
            let place = Place::new(subjects, value.piece, value.token)?;
            let number = place.token.number()?;
            let near = place.reading.around(value.token);
            let is_sum = place.reading.has(near.clone(), &TOTAL) || place.reading.has(near, &MEAN);
            let side = |places: &mut dyn Iterator<Item = usize>| -> Vec<&Operand<'_>> {
                places
                    .take(if is_sum { ADDENDS } else { 4 * NEIGHBOURS })
                    .filter_map(|at| checked(at).and(operands.get(at)?.as_ref()))
                    .collect()
            };
            let sides = [side(&mut (0..at).rev()), side(&mut (at + 1..values.len()))];
            let times = (at.saturating_sub(NEIGHBOURS)..at + NEIGHBOURS).filter_map(|at| {
                let value = checked(at)?;
                match subjects.readings.get(value.piece)?.tokens.get(value.token)?.value {
                    Value::Time(time) => {
                        Some(f64::from(time.minute_of_day * 60 + time.second.unwrap_or(0)))
                    }
                    _ => None,
                }
            });
            let heading =
                subjects.pieces.get(value.piece)?.parent.and_then(|at| subjects.readings.get(at));
            let figure = Figure { place, number, sides, heading, selected: &selected };
            let listed = subjects.children.get(&value.piece).copied();
            Some(
                figure.is_arithmetic()
                    || figure.is_count(listed)
                    || figure.is_whole()
                    || figure.is_duration(times.collect())
                    || figure.is_between_dates(),
            )
        });
        if let (Some(true), Some(value)) = (derived, values.get_mut(at)) {
            value.fault = None;
        }
    }
}

fn is_total(reading: &Reading<'_>, at: usize) -> bool {
    reading.has(reading.clause(at), &TOTAL) || reading.gap(at).contains('=')
}

pub(super) struct Figure<'a> {
    pub(super) place: Place<'a>,
    pub(super) number: Number,
    /// The checked figures before it and after it, nearest first.
    sides: [Vec<&'a Operand<'a>>; 2],
    heading: Option<&'a Reading<'a>>,
    pub(super) selected: &'a Selected,
}

impl Figure<'_> {
    pub(super) fn equals(&self, figure: f64) -> bool {
        let (low, high) = lookup::tolerance(self.place.reading, self.place.at, self.number);
        let error = if self.number.step < 1.0 { self.number.step / 2.0 } else { 1e-6 };
        [figure, -figure].iter().any(|figure| {
            (low.min(self.number.value - error)..=high.max(self.number.value + error))
                .contains(figure)
        })
    }

    pub(super) fn says(&self, cue: &WordSet) -> bool {
        let Place { reading, at, .. } = self.place;
        let is_label = |heading: &&Reading<'_>| heading.tokens.len() <= 5;
        reading.has(reading.clause(at), cue)
            || reading.has(0..3, cue)
            || self.heading.filter(is_label).is_some_and(|heading| heading.has(0..5, cue))
    }

    fn is_arithmetic(&self) -> bool {
        let equation = self.place.reading.gap(self.place.at).contains('=');
        let (total, mean) = (self.says(&TOTAL) || equation, self.says(&MEAN));
        let difference = self.says(&DIFFERENCE) || equation;
        let near = || self.sides.iter().flat_map(|side| side.iter().take(NEIGHBOURS));
        if self.number.percent && !mean {
            let near: Vec<f64> = self
                .sides
                .iter()
                .flat_map(|side| side.iter().take(2))
                .map(|o| o.number.value)
                .collect();
            return pairs(&near).any(|(a, b)| {
                let change = [(a - b) / b * 100.0, (a - b) / a * 100.0, a - b];
                self.equals(a.min(b) / a.max(b) * 100.0)
                    || (difference && change.iter().any(|&c| self.equals(c)))
            });
        }
        if !(total || difference || mean) {
            return false;
        }
        let is_like = |operand: &&&Operand<'_>| {
            operand.number.money == self.number.money
                && operand.number.percent == self.number.percent
        };
        let counts = near().filter(|operand| operand.is_count && self.number.money).take(2);
        let times: Vec<f64> = counts.map(|count| count.number.value).chain([1.0]).collect();
        let fits = |figure: f64| times.iter().any(|times| self.equals(figure * times));
        let sums_to =
            |sum: f64, count: f64| (total && fits(sum)) || (mean && self.equals(sum / count));

        let like: Vec<f64> = near().filter(is_like).map(|operand| operand.number.value).collect();
        let restates = like.iter().any(|&figure| fits(figure));
        let in_answer = self.sides.iter().any(|side| {
            let side: Vec<_> = side.iter().filter(is_like).collect();
            let runs = |keep: &dyn Fn(&Operand<'_>) -> bool| {
                let mut sum = 0.0;
                (1..).zip(side.iter().filter(|operand| keep(operand))).any(|(count, operand)| {
                    sum += operand.number.value;
                    sums_to(sum, f64::from(count))
                })
            };
            runs(&|operand| !operand.is_total)
                || runs(&|operand| operand.is_total)
                || runs(&|_| true)
                || side.iter().take(4).any(|first| runs(&|operand| operand.label == first.label))
        });
        let differs = |figures: &[f64]| difference && pairs(figures).any(|(a, b)| fits(a - b));
        (restates && difference)
            || in_answer
            || differs(&like)
            || self.is_in_records(sums_to, differs)
    }

    /// Whether it is the 121 of "3 of 121", where one record has 3 and 118.
    fn is_whole(&self) -> bool {
        let Place { reading, at, index, .. } = self.place;
        let part = self.sides.first().and_then(|before| before.first());
        part.filter(|_| reading.word(at.wrapping_sub(1)) == "of").is_some_and(|part| {
            let [parts, rests] = [part.number.value, self.number.value - part.number.value]
                .map(|figure| index.numbers.between(figure, figure));
            self.place.worth_trying(parts).into_iter().any(|part| {
                let siblings =
                    index.node(part.node).parent.filter(|_| !index.key(part.node).is_empty());
                siblings.is_some_and(|parent| {
                    let rests = Entry::within(rests, index.subtree(parent)).iter().take(64);
                    rests.into_iter().any(|rest| {
                        rest.node != part.node && index.node(rest.node).parent == siblings
                    })
                })
            })
        })
    }
}

pub(super) fn pairs<T: Copy>(figures: &[T]) -> impl Iterator<Item = (T, T)> {
    (1..).zip(figures).flat_map(|(next, &a)| figures.iter().skip(next).map(move |&b| (a, b)))
}
