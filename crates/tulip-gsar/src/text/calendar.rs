//! Dates and times of day, however they are spelt.

/// A day, or a whole month.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Date {
    pub year: Option<u32>,
    pub month: u32,
    pub day: Option<u32>,
    /// Written like `03/04/2024`, where the day and the month could be either way round.
    pub ambiguous: bool,
}

/// A time on the 24-hour clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Time {
    pub minute_of_day: u32,
    pub second: Option<u32>,
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The month that a word's first three letters spell.
pub(super) fn month(word: &str) -> Option<u32> {
    let start = word.get(..3)?;
    (1..).zip(MONTHS).find(|(_, name)| name.eq_ignore_ascii_case(start)).map(|(month, _)| month)
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

impl Date {
    /// Reads text that has the form of a date. `None` if there is no such day.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let named = text.split(|c: char| !c.is_ascii_alphabetic()).find_map(month);
        let date = |year, month, day| Self { year, month, day, ambiguous: false };
        let date = match (named, numbers(text).as_slice()) {
            (Some(month), &[year @ 1000..=9999]) => date(Some(year), month, None),
            (Some(month), &[day]) => date(None, month, Some(day)),
            (Some(month), &[day, year]) | (None, &[year @ 1000..=9999, month, day]) => {
                date(Some(year), month, Some(day))
            }
            (None, &[one, other, year]) => {
                let year = if year < 100 { year + 2000 } else { year };
                let ambiguous = one <= 12 && other <= 12;
                Self { ambiguous, ..date(Some(year), one.min(other), Some(one.max(other))) }
            }
            _ => return None,
        };
        let exists = (1..=12).contains(&date.month) && (1..=31).contains(&date.day.unwrap_or(1));
        exists.then_some(date)
    }

    /// The date, and its other reading if it has one.
    pub(crate) fn readings(self) -> impl Iterator<Item = Self> {
        let swapped = self.day.filter(|_| self.ambiguous).map(|day| (day, Some(self.month)));
        let readings = [(self.month, self.day)].into_iter().chain(swapped);
        readings.map(move |(month, day)| Self { month, day, ambiguous: false, ..self })
    }
}

impl Time {
    /// Reads text that has the form of a time. Fractions of a second and the zone are dropped.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let clock = text.split(|c: char| !c.is_ascii_digit() && c != ':').next()?;
        let mut parts = numbers(clock).into_iter();
        let (hour, minute, second) = (parts.next()?, parts.next().unwrap_or(0), parts.next());
        let hour = match (text.contains(['p', 'P']), text.contains(['a', 'A'])) {
            (true, _) if hour < 12 => hour + 12,
            (_, true) if hour == 12 => 0,
            _ => hour,
        };
        (minute < 60).then_some(Self { minute_of_day: hour * 60 + minute, second })
    }
}
