//! Lists the README and every page of the manual, so that their code is compiled and run.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&std::env::var("CARGO_MANIFEST_DIR")?).join("..");
    println!("cargo::rerun-if-changed=../docs");
    let mut pages = vec![root.join("README.md")];
    // A packaged copy has no manual beside it, and runs no doctests.
    for entry in std::fs::read_dir(root.join("docs")).into_iter().flatten() {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    let mut modules = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        writeln!(modules, "#[doc = include_str!({page:?})] mod {} {{}}", name.replace('-', "_"))?;
    }
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
