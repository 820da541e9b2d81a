//! One policy file as it was read, and whose it is.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::flow::FlowRule;
use super::problem::Problem;
use super::selector::Selector;
use super::setting::Setting;
use crate::kind::Kind;
use crate::quote::Language;

pub struct Layer {
    pub rank: Rank,
    /// A path, a preset or a flag.
    pub name: String,
    pub text: Arc<str>,
    /// Of the text and of the word lists that it names.
    pub hash: ring::digest::Digest,
    pub rules: Rules,
}

/// Whose a layer is. Later ones are read after earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Default,
    Administrator,
    User,
    /// Found in the project, where the agent may have written it.
    Project,
    /// Given with `--policy`.
    Named,
    Flag,
    /// For one group of a gateway's callers.
    Group,
}

/// What an administrator can leave to the layers below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Kinds,
    Never,
    Restore,
    Binary,
    Language,
    Regions,
    Neural,
    Limits,
    Audit,
    Reveal,
    ReportOnly,
}

#[derive(Default)]
pub struct Rules {
    pub extends: Option<(&'static str, &'static str)>,
    pub delegated: Option<Written<Vec<Topic>>>,
    /// Those of overrides first. The first that fits a question answers it.
    pub settings: Vec<Setting>,
    pub flows: Vec<FlowRule>,
    pub languages: Vec<LanguageRule>,
    pub hidden: Vec<Selector>,
    pub custom: Vec<CustomRule>,
    pub always: Vec<(Kind, String)>,
    pub never: Option<Written<Vec<String>>>,
    pub regions: Option<Vec<String>>,
    /// `Some(None)` turns the neural tier off.
    pub neural: Option<Written<Option<String>>>,
    /// The kinds of `custom` and `always`.
    pub declared: Vec<Kind>,
    /// The kinds that rules speak of. Each must be built in or declared.
    pub mentioned: Vec<Written<Kind>>,
}

/// A value, and where in its file it is.
#[derive(Clone, Debug)]
pub struct Written<T> {
    pub value: T,
    pub span: Range<usize>,
}

pub struct LanguageRule {
    pub selector: Selector,
    pub language: Language,
    pub span: Range<usize>,
}

pub struct CustomRule {
    pub kind: Kind,
    pub pattern: Option<String>,
    pub words: Vec<String>,
    pub fields: Vec<String>,
    pub examples: Vec<Written<String>>,
    pub counter_examples: Vec<Written<String>>,
}

/// A line of a layer.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub(super) layer: &'a Layer,
    pub(super) offset: usize,
}

impl Layer {
    pub fn place(&self, span: &Range<usize>) -> Place<'_> {
        Place { layer: self, offset: span.start }
    }

    pub fn problem(&self, span: &Range<usize>, message: String, help: String) -> Problem {
        let text = if self.rank == Rank::Flag { "".into() } else { Arc::clone(&self.text) };
        Problem { file: self.name.clone(), text, span: span.clone(), message, help }
    }
}

impl Topic {
    pub const NAMES: [(&str, Self); 11] = [
        ("kinds", Self::Kinds),
        ("never", Self::Never),
        ("restore", Self::Restore),
        ("binary", Self::Binary),
        ("language", Self::Language),
        ("regions", Self::Regions),
        ("neural", Self::Neural),
        ("limits", Self::Limits),
        ("audit", Self::Audit),
        ("reveal", Self::Reveal),
        ("report_only", Self::ReportOnly),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl Place<'_> {
    /// The layer and the line, without the path: this is what the model is told.
    pub fn brief(&self) -> String {
        match self.layer.rank {
            Rank::Default => self.layer.rank.to_string(),
            Rank::Flag => self.layer.name.clone(),
            rank if self.layer.name.starts_with("preset ") => {
                format!("{rank}, {}", self.layer.name)
            }
            rank => format!("{rank}, line {}", self.line()),
        }
    }

    fn line(&self) -> usize {
        crate::settings::line_of(&self.layer.text, self.offset)
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.layer.rank {
            Rank::Default | Rank::Flag => f.write_str(&self.brief()),
            rank => write!(f, "{rank} ({}:{})", self.layer.name, self.line()),
        }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Default => "the default policy",
            Self::Administrator => "the administrator's policy",
            Self::User => "the user's policy",
            Self::Project => "the project's policy",
            Self::Named => "the --policy file",
            Self::Flag => "the command line",
            Self::Group => "the group's policy",
        })
    }
}
