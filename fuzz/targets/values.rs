//! Holds an answer to evidence with the exact judge. The input is the answer, then each item of
//! evidence after a zero byte.
#![no_main]

use tulip::core::{Evidence, Source};
use tulip::gsar::{Answer, EvidenceIndex, ExactCheck, ExactJudge, GsarEvaluator};
use tulip_fuzz::Input;

libfuzzer_sys::fuzz_target!(|input: Input| {
    let text = input.text();
    let Some((draft, items)) = text.split_once('\0') else { return };
    let Ok(answer) = Answer::split(draft) else { return };
    let mut evidence = Evidence::new();
    for (place, item) in items.splitn(8, '\0').enumerate() {
        let (name, arguments) = ("refund_order".into(), item.into());
        let source = match place {
            1 => Source::User,
            2 => Source::Gate { name, arguments, ran: false },
            3 => Source::Tool { name, arguments },
            4 => Source::ToolError { name, arguments },
            _ => Source::tool("probe"),
        };
        evidence.push(source, item);
    }

    let index = EvidenceIndex::new(&evidence);
    let statements = answer.check(&index);
    for statement in statements.iter().take(2) {
        index.select(statement, 200);
        index.has_quotation("e1", &statement.text);
    }

    // This indexes the evidence again, so the two differ if a hash map's order matters.
    let evaluation = pollster::block_on(GsarEvaluator::new(ExactJudge).check(draft, &evidence));
    assert_eq!(evaluation.claims().len(), statements.len());
    for (claim, statement) in evaluation.claims().iter().zip(&statements) {
        let is_grounded = matches!(statement.exact, ExactCheck::Grounded { .. });
        assert!(is_grounded || !claim.verdict.is_supported(), "{claim:?} against {statement:?}");
        if let ExactCheck::Ungrounded { reason } = &statement.exact {
            assert_eq!(claim.reason, *reason);
        }
    }
});
