//! Keeps findings inside the strings of a JSON text and the cells of a CSV one.
//!
//! Detection reads records tolerantly, since output is often cut short, and can take a quote or a
//! separator for part of a value. Where the text is strictly one of these formats, this has the last
//! word, so that redacted JSON is JSON and redacted CSV has the same cells.

use std::cell::OnceCell;
use std::ops::Range;

use crate::detect::{Finding, Standing};
use crate::json::{Document, Shape, Value};

pub struct Cells<'a> {
    text: &'a str,
    /// Read only once a finding holds a sign that could be the format's own.
    layout: OnceCell<Option<Layout>>,
}

impl<'a> Cells<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, layout: OnceCell::new() }
    }

    pub fn is_csv(&self) -> bool {
        self.layout().is_some_and(|layout| layout.is_csv)
    }

    /// The finding itself if it lies in one cell, or else its part in each.
    pub fn clip(&self, finding: Finding) -> impl Iterator<Item = Finding> + use<> {
        let has_sign =
            self.text[finding.range.clone()].bytes().any(|byte| b"\",;:[]{}\t\r\n".contains(&byte));
        let layout = has_sign.then(|| self.layout()).flatten();
        let parts = layout.map(|layout| layout.parts(self.text, &finding.range));
        let parts = parts.filter(|parts| parts.as_slice() != std::slice::from_ref(&finding.range));
        let Finding { kind, rule, standing, .. } = finding;
        let whole = parts.is_none().then_some(finding);
        let part = move |range| Finding::new(range, kind, rule, standing.min(Standing::Local));
        whole.into_iter().chain(parts.into_iter().flatten().map(part))
    }

    fn layout(&self) -> Option<&Layout> {
        let read = || {
            let start = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
            let json = json_cells(self.text, start).map(|cells| Layout { cells, is_csv: false });
            json.or_else(|| csv_cells(self.text, start).map(|cells| Layout { cells, is_csv: true }))
        };
        self.layout.get_or_init(read).as_ref()
    }
}

struct Layout {
    /// In order, without their quotes.
    cells: Vec<Range<usize>>,
    is_csv: bool,
}

impl Layout {
    fn parts(&self, text: &str, found: &Range<usize>) -> Vec<Range<usize>> {
        let first = self.cells.partition_point(|cell| cell.end <= found.start);
        let touched = self.cells[first..].iter().take_while(|cell| cell.start < found.end);
        let part = |cell: &Range<usize>| {
            let part = cell.start.max(found.start)..cell.end.min(found.end);
            let raw = &text[part.clone()];
            // Half of a doubled quote stays with its other half.
            let half = |rest: &str| if self.is_csv { (raw.len() - rest.len()) % 2 } else { 0 };
            let is_value =
                part == *found && !raw.contains('"') || raw.contains(char::is_alphanumeric);
            is_value.then(|| {
                part.start + half(raw.trim_start_matches('"'))
                    ..part.end - half(raw.trim_end_matches('"'))
            })
        };
        touched.filter_map(part).collect()
    }
}

fn json_cells(text: &str, start: usize) -> Option<Vec<Range<usize>>> {
    let document = Document::parse(&text[start..], usize::MAX).ok()?;
    let cell = |leaf: Value| start + leaf.inner_range().start..start + leaf.inner_range().end;
    matches!(document.root().shape(), Shape::Object | Shape::Array)
        .then(|| document.root().leaves().map(cell).collect())
}

/// The cells of two or more rows of one width. A space after the first separator means prose.
fn csv_cells(text: &str, mut at: usize) -> Option<Vec<Range<usize>>> {
    let first_line = text[at..].lines().next()?;
    let (mark, sign) = first_line.match_indices([',', ';', '\t']).next()?;
    let separator = sign.chars().next().filter(|_| !first_line[mark + 1..].starts_with(' '))?;
    let (mut cells, mut widths, mut width) = (Vec::new(), Vec::new(), 0);
    while at < text.len() || width > 0 {
        let (cell, end) = csv_cell(text, at, separator)?;
        let is_last = !text[end..].starts_with(separator);
        width += usize::from(!(is_last && width == 0 && end == at));
        cells.push(cell);
        at = text.len().min(end + 1);
        if is_last && width > 0 {
            widths.push(std::mem::take(&mut width));
            widths.first().filter(|first| Some(*first) == widths.last())?;
        }
    }
    (widths.len() > 1).then_some(cells)
}

/// The cell at `at`, and where its separator or line end is. `None` if it is quoted loosely.
fn csv_cell(text: &str, at: usize, separator: char) -> Option<(Range<usize>, usize)> {
    let ends = [separator, '\r', '\n'];
    if !text[at..].starts_with('"') {
        let end = text[at..].find(ends).map_or(text.len(), |length| at + length);
        return (!text[at..end].contains('"')).then_some((at..end, end));
    }
    let mut end = at;
    while text[end..].starts_with('"') {
        end += text[end + 1..].find('"')? + 2;
    }
    (end == text.len() || text[end..].starts_with(ends)).then_some((at + 1..end - 1, end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kind::Kind;

    fn check(text: &str, found: &str, expected: &[&str]) {
        let start = text.find(found).unwrap();
        let finding = Finding::new(start..start + found.len(), Kind::NAME, "test", Standing::Sure);
        assert_eq!(
            Cells::new(text).clip(finding).map(|part| &text[part.range]).collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn a_finding_leaves_the_signs_of_the_format() {
        check(r#"{"Ann":[415.0]}"#, r#"Ann":[415.0]}"#, &["Ann", "415.0"]);
        check("a,b\r\n\r\n\"x \"\"Ann\",Lee\r\n", "\"Ann\",Lee", &["Ann", "Lee"]);
    }

    #[test]
    fn a_value_keeps_its_own_signs() {
        check(r#"{"a": "Lee, Ann \"Jo\""}"#, r#"Lee, Ann \"Jo\""#, &[r#"Lee, Ann \"Jo\""#]);
        check("a;b\n1;\"Lee; \"\"Jo\"\"\"", "Lee; \"\"Jo\"\"", &["Lee; \"\"Jo\"\""]);
        check("Lee, Ann\nOkafor, Maren", "Lee, Ann", &["Lee, Ann"]);
    }
}
