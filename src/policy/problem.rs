//! What is wrong with a policy, where, and what to do about it.
//!
//! A policy may list real names, so a problem's own words never quote the file. Only
//! [`Problem::annotated`], which `policy check` prints for a person, shows the line.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::settings::line_of;

/// A policy that cannot be used, with every fault found in it.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    problems: Vec<Problem>,
}

#[derive(Clone)]
pub struct Problem {
    pub(super) file: String,
    /// Empty where the fault is with the file as a whole, or with a flag.
    pub(super) text: Arc<str>,
    pub(super) span: Range<usize>,
    pub(super) message: String,
    pub(super) help: String,
}

impl Error {
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub(super) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self { problems }) }
    }
}

impl Problem {
    pub(super) fn with_file(file: impl fmt::Display, message: String, help: &str) -> Self {
        Self { file: file.to_string(), text: "".into(), span: 0..0, message, help: help.into() }
    }

    /// The problem under its line of the file, as a compiler would show it.
    pub fn annotated(&self, level: Level<'_>, renderer: &Renderer) -> String {
        let help = Level::HELP.message(&self.help);
        let group = match self.text.get(self.span.clone()).filter(|_| !self.text.is_empty()) {
            Some(_) => level.primary_title(&self.message).element(
                Snippet::source(&*self.text)
                    .path(&self.file)
                    .annotation(AnnotationKind::Primary.span(self.span.clone())),
            ),
            None => {
                let title = level.primary_title(format!("{}: {}", self.file, self.message));
                annotate_snippets::Group::with_title(title)
            }
        };
        renderer.render(&[group.element(help)])
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the policy cannot be used")?;
        for problem in self.problems.iter().take(MOST_SHOWN) {
            write!(f, "\n  {problem}")?;
        }
        match self.problems.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more; `standin policy check` shows them all"),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if !self.text.is_empty() {
            write!(f, ":{}", line_of(&self.text, self.span.start))?;
        }
        write!(f, ": {}; {}", self.message, self.help)
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Advice for a word that is not one of `choices`.
pub fn closest(word: &str, choices: &[&str]) -> String {
    let word: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    let likeness = |choice: &str| strsim::jaro_winkler(&word, &choice.to_lowercase());
    let best = choices.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    match best.filter(|best| likeness(best) > 0.8) {
        Some(best) => format!("write `{best}` if you meant that"),
        None => format!("use one of `{}`", choices.join("`, `")),
    }
}

const MOST_SHOWN: usize = 5;
