use tulip_admission::{Action, Permit};
use tulip_core::tool::IdempotencyKey;

fn main() {
    let _ = Permit { action: Action::new("refund"), key: IdempotencyKey::random() };
}
