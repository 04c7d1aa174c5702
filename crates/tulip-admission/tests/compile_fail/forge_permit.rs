use tulip_admission::{Action, Permit};
use tulip_core::tool::IdempotencyKey;

fn main() {
    let _ = Permit::new(Action::new("refund"), IdempotencyKey::random());
}
