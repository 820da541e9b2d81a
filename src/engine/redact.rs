//! Redacting a text, or the strings of a JSON message: what is scanned, and where edits go.

use std::borrow::Cow;
use std::ops::Range;

use super::hide::Setting;
use super::lookback::{self, Lookback};
use super::{Fault, Pass};
use crate::detect::{Context, Finding, Leaf, Standing};
use crate::json::{Edits, Offsets, Shape, Value};
use crate::policy::Route;

/// How values are hidden.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hiding {
    /// As the policy says, with the vault's help.
    Tokenize,
    /// One way and without the vault, for text that may hold live placeholders and guesses at values.
    /// What comes out says nothing of what the vault knows.
    Blind,
}

/// A key, string or number of a message, to be redacted.
pub struct Datum<'a> {
    pub value: Value<'a>,
    pub text: Cow<'a, str>,
    pub style: Style,
}

impl<'a> Datum<'a> {
    pub fn new(value: Value<'a>, style: Style) -> Self {
        Self { value, text: value.as_str().unwrap_or(value.raw().into()), style }
    }
}

#[derive(Clone, Copy)]
pub enum Style {
    Text,
    /// It must stay a valid URI.
    Uri,
    /// The datum's text was decoded from the string, and this encodes it again.
    Encoded(fn(&str) -> String),
}

impl Pass<'_> {
    pub fn redact_text(&mut self, text: &str, hiding: Hiding) -> Result<String, Fault> {
        self.redact_after(text, 0, hiding)
    }

    /// Redacts `text[start..]`. What comes before is read for context, such as a table's header.
    pub fn redact_after(
        &mut self,
        text: &str,
        start: usize,
        hiding: Hiding,
    ) -> Result<String, Fault> {
        let mut edits = Edits::default();
        self.hide_after(text, start, hiding, |range, with| edits.replace(range, with))?;
        Ok(edits.apply(&text[start..]))
    }

    /// Adds to `edits` what hides the values in `data`, which are parts of `json`, in order.
    pub fn redact_data(
        &mut self,
        json: &str,
        data: &[Datum],
        hiding: Hiding,
        edits: &mut Edits,
    ) -> Result<(), Fault> {
        if data.is_empty() {
            return Ok(());
        }
        let mut encoded: Vec<(usize, Edits)> = Vec::new();
        let mut cursor: Option<(usize, Offsets)> = None;
        let mut replace = |index: usize, range: Range<usize>, with: &str| {
            let inner = data[index].value.inner_range();
            if let Style::Encoded(_) = data[index].style {
                if encoded.last().is_none_or(|(last, _)| *last != index) {
                    encoded.push((index, Edits::default()));
                }
                return encoded.last_mut().map_or((), |(_, edits)| edits.replace(range, with));
            }
            cursor.take_if(|(last, _)| *last != index);
            let (_, offsets) =
                cursor.get_or_insert_with(|| (index, Offsets::new(&json[inner.clone()])));
            let raw = inner.start + offsets.raw(range.start)..inner.start + offsets.raw(range.end);
            match data[index].value.shape() {
                Shape::String => edits.replace(raw, &crate::json::escape(with)),
                _ => edits.replace(raw, with),
            }
        };
        self.hide_data(json, data, hiding, &mut replace)?;
        for (index, inside) in encoded {
            if let Datum { value, text, style: Style::Encoded(encode) } = &data[index] {
                edits.replace(value.inner_range(), &encode(&inside.apply(text)));
            }
        }
        Ok(())
    }

    /// Calls `replace` with the index of a datum and offsets into its text, which rise.
    fn hide_data(
        &mut self,
        json: &str,
        data: &[Datum],
        hiding: Hiding,
        replace: &mut impl FnMut(usize, Range<usize>, &str),
    ) -> Result<(), Fault> {
        let is_long = |datum: &Datum| {
            datum.text.len() > Lookback::PIECE && Setting::of(datum) == Setting::Text
        };
        for (index, datum) in data.iter().enumerate().filter(|(_, datum)| is_long(datum)) {
            let (mut lookback, mut done) = (Lookback::default(), 0);
            for lines in lookback::split(&datum.text) {
                let piece = lookback.frame(lines);
                self.hide_after(&piece.text, piece.start, hiding, |range, with| {
                    replace(index, done + range.start..done + range.end, with)
                })?;
                done += lines.len();
            }
        }
        let texts: Vec<_> = data
            .iter()
            .map(|it| (if is_long(it) { "" } else { &*it.text }, Setting::of(it)))
            .collect();
        let leaves = data
            .iter()
            .zip(&texts)
            .map(|(datum, (text, _))| Leaf { range: datum.value.inner_range(), text });
        let findings = self.detect(hiding, |policy, context| {
            policy.detector().scan_json(json, &leaves.collect::<Vec<_>>(), context)
        })?;
        self.hide(&texts, findings.into_iter(), hiding, replace)
    }

    /// Calls `replace` with offsets into `text[start..]`.
    fn hide_after(
        &mut self,
        text: &str,
        start: usize,
        hiding: Hiding,
        mut replace: impl FnMut(Range<usize>, &str),
    ) -> Result<(), Fault> {
        let findings =
            self.detect(hiding, |policy, context| policy.detector().scan(text, context))?;
        let findings =
            findings.into_iter().filter(|finding| finding.range.end > start).map(|mut finding| {
                if finding.range.start < start {
                    finding = Finding::new(
                        start..finding.range.end,
                        finding.kind,
                        finding.rule,
                        Standing::Piece,
                    );
                }
                finding.range = finding.range.start - start..finding.range.end - start;
                (0, finding)
            });
        self.hide(&[(&text[start..], Setting::Text)], findings, hiding, |_, range, with| {
            replace(range, with)
        })
    }

    pub(super) fn detect<T>(
        &mut self,
        hiding: Hiding,
        scan: impl FnOnce(&crate::policy::Policy, &Context) -> Result<T, crate::detect::Error>,
    ) -> Result<T, Fault> {
        let (policy, secrets) = (self.report.policy.clone(), self.engine.credentials()?);
        let (server, tool) = (self.report.server.clone(), self.report.tool.clone());
        let strictness =
            |found: &Finding| policy.strictness(found, Route { server: &server, tool: &tool });
        let context = Context { strictness: Some(&strictness), ..Context::default() };
        if hiding == Hiding::Blind {
            return Ok(scan(&policy, &context)?);
        }
        // Earlier work of this pass may have taught the vault something.
        self.view = None;
        let view = self.view()?;
        let findings =
            scan(&policy, &Context { memory: Some(view), secrets: secrets.as_deref(), ..context })?;
        view.check()?;
        Ok(findings)
    }
}
