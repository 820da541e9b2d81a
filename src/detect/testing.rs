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
    let detector = Detector::new(settings).unwrap();
    let marked = cases.iter().map(|case| {
        let text = case.replace(['«', '»'], "");
        mark(&text, &detector.scan(&text, context).unwrap())
    });
    let wrong: Vec<_> = marked.zip(cases).filter(|(marked, case)| marked != *case).collect();
    assert!(wrong.is_empty(), "found, and expected: {wrong:#?}");
}

fn mark(text: &str, findings: &[Finding]) -> String {
    let mut marked = text.to_owned();
    for found in findings.iter().rev() {
        marked.insert(found.range.end, '»');
        marked.insert(found.range.start, '«');
    }
    marked
}
