//! Finds the root cause of an outage from events that arrive in no order.

use tulip_causal::{CausalError, Event, Relation, build_causal_chain};

fn main() -> Result<(), CausalError> {
    let mut chain = build_causal_chain([
        Event::new("Checkout returns 503").caused_by("Connection pool exhausted"),
        Event::new("Index dropped").caused_by("Migration 0412").evidence("schema diff"),
        Event::new("Connection pool exhausted")
            .caused_by("slow  queries")
            .inhibited_by("Rate limit"),
        Event::new("Slow queries").caused_by("Index dropped").confidence(0.9),
        Event::new("Rate limit"),
    ])?;

    let summary = chain.summary();
    println!("root causes: {:?}", summary.root_causes);
    println!("symptoms:    {:?}", summary.symptoms);
    println!("undeclared:  {:?}", summary.undeclared);
    if let Some(path) = chain.path("Migration 0412", "Checkout returns 503")? {
        println!("path:        {}", path.join(" -> "));
    }
    println!("\n{}", chain.to_mermaid());

    for conflict in chain.link("Checkout returns 503", Relation::Causes, "Slow queries")? {
        println!("conflict: {conflict}");
    }
    Ok(())
}
