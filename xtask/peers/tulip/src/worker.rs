//! What every Rust side of the benchmark shares: the requests, and how it talks to the harness.
//!
//! A worker is started as `PROGRAM WORK SIZE` in an empty directory. For each count on its input,
//! it does its work that many times and prints `WALL_SECONDS CPU_SECONDS ANSWER`.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

pub(crate) const REQUEST: &str = include_str!("request.json");

/// Does some work a number of times, and gives an answer that does not depend on that number.
pub(crate) type Work = Box<dyn FnMut(u64) -> String>;

/// Work that repeats one step, and whose answer was found beforehand.
pub(crate) fn repeating<T>(answer: String, mut step: impl FnMut() -> T + 'static) -> Work {
    Box::new(move |count| {
        (0..count).for_each(|_| drop(std::hint::black_box(step())));
        answer.clone()
    })
}

/// The verdicts on the usual request, and on one that meets each of the other rules.
pub(crate) fn verdicts(decide: impl Fn(&str) -> &'static str) -> String {
    let changes = [("", ""), (":40", ":500"), (":40", ":20000"), ("USD", "EUR"), ("1009", "666")];
    changes.map(|(from, to)| decide(&REQUEST.replace(from, to))).join(" ")
}

pub(crate) fn serve(prepare: impl FnOnce(&str, u64) -> Work) {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [name, size] = &arguments[..] else { panic!("run `cargo xtask bench` instead") };
    let mut work = prepare(name, size.parse().unwrap());
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    for line in std::io::stdin().lines() {
        let count = line.unwrap().parse().unwrap();
        let (used, began) = (cpu(), Instant::now());
        let answer = work(count);
        println!("{} {} {answer}", began.elapsed().as_secs_f64(), (cpu() - used).as_secs_f64());
    }
}
