//! Writes a server's tools as Python and TypeScript source. Text in, text out: no file is touched.
//!
//! Everything that a server says is untrusted here. Names pass through `names`, and all other text
//! lands only in a string literal or a comment that it cannot leave.

pub mod names;
mod python;
pub mod types;
mod typescript;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use types::{Field, Type};

/// A language that programs can be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Python,
    TypeScript,
}

impl Language {
    pub fn pick<T>(self, python: T, typescript: T) -> T {
        match self {
            Self::Python => python,
            Self::TypeScript => typescript,
        }
    }

    pub fn of_file(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "ts" => Some(Self::TypeScript),
            _ => None,
        }
    }
}

/// One tool, as a function.
#[derive(Clone, Debug)]
pub struct Function {
    /// The identifier, which also names its files.
    pub name: String,
    /// The tool's name in MCP.
    pub tool: String,
    pub description: String,
    /// The required ones first.
    pub parameters: Vec<Field>,
    /// Whether it takes arguments besides those.
    pub takes_more: bool,
    /// The type in its output schema.
    pub returns: Option<Type>,
    /// The shape that its results have had, where the schema does not tell.
    pub seen: Option<Type>,
}

impl Function {
    /// Reads the entries of a `tools/list` result.
    pub fn all(tools: &[&Value]) -> Vec<Self> {
        let tool_names = tools.iter().map(|tool| tool["name"].as_str().unwrap_or_default());
        let identifiers = names::identifiers(tool_names, names::RESERVED_FOR_TOOLS);
        tools.iter().zip(identifiers).map(|(tool, name)| Self::new(name, tool)).collect()
    }

    /// How to call it, on one line.
    pub fn signature(&self, language: Language) -> String {
        let returns = self.seen.as_ref().or(self.returns.as_ref()).unwrap_or(&Type::Any);
        let returns = returns.brief(language);
        match language {
            Language::Python => format!("{}({}) -> {returns}", self.name, python::brief(self)),
            Language::TypeScript => {
                let input = Type::Record(self.parameters.clone()).brief(language);
                format!("{}({input}): Promise<{returns}>", typescript::import_name(&self.name))
            }
        }
    }

    /// What each argument is for, by the name that it has in `language`.
    pub fn parameter_notes(&self, language: Language) -> Vec<String> {
        let keys = self.parameters.iter().map(|field| one_line(&field.key)).collect();
        let names = language.pick(python::parameter_names(self), keys);
        let noted = names.iter().zip(&self.parameters).filter(|(_, field)| !field.about.is_empty());
        noted.map(|(name, field)| format!("{name}: {}", field.about)).collect()
    }

    fn new(name: String, tool: &Value) -> Self {
        let input = &tool["inputSchema"];
        let (mut parameters, is_open) = match Type::of_schema(input) {
            Type::Record(fields) => (fields, false),
            _ => (Vec::new(), input.get("properties").is_none()),
        };
        parameters.sort_by_key(|field| !field.required);
        let takes_more = input.get("additionalProperties").map_or(is_open, |more| more != false);
        let description = tool["description"].as_str().or(tool["title"].as_str());
        Self {
            name,
            tool: tool["name"].as_str().unwrap_or_default().to_owned(),
            description: printable(description.unwrap_or_default()),
            parameters,
            takes_more,
            returns: tool.get("outputSchema").filter(|s| s.is_object()).map(Type::of_schema),
            seen: None,
        }
    }

    /// The description, and what has been learnt since.
    fn documentation(&self, language: Language) -> String {
        let seen = self.seen.iter().map(|seen| format!("Seen to return: {}", seen.brief(language)));
        let parts = [self.description.clone()].into_iter().chain(seen);
        printable(&parts.collect::<Vec<_>>().join("\n\n"))
    }
}

/// The contents of files, by name.
pub type Files = BTreeMap<String, String>;

/// The files of `servers/<server>/`. One written by hand takes the place of its namesake.
pub fn package(server: &str, functions: &[Function], written: &Files) -> Files {
    let mut files = written.clone();
    let own = |extension: &str| -> (Vec<&Function>, Vec<&str>) {
        let is_replaced = |name| written.contains_key(&format!("{name}{extension}"));
        let stems = written.keys().filter_map(|file| file.strip_suffix(extension));
        (
            functions.iter().filter(|function| !is_replaced(&function.name)).collect(),
            stems.filter(|stem| !stem.starts_with('_')).collect(),
        )
    };
    let (generated, by_hand) = own(".py");
    files.extend(python::package(server, &generated, &by_hand));
    let (generated, by_hand) = own(".ts");
    files.extend(typescript::package(server, &generated, &by_hand));
    files
}

/// The files of a server that is not running: importing it says why.
pub fn unavailable(reason: &str) -> Files {
    python::unavailable(reason).into_iter().chain(typescript::unavailable(reason)).collect()
}

/// The files of `servers/` itself.
pub fn root(packages: &[&str]) -> Files {
    python::root(packages).into_iter().chain(typescript::root()).collect()
}

/// The line that brings `name` into a program.
pub fn import(package: &str, name: &str, language: Language) -> String {
    match language {
        Language::Python => format!("from servers.{package} import {name}"),
        Language::TypeScript => {
            format!("import {{ {} }} from \"./servers/{package}\"", typescript::import_name(name))
        }
    }
}

/// `text` with single spaces for all its line breaks and blanks.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Takes out what would end a comment, or make source read otherwise than it runs.
fn printable(text: &str) -> String {
    let shown = text.trim().chars().filter_map(|c| match c {
        '\n' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\r' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        _ => Some(if c.is_control() { ' ' } else { c }),
    });
    shown.collect()
}

/// A JSON string is a string literal in both languages.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// The first words of every generated file. Node's hooks look for them.
const NOTICE: &str = "Generated by standin, and renewed when the server's tools change.";
