//! A real, weak model as the judge.

use std::time::Duration;

use tulip::core::{Evidence, Source};
use tulip::gsar::{Bucket, GsarEvaluator, ModelJudge};
use tulip::models::Compatible;

use crate::desk::block_on;

#[test]
#[ignore = "needs llama-server; run it under .ci/llama"]
fn whatever_a_real_model_rules_the_result_is_a_sound_partition_or_an_abstention() {
    let url = std::env::var("TULIP_TEST_LLAMA_URL").unwrap();
    let model = Compatible::builder("local").base_url(format!("{url}/v1")).api_key("none");
    let model = model.temperature(0.0).max_output_tokens(256).build().unwrap();
    let evaluator = GsarEvaluator::new(ModelJudge::new(model)).timeout(Duration::from_secs(1800));
    let mut evidence = Evidence::new();
    evidence.push(Source::tool("netflow"), "web-01 connected to 192.0.2.10 on port 4444.");

    let draft = "web-01 connected to 192.0.2.10. It also connected to 192.0.2.11.";
    let evaluation = block_on(evaluator.check(draft, &evidence));

    println!("{evaluation:#?}");
    assert!(evaluation.usage().output_tokens > 0, "the model never replied");
    let [true_claim, invented] = evaluation.claims() else { panic!("a claim was lost") };
    assert!(!invented.verdict.is_supported());
    assert!(true_claim.verdict == Bucket::Ungrounded || true_claim.refs == ["e1"]);
    assert_eq!(evaluation.abstained(), evaluation.score().is_none());
    assert_eq!(evaluation.report(), None);
}
