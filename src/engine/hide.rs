//! What becomes of each finding: the policy judges it, the vault names it, and it is replaced.

use std::borrow::Cow;
use std::ops::Range;

use super::cells::Cells;
use super::forms::{self, Form, Mention};
use super::numbers::Numbers;
use super::{Datum, Fault, Hiding, Pass, Style, place};
use crate::detect::{Finding, Standing};
use crate::json::Shape;
use crate::kind::Kind;
use crate::policy::Action;
use crate::vault::{Placeholder, Sighting};

impl Pass<'_> {
    /// Calls `replace` for each stretch to hide, in order. `findings` name their text by its index.
    pub(super) fn hide(
        &mut self,
        texts: &[(&str, Setting)],
        findings: impl Iterator<Item = (usize, Finding)>,
        hiding: Hiding,
        mut replace: impl FnMut(usize, Range<usize>, &str),
    ) -> Result<(), Fault> {
        let (mut findings, mut batch) = (findings.peekable(), Vec::new());
        for (index, &(text, setting)) in texts.iter().enumerate() {
            let cells = Cells::new(text);
            let own = std::iter::from_fn(|| findings.next_if(|(at, _)| *at == index))
                .flat_map(|(_, finding)| cells.clip(finding));
            let (loose, look_alikes) =
                self.mentions(text).into_iter().partition::<Vec<_>, _>(|it| it.form == Form::Loose);
            let (mut numbers, mut hidden_to) = (Numbers::new(text), 0);
            for mut finding in around(text, own, look_alikes) {
                let Some(action) = self.judge(&finding, text, hiding)? else { continue };
                let number = match setting {
                    Setting::Number => Some(0..text.len()),
                    Setting::Text => numbers.around(&finding.range).filter(|_| !cells.is_csv()),
                    Setting::Uri => None,
                };
                if finding.range.start < hidden_to {
                    continue;
                }
                let place = match (&number, &finding.decoded) {
                    (Some(_), _) => place::NUMBER.into(),
                    _ if setting == Setting::Uri && !forms_a_uri(&text[finding.range.clone()]) => {
                        place::URL.into()
                    }
                    (_, Some(decoded)) => {
                        place::of(decoded.encoding, &text[hidden_to..finding.range.start]).into()
                    }
                    (None, None) => "".into(),
                };
                let whole = number.map_or(finding.range.clone(), |number| {
                    number.start.max(hidden_to)..number.end
                });
                hidden_to = whole.end;
                let value = finding
                    .decoded
                    .take()
                    .map_or(text[finding.range.clone()].into(), |it| it.value.into());
                batch.push(Hit {
                    index,
                    finding: Finding { range: whole, ..finding },
                    value,
                    place,
                    action: Some(action),
                });
                if batch.len() == BATCH {
                    self.settle(texts, &std::mem::take(&mut batch), hiding, &mut replace)?;
                }
            }
            // A column called `PHONE_1` stays readable, and is remembered so as never to restore.
            if hiding == Hiding::Tokenize && !self.policy().is_report_only() {
                batch.extend(loose.into_iter().map(|mention| {
                    let value = text[mention.range.clone()].into();
                    Hit {
                        index,
                        finding: literal(mention.range),
                        value,
                        place: "".into(),
                        action: None,
                    }
                }));
            }
        }
        self.settle(texts, &batch, hiding, &mut replace)
    }

    /// What to do with a finding. `None` leaves it as it is.
    fn judge(
        &mut self,
        finding: &Finding,
        text: &str,
        hiding: Hiding,
    ) -> Result<Option<Action>, Fault> {
        let value =
            finding.decoded.as_ref().map_or(&text[finding.range.clone()], |decoded| &decoded.value);
        let policy = self.report.policy.clone();
        let action = match (finding.kind, hiding) {
            (Kind::LITERAL, Hiding::Blind) => Action::Pass,
            (Kind::LITERAL, Hiding::Tokenize) => Action::Tokenize,
            (_, Hiding::Tokenize) if policy.allows_vault_allow() && self.view()?.allows(value) => {
                Action::Pass
            }
            (kind, _) => policy.action(kind, self.report.route()),
        };
        if action == Action::Pass {
            return Ok(None);
        }
        *self.report.fired.entry((finding.rule, finding.kind)).or_default() += 1;
        Ok(match action {
            Action::Block if policy.is_report_only() => {
                self.enforce(Fault::Blocked(finding.kind))?;
                None
            }
            _ if policy.is_report_only() => None,
            Action::Tokenize if hiding == Hiding::Blind => Some(Action::Mask),
            action => Some(action),
        })
    }

    /// Stores a batch of hits, and replaces them.
    fn settle(
        &mut self,
        texts: &[(&str, Setting)],
        hits: &[Hit],
        hiding: Hiding,
        replace: &mut impl FnMut(usize, Range<usize>, &str),
    ) -> Result<(), Fault> {
        let (policy, server) = (self.report.policy.clone(), self.report.server.clone());
        let sightings = |wanted: fn(&Hit) -> bool| -> Vec<Sighting> {
            hits.iter()
                .filter(|hit| wanted(hit))
                .map(|hit| hit.sighting(texts[hit.index].0))
                .collect()
        };
        let mut placeholders = Vec::new().into_iter();
        if hiding == Hiding::Tokenize && !hits.is_empty() {
            let view = self.view()?;
            view.trace(
                &sightings(|hit| hit.is_one_way() && hit.finding.standing == Standing::Sure),
                &server,
            )?;
            let canonical = |kind, value: &str| match kind {
                Kind::LITERAL => value.to_owned(),
                _ => policy.detector().canonical(kind, value),
            };
            placeholders =
                view.assign(&sightings(|hit| !hit.is_one_way()), &server, canonical)?.into_iter();
        }
        for hit in hits {
            let placeholder = if hit.is_one_way() { None } else { placeholders.next() };
            match hit.action {
                Some(Action::Block) => return Err(Fault::Blocked(hit.finding.kind)),
                Some(_) => replace(
                    hit.index,
                    hit.finding.range.clone(),
                    &hit.stand_in(placeholder, texts[hit.index]),
                ),
                None => continue,
            }
            self.report.shown.extend(placeholder);
        }
        Ok(())
    }
}

