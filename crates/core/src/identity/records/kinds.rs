//! The kinds of record, for the test that holds the store's list of personal data to them.

/// Their names, in the order of their numbers. serde lists them when it meets any other.
pub fn record_kinds() -> Vec<String> {
    let refusal = serde_json::from_str::<super::v3::Key>("\"?\"")
        .unwrap_err()
        .to_string();
    let quoted = refusal.split('`').skip(1).step_by(2);
    quoted.skip(1).map(str::to_owned).collect()
}
