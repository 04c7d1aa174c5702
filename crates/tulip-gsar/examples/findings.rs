//! Findings that ship, abstain and are contradicted; three threshold profiles; and the outer loop.
//! It needs no model.

use std::error::Error;

use tulip_core::{Evidence, Source};
use tulip_gsar::Bucket::{Contradicted, Grounded, Ungrounded};
use tulip_gsar::EvidenceType::{Inference, SpecificData, ToolMatch};
use tulip_gsar::{
    Bar, Candidate, Claim, ExactJudge, GsarEvaluator, GsarThresholds, Indicator, OwaspAsi,
    Partition, Revision, Severity, ground_finding_against,
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut evidence = Evidence::new();
    evidence.push(
        Source::tool("netflow"),
        r#"[{"host": "web-01", "peer": "203.0.113.9", "port": 4444},
            {"host": "web-02", "peer": "192.0.2.7", "port": 443}]"#,
    );
    let candidate = Candidate::new("Reverse shell", Severity::High, "web-01")
        .indicator(Indicator::Ip("203.0.113.9".into()))
        .tag(OwaspAsi::UnexpectedCodeExecution);
    let report = |name: &str, partition: &Partition, bar: Bar| match ground_finding_against(
        candidate.clone(),
        partition.clone(),
        &bar,
        &evidence,
    ) {
        Ok(found) => println!(
            "{name}: ships at {}, and can justify an action on {:?}",
            found.score(),
            found.verified_asset()
        ),
        Err(abstention) => println!("{name}: {abstention} ({})", abstention.decision()),
    };

    let observed = Partition::new()
        .with(Grounded, Claim::new("web-01 talks to 203.0.113.9", ToolMatch).cite("e1"))
        .with(Grounded, Claim::new("web-01 uses port 4444", SpecificData).cite("e1"));
    report("observed", &observed, Bar::default());

    let guess = Claim::new("The attacker is a state actor", Inference);
    report("guessed", &Partition::new().with(Ungrounded, guess.clone()), Bar::default());

    let refuted = Claim::new("The traffic is ordinary HTTPS", SpecificData).cite("e1");
    report("contradicted", &observed.clone().with(Contradicted, refuted), Bar::default());

    let mixed = observed.with(Ungrounded, guess);
    for (name, proceed, regenerate) in
        [("lenient", 0.70, 0.50), ("default", 0.80, 0.65), ("strict", 0.95, 0.85)]
    {
        report(name, &mixed, GsarThresholds::new(proceed, regenerate)?.into());
    }

    // The draft says more than the evidence does, so the loop asks for more.
    let result = pollster::block_on(GsarEvaluator::new(ExactJudge).run(
        "The peer of web-01 is 203.0.113.9. The owner of web-01 is Payments.",
        evidence,
        |_| async { Err("this example has no model to rewrite with".into()) },
        |Revision { draft, mut evidence, evaluation, .. }| async move {
            println!("\n{}", evaluation.feedback());
            evidence.push(Source::tool("inventory"), r#"{"host": "web-01", "owner": "Payments"}"#);
            Ok((draft, evidence))
        },
    ));
    println!("after {} replan: {:?}", result.replans, result.outcome);
    Ok(())
}