/// What a text is, as far as that changes how a placeholder is written in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Text,
    Uri,
    Number,
}

impl Setting {
    pub fn of(datum: &Datum) -> Self {
        match datum.style {
            _ if datum.value.shape() == Shape::Number => Self::Number,
            Style::Uri => Self::Uri,
            Style::Text | Style::Encoded(_) => Self::Text,
        }
    }
}

/// A finding that has been judged.
struct Hit<'a> {
    /// Which text it is in.
    index: usize,
    finding: Finding,
    value: Cow<'a, str>,
    place: Cow<'static, str>,
    /// `None` if it is only to be stored.
    action: Option<Action>,
}

impl Hit<'_> {
    fn is_one_way(&self) -> bool {
        matches!(self.action, Some(Action::Mask | Action::Block))
    }

    fn sighting<'a>(&'a self, text: &'a str) -> Sighting<'a> {
        let Finding { range, kind, rule, standing, .. } = &self.finding;
        let mut sighting = Sighting::new(*kind, *standing, &text[range.clone()], rule);
        (sighting.value, sighting.place) = (&self.value, Cow::Borrowed(&*self.place));
        sighting
    }

    fn stand_in(
        &self,
        placeholder: Option<Placeholder>,
        (text, setting): (&str, Setting),
    ) -> String {
        let written = match (placeholder, setting) {
            (Some(placeholder), Setting::Uri) => {
                forms::in_uri(placeholder, text, self.finding.range.start)
            }
            (Some(placeholder), _) => placeholder.to_string(),
            (None, Setting::Uri) => self.finding.kind.to_string(),
            (None, _) => format!("[{}]", self.finding.kind),
        };
        if self.place == place::NUMBER { format!("\"{written}\"") } else { written }
    }
}

/// The findings and the look-alikes of a text, in order. A finding gives way to a look-alike in it.
fn around(
    text: &str,
    findings: impl Iterator<Item = Finding>,
    look_alikes: Vec<Mention>,
) -> impl Iterator<Item = Finding> {
    let mut findings = findings.peekable();
    let mut look_alikes = look_alikes.into_iter().map(|mention| mention.range).peekable();
    let mut given_to = 0;
    std::iter::from_fn(move || {
        loop {
            let Some(finding) = findings.peek() else { return look_alikes.next().map(literal) };
            let start = finding.range.start.max(given_to);
            if let Some(look_alike) = look_alikes.next_if(|it| it.start <= start) {
                given_to = look_alike.end;
                return Some(literal(look_alike));
            }
            let end =
                look_alikes.peek().map_or(finding.range.end, |it| it.start.min(finding.range.end));
            if (start..end) == finding.range {
                return findings.next();
            }
            let rest = Finding::new(
                start..end,
                finding.kind,
                finding.rule,
                finding.standing.min(Standing::Local),
            );
            findings.next_if(|finding| finding.range.end == end);
            given_to = given_to.max(end);
            if text.get(start..end).is_some_and(|rest| rest.contains(char::is_alphanumeric)) {
                return Some(rest);
            }
        }
    })
}

fn literal(range: Range<usize>) -> Finding {
    Finding::new(range, Kind::LITERAL, "literal.look-alike", Standing::Local)
}

/// Whether these bytes are the same when percent-encoded for a URI.
fn forms_a_uri(raw: &str) -> bool {
    super::restore::percent_encode(raw) == raw
}

/// A larger message takes several transactions, so that small calls get their turn in between.
const BATCH: usize = 16_384;
