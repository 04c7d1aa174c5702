//! Checks that Tulip works for someone who has only its packages, or only a git URL.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: String,
    target_directory: String,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    features: std::collections::BTreeMap<String, Vec<String>>,
    /// An empty list for a package that is never published.
    publish: Option<Vec<String>>,
}

fn workspace() -> Result<Metadata> {
    let json = output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let mut metadata: Metadata = serde_json::from_str(&json)?;
    metadata.packages.retain(|package| package.publish.is_none());
    Ok(metadata)
}

/// Compiles each published crate with no features, and with each feature alone.
pub(crate) fn features() -> Result<()> {
    for Package { name, features, .. } in workspace()?.packages {
        let public = features.keys().filter(|it| *it != "default" && !it.starts_with('_'));
        for feature in [""].into_iter().chain(public.map(String::as_str)) {
            println!("{name} [{feature}]");
            let mut check = cargo();
            check.args(["clippy", "--quiet", "--package", &name, "--no-default-features"]);
            output(check.args(["--features", feature, "--", "-D", "warnings"]))?;
        }
    }
    Ok(())
}

/// Packages every crate. Then, outside the checkout, runs the README's program and installs the
/// command, from those packages and from the last commit.
pub(crate) fn run() -> Result<()> {
    let Metadata { packages, workspace_root: root, target_directory: target } = workspace()?;
    // They are compiled below, as their users would compile them.
    let names = packages.iter().flat_map(|package| ["--package", &package.name]);
    output(cargo().args(["package", "--allow-dirty", "--no-verify"]).args(names))?;

    let outside = tempfile::tempdir()?;
    let mut patches = String::from("[patch.crates-io]\n");
    let mut command = None;
    for Package { name, version, .. } in &packages {
        let archive = format!("{target}/package/{name}-{version}.crate");
        output(Command::new("tar").args(["-xzf", &archive]).current_dir(&outside))?;
        let unpacked = outside.path().join(format!("{name}-{version}"));
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(unpacked.join(file).is_file(), "the package {name} has no {file}");
        }
        match name.as_str() {
            "tulip-cli" => command = Some(unpacked),
            _ => patches += &format!("{name} = {{ path = {unpacked:?} }}\n"),
        }
    }
    let registry = outside.path().join("unpacked.toml");
    fs::write(&registry, patches)?;

    let readme = fs::read_to_string(Path::new(&root).join("README.md"))?;
    let block = |language| {
        let rest = readme.split_once(&format!("```{language}\n")).map(|(_, rest)| rest);
        rest.and_then(|rest| rest.split("```").next()).context("the README has lost its example")
    };
    let (url, version) = (format!("file://{root}"), env!("CARGO_PKG_VERSION"));
    let command = command.context("there is no tulip-cli")?;
    let routes = [
        (
            "packages",
            format!("version = {version:?}"),
            vec!["--path".as_ref(), command.as_os_str()],
        ),
        ("git", format!("git = {url:?}"), ["--git", &url, "tulip-cli"].map(AsRef::as_ref).to_vec()),
    ];
    for (route, source, install) in routes {
        let project = outside.path().join(route);
        fs::create_dir_all(project.join("src"))?;
        let needs = block("toml")?.replace(r#"path = "../tulip/crates/tulip""#, &source);
        let manifest = format!("[package]\nname = \"desk\"\nedition = \"2024\"\n\n{needs}");
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::write(project.join("src/main.rs"), block("rust")?)?;
        let user = || {
            let mut cargo = cargo();
            cargo.current_dir(&project).env("CARGO_TARGET_DIR", format!("{target}/outside"));
            cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
            if route == "packages" {
                cargo.arg("--config").arg(&registry);
            }
            cargo
        };
        let said = output(user().args(["run", "--quiet"]))?;
        ensure!(said.trim() == "Done.", "the README's program said {said:?}");
        output(user().args(["install", "--quiet", "--debug", "--root", "."]).args(install))?;
        let said = output(Command::new(project.join("bin/tulip")).arg("--version"))?;
        ensure!(said.trim() == format!("tulip {version}"), "the command said {said:?}");
        println!("From {route}: the README's program runs, and the command installs.");
    }
    Ok(())
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub(crate) fn output(command: &mut Command) -> Result<String> {
    let ran = command.stderr(Stdio::inherit()).output()?;
    ensure!(ran.status.success(), "{command:?} failed");
    Ok(String::from_utf8(ran.stdout)?)
}
