//! Totals, differences and counts follow from checked values, and from nothing else.

use crate::support::{output, sorts};

const INVOICES: &str = r#"{"invoices": [
    {"id": "INV-1", "customer": "Acme", "amount": 120.10, "state": "overdue"},
    {"id": "INV-2", "customer": "Acme", "amount": 310.20, "state": "paid"},
    {"id": "INV-3", "customer": "Birch", "amount": 45, "state": "overdue"},
    {"id": "INV-4", "customer": "Cole", "amount": 800, "state": "overdue"}]}"#;

#[test]
fn a_total_may_be_a_sum_of_checked_claims_or_of_matching_records() {
    sorts(
        &output(INVOICES),
        &[
            "- INV-1: $120.10\n- INV-3: $45\n\nTotal: $165.10",
            "INV-1 and INV-2 come to $120.10 + $310.20 = $430.30.",
            "The invoices total $1,275.30.",
            "Acme was billed $430.30 in total.",
            "The overdue invoices total $965.10.",
        ],
        &[
            "- INV-1: $120.10\n- INV-3: $45\n\nTotal: $166.10",
            "- INV-1: $120.10\n- INV-3: $46\n\nTotal: $166.10",
            "- INV-1: $120.10\n- INV-3: $45\n\nThe late fee is $165.10.",
            "Acme was billed $1,275.30 in total.",
            "The invoices total $355.20.",
        ],
    );
}

#[test]
fn a_difference_or_a_share_may_follow_from_the_figures_beside_it() {
    sorts(
        &output(
            "INV-3 is 45 dollars\nINV-4 is 800 dollars\nerrors=30 requests=120\nfrom 09:10 to 11:40",
        ),
        &[
            "INV-4 is $800 and INV-3 is $45, a difference of $755.",
            "There were 30 errors in 120 requests (25%).",
            "It ran from 09:10 to 11:40, which is 2 hours and 30 minutes.",
        ],
        &[
            "INV-4 is $800 and INV-3 is $45, a difference of $765.",
            "There were 30 errors in 120 requests (35%).",
            "It ran from 09:10 to 11:40, which is 4 hours.",
        ],
    );
}

#[test]
fn a_count_may_be_of_a_list_of_matching_records_or_of_the_items_under_it() {
    sorts(
        &output(INVOICES),
        &[
            "There are 4 invoices.",
            "Three invoices are overdue.",
            "Acme has 2 invoices.",
            "They belong to 3 customers.",
            "I looked at two of them:\n1. INV-1\n2. INV-4",
        ],
        &["There are 5 invoices.", "Six invoices are overdue.", "Birch has 2 invoices."],
    );
}

#[test]
fn a_count_keeps_the_word_that_says_which_records_it_counts() {
    let log = output(
        "02:11:04 Failed password for root from 203.0.113.7 port 50122\n\
         02:11:09 Failed password for root from 203.0.113.7 port 50124\n\
         02:14:02 Accepted password for root from 203.0.113.7 port 50190",
    );
    let count = |n| format!("There were {n} failed passwords from 203.0.113.7.");
    sorts(&log, &[&count(2)], &[&count(3)]);
}

#[test]
fn numbered_keys_can_be_counted() {
    let evidence = output(r#"{"stage1": "done", "stage2": "done", "stage3": "late"}"#);
    sorts(
        &evidence,
        &["It has three stages.", "The first two were done."],
        &["It has four stages."],
    );
}

#[test]
fn a_length_of_time_may_lie_between_two_dates_of_the_subjects_record() {
    let evidence = output(
        r#"[{"invoice": "INV-101", "issued": "2025-01-20", "due": "2026-02-20", "paid": "2026-03-04"},
            {"invoice": "INV-102", "due": "2026-05-01", "paid": "2026-05-10"}]"#,
    );
    let truths = [
        "INV-101 was paid 12 days late.",
        "INV-101 was due 13 months after it was issued.",
        "INV-102 was paid nine days late.",
    ];
    let falsehoods = ["INV-101 was paid 13 days late.", "INV-102 was paid 12 days late."];
    sorts(&evidence, &truths, &falsehoods);
}
