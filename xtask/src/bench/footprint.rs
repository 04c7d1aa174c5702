//! What each crate costs to depend on, alone and with its default features.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::programs::cargo;
use crate::package::output;

pub(super) fn run(is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    let members = output(&mut cargo("tree --workspace --depth 0 --prefix none"))?;
    let names = members.lines().filter_map(|line| line.split_whitespace().next());
    let is_published = |name: &str| name.starts_with("tulip-") && name != "tulip-examples";
    println!("| Crate | Dependencies | Clean debug build, CPU seconds |\n|---|---|---|");
    for name in names.filter(|name| is_published(name) && is_wanted(name)) {
        let tree = format!("tree --package {name} --edges normal,build --prefix none");
        let tree = output(&mut cargo(&tree))?;
        let packages = BTreeSet::from_iter(tree.lines().map(|line| line.trim_end_matches(" (*)")));
        let (target, before) = (tempfile::tempdir()?, children_seconds()?);
        let mut build = cargo(&format!("build --quiet --package {name}"));
        output(build.env("CARGO_TARGET_DIR", target.path()).env("CARGO_INCREMENTAL", "0"))?;
        println!("| `{name}` | {} | {:.0} |", packages.len() - 1, children_seconds()? - before);
    }
    Ok(())
}

/// The CPU time of every child that has ended.
fn children_seconds() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string("/proc/self/stat").context("this needs Linux")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks = fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_A_SECOND)
}
