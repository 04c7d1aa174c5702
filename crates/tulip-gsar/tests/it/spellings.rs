//! Figures that the exact checks find under another spelling or layout.

use crate::support::{output, sorts};

#[test]
fn a_score_a_bound_and_an_era_are_found_in_the_figures_behind_them() {
    let content = r#"{"goals": {"home": 4, "away": 1}, "attendance": 2300, "founded": "1974-03-02", "temp": 28.7}"#;
    sorts(
        &output(content),
        &[
            "It ended 4-1.",
            "It was 29 degrees.",
            "Attendance was over 1,500.",
            "It was founded in the 1970s.",
            "It dates from the 20th century.",
        ],
        &[
            "It ended 5-1.",
            "It was 27 degrees.",
            "Attendance was over 3,000.",
            "Losses were over 1,500.",
            "It was founded in the 1980s.",
        ],
    );
}

#[test]
fn a_list_of_names_and_values_is_one_record_unless_its_values_are_alike() {
    let attributes = r#"[{"name": "Battery", "value": "Li-Ion"}, {"name": "Standby", "value": "390 h"},
        {"name": "Weight", "value": "81 g"}]"#;
    sorts(
        &output(attributes),
        &["Its battery lasts 390 hours."],
        &["Its battery lasts 400 hours."],
    );
    let disks = r#"[{"name": "Alpha", "value": "5 GB"}, {"name": "Beta", "value": "7 GB"},
        {"name": "Gamma", "value": "9 GB"}]"#;
    sorts(&output(disks), &["Alpha holds 5 GB."], &["Alpha holds 7 GB."]);
}

#[test]
fn the_next_days_are_those_that_the_evidence_has_dates_for() {
    let forecast = r#"[{"date": "2024-05-20", "sky": "rain"}, {"date": "2024-05-21", "sky": "rain"},
        {"date": "2024-05-21", "sky": "fog"}]"#;
    sorts(
        &output(forecast),
        &["Expect rain over the next two days."],
        &["Expect rain over the next three days."],
    );
}

#[test]
fn an_initial_does_not_end_a_sentence() {
    let claims = |text| crate::support::check(text, &output("")).claims().len();
    assert_eq!(
        (claims("It was signed by J. Varela."), claims("We chose plan B. It failed.")),
        (1, 2)
    );
}
