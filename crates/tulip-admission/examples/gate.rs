//! The gate alone, around blocking code: no agent, no runtime, no database.

use serde_json::json;
use tulip_admission::{Action, AdmissionError, ControlPolicy, Gate, MemoryStore, Rule};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let over = |bound| move |action: &Action| Ok(action.arg::<u32>("amount")? > bound);
    let policy = ControlPolicy::builder()
        .rule(Rule::allow("refunds").action("refund"))
        .rule(Rule::hold("large").action("refund").when(over(100)).approvers(["finance-lead"]))
        .rule(Rule::deny("huge").action("refund").when(over(5000)))
        .build()?;
    let gate = Gate::builder(policy).store(MemoryStore::new()).build();
    let finance = gate.approvals().approver("finance-lead");

    for (order, amount) in [(1, 20), (1, 20), (2, 9000), (3, 500), (3, 500)] {
        let refund = Action::new("refund").args(&json!({"order": order, "amount": amount}))?;
        print!("order {order}, ${amount}: ");
        match gate.admit_sync(refund.once(order), |permit| Ok(permit.idempotency_key().to_owned()))
        {
            Ok(paid) if paid.replayed => println!("already paid, under the key {}", paid.value),
            Ok(paid) => println!("paid, under the key {}", paid.value),
            Err(AdmissionError::Held(hold)) => {
                let hold = pollster::block_on(finance.approve(&hold.id))?;
                println!("held as {}, and now {}", hold.id, hold.status);
            }
            Err(refusal) => println!("{refusal}"),
        }
    }
    Ok(())
}
