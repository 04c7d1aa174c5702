//! Progress on standard error. It shows only on a terminal, and is cleared when it is dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar over `total` things, such as `transcripts`.
pub(crate) fn counting(what: &'static str, total: usize) -> ProgressBar {
    bar(Some(total as u64), "{pos}/{len} {msg} {wide_bar} {eta}").with_message(what)
}

/// A bar over the bytes of an input, whose size may be unknown.
pub(crate) fn reading(size: Option<u64>) -> ProgressBar {
    bar(size, size.map_or("{spinner} {bytes}", |_| "{bytes}/{total_bytes} {wide_bar} {eta}"))
}

/// A spinner, for a wait of unknown length.
pub(crate) fn waiting(what: &'static str) -> ProgressBar {
    let spinner = bar(None, "{spinner} {msg} {elapsed}").with_message(what);
    spinner.enable_steady_tick(std::time::Duration::from_millis(120));
    spinner
}

fn bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
