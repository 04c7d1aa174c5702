//! Whether to send a request again, and when.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::HeaderMap;

use super::Failure;

/// A server that asks for a longer wait is not tried again, and the caller gets its error.
const LONGEST_HINT: Duration = Duration::from_secs(60);

pub(super) struct Retries(ExponentialBackoff);

impl Retries {
    pub(super) fn new(count: usize) -> Self {
        // Jitter adds up to as much again to each of these.
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(4))
            .with_jitter();
        Self(backoff.with_max_times(count).build())
    }

    /// How long to wait before the next attempt, or `None` to give up.
    pub(super) fn next(&mut self, failure: &Failure, headers: &HeaderMap) -> Option<Duration> {
        let header = |name| headers.get(name)?.to_str().ok();
        let wanted = header("x-should-retry").and_then(|said| said.parse().ok());
        let backoff = self.0.next().filter(|_| wanted.unwrap_or(failure.passing))?;
        let hint = header("retry-after-ms")
            .and_then(|text| duration(text, 1000.0))
            .or_else(|| header("retry-after").and_then(|text| duration(text, 1.0).or(until(text))));
        Some(hint.unwrap_or(backoff)).filter(|wait| *wait <= LONGEST_HINT)
    }
}

fn duration(number: &str, per_second: f64) -> Option<Duration> {
    let number = number.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some(Duration::try_from_secs_f64(number / per_second).unwrap_or(Duration::MAX))
}

fn until(date: &str) -> Option<Duration> {
    httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<Duration> {
        let headers = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
        Retries::new(1).next(&Failure::of_status(429, ""), &headers.collect())
    }

    #[test]
    fn waits_double_up_to_a_cap_and_differ_between_clients() {
        let waits = || {
            let mut retries = Retries::new(6);
            let next = || retries.next(&Failure::of_status(503, ""), &HeaderMap::new());
            std::iter::from_fn(next).map(|wait| wait.as_secs_f64()).collect::<Vec<_>>()
        };
        let drawn = waits();
        assert_eq!(drawn.len(), 6);
        for (wait, floor) in drawn.iter().zip([0.5, 1.0, 2.0, 4.0, 4.0, 4.0]) {
            assert!((floor..=floor * 2.0).contains(wait), "{drawn:?}");
        }
        assert_ne!(drawn, waits());
    }

    #[test]
    fn a_hint_is_read_as_milliseconds_then_seconds_then_a_date() {
        let both = [("retry-after-ms", "250"), ("retry-after", "9")];
        assert_eq!(wait(&both), Some(Duration::from_millis(250)));
        assert_eq!(wait(&[("retry-after", "2.5")]), Some(Duration::from_millis(2500)));
        let date = httpdate::fmt_http_date(SystemTime::now() + LONGEST_HINT);
        assert!(wait(&[("retry-after", &date)]).unwrap() > Duration::from_secs(1));
    }

    #[test]
    fn a_hint_past_the_cap_ends_the_retries() {
        for hint in ["61", "1e300", "inf", "Fri, 31 Dec 9999 23:59:59 GMT"] {
            assert_eq!(wait(&[("retry-after", hint)]), None, "{hint}");
        }
    }

    #[test]
    fn a_hint_that_makes_no_sense_leaves_the_usual_wait() {
        for hint in ["-1", "NaN", "soon", "", "Thu, 01 Jan 1970 00:00:00 GMT"] {
            let wait = wait(&[("retry-after", hint)]).unwrap();
            assert!((500..=1000).contains(&wait.as_millis()), "{hint}: {wait:?}");
        }
    }
}
