//! The one way that tests of detection state a case: the text, with `«»` around what is hidden.

use super::{Context, Detector, Finding, Settings};
use crate::kind::Kind;

/// Checks that the default detector finds just the marked values of one kind.
#[track_caller]
pub fn check_kind(kind: Kind, cases: &[&str]) {
    check(&Settings { kinds: vec![kind], ..Settings::default() }, &Context::default(), cases);
}

/// Checks that just the marked values are found.
#[track_caller]
pub fn check(settings: &Settings, context: &Context, cases: &[&str]) {
    let wrong = mistakes(settings, context, cases);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A line for each case in which something else is found than what is marked.
pub fn mistakes(settings: &Settings, context: &Context, cases: &[&str]) -> Vec<String> {
    let detector = Detector::new(settings).unwrap();
    let mistake = |case: &&str| {
        let text = case.replace(['«', '»'], "");
        let found = mark(&text, &detector.scan(&text, context).unwrap());
        (found != *case).then(|| format!("found {found:?}, expected {case:?}"))
    };
    cases.iter().filter_map(mistake).collect()
}

fn mark(text: &str, findings: &[Finding]) -> String {
    let mut marked = text.to_owned();
    for found in findings.iter().rev() {
        marked.insert(found.range.end, '»');
        marked.insert(found.range.start, '«');
    }
    marked
}
