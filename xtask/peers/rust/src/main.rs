//! Cedar and rig, doing the work of `cargo xtask bench`.

mod cedar;
mod rig;
#[path = "../../tulip/src/worker.rs"]
mod worker;

fn main() {
    worker::serve(|name, size| match name {
        "decide" => cedar::decide(size),
        "decide-json" => cedar::decide_json(size),
        "turns" => rig::turns(size as usize),
        _ => panic!("no work is called {name}"),
    });
}
