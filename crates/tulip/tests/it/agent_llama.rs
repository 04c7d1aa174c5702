//! A real model behind a real gate.

use tulip::models::Compatible;
use tulip::prelude::*;

use crate::desk::block_on;

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    order_id: String,
    amount: f64,
}

#[test]
#[ignore = "needs llama-server; run it under .ci/llama"]
fn a_real_models_call_is_held_approved_and_run() {
    let url = std::env::var("TULIP_TEST_LLAMA_URL").unwrap();
    let (dir, (paid, payments)) = (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    let agent = || {
        let state = State::open(&dir).unwrap();
        let gate = state.gate(ControlPolicy::builder().build().unwrap());
        let paid = paid.clone();
        let refund =
            effect_tool("refund", "Refund money on an order", async move |it: Refund, _| {
                paid.send((it.order_id, it.amount))?;
                Ok("The refund was sent.")
            });
        let model = Compatible::builder("local").base_url(format!("{url}/v1")).api_key("none");
        let model = model.temperature(0.0).max_output_tokens(96);
        let agent = Agent::builder(model.build().unwrap()).tool(gate_tool(refund, &gate));
        agent.stop_when(MaxIterations(2)).store(state.store()).build().unwrap()
    };

    let paused = agent().run_sync("Refund 250 dollars on order A17.").unwrap();
    let [held] = paused.pending() else { panic!("{paused:?}") };
    assert!(payments.try_recv().is_err());
    block_on(State::open(&dir).unwrap().approvals().approver("ann").approve(&held.id)).unwrap();
    let result = agent().run_sync(Input::resume(&paused.run)).unwrap();

    println!("{:?}", result.status);
    assert_eq!(Vec::from_iter(payments.try_iter()), [("A17".into(), 250.0)]);
    assert!(result.metrics.iterations == 2 && result.metrics.usage.total_tokens() > 0);
    State::open(&dir).unwrap().trail().verify().unwrap();
}
