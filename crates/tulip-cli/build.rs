//! Has the linker pack the command's relocations, if the system's loader can read them so.
//!
//! Unpacked they are nearly 3 MB, all of which every start reads into memory.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_for_this_machine = env::var_os("HOST") == env::var_os("TARGET");
    let is_glibc = env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"));
    if is_for_this_machine && is_glibc && glibc_version() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut parts = str::from_utf8(&printed).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}
