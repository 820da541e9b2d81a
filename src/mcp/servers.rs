//! The servers file: the `.mcp.json` that a client already has, read as a list of upstreams.
//!
//! Clients differ in small ways (`mcpServers` or `servers`, comments, three spellings of a
//! variable), and all are accepted. A fault in one entry is kept with that entry, so that the other
//! servers still start. No message quotes a value from the file, which may hold credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use jsonc_parser::ast::{Object, Value};

use super::remote::Remote;
use super::{Link, child};
use crate::detect;

/// One named entry of a servers file.
#[derive(Debug)]
pub struct Entry {
    /// The entry's key.
    pub name: String,
    /// The server, or why this entry cannot be used.
    pub server: Result<Server, Fault>,
}

/// Reads the entries in the order written, with variables expanded from the environment.
///
/// Disabled entries are left out, and so are those that start `standin code` or `standin serve`,
/// which would read this same file again.
pub fn read(path: &Path) -> Result<Vec<Entry>, Error> {
    let text = fs::read(path).and_then(|bytes| crate::settings::text(&bytes));
    let text = text.map_err(|cause| Error::Read { path: path.into(), cause })?;
    let project = project_of(path);
    let lookup = |name: &str| match name {
        "workspaceFolder" => Some(project.to_string_lossy().into_owned()),
        "userHome" => dirs::home_dir().map(|home| home.to_string_lossy().into_owned()),
        _ => variable(name),
    };
    parse(&text, &lookup).map_err(|problem| Error::Invalid { path: path.into(), problem })
}

/// Expands `${VAR}`, `${env:VAR}` and `${VAR:-default}` from the environment.
pub fn expand(text: &str) -> Result<String, Fault> {
    expand_with(text, &variable)
}

/// The credentials that a child gets in its arguments, in `environment` and in what it inherits.
pub fn secrets_of_command(
    arguments: &[String],
    environment: &BTreeMap<String, String>,
) -> Vec<String> {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let inherited = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
    // An option names its value as a variable does, and any argument may be a URL.
    let before = [""].into_iter().chain(arguments.iter().map(String::as_str));
    let options = before.zip(arguments).map(|(before, argument)| {
        let joined = argument.split_once('=').filter(|_| argument.starts_with('-'));
        let name = if before.starts_with('-') { before } else { "" };
        let (name, value) = joined.unwrap_or((name, argument));
        (name.replace('-', "_"), value.to_owned())
    });
    let options = options.filter(|(_, value)| !value.starts_with('-'));
    detect::secrets_in(inherited.chain(environment.clone()).chain(options))
}

/// How to reach one upstream server.
#[derive(Clone, PartialEq)]
pub enum Server {
    /// A child process that speaks over stdio.
    Command {
        /// The program to start.
        program: String,
        /// Its arguments.
        arguments: Vec<String>,
        /// Variables set on top of those that it inherits.
        environment: BTreeMap<String, String>,
        /// Its working directory, if not standin's own.
        folder: Option<PathBuf>,
    },
    /// A remote server that speaks Streamable HTTP.
    Url {
        /// The endpoint.
        url: String,
        /// Sent with every request.
        headers: Vec<(String, String)>,
    },
}

impl Server {
    /// Starts the server, or a conversation with it. Messages over `limit` bytes are not kept.
    pub fn connect(&self, limit: usize) -> io::Result<Link> {
        match self {
            Self::Command { program, arguments, environment, folder } => {
                let mut command = child::command(program);
                command.args(arguments).envs(environment);
                if let Some(folder) = folder {
                    command.current_dir(folder);
                }
                child::spawn(command, limit)
            }
            Self::Url { url, headers } => {
                Ok(Remote::new(url, headers).map_err(io::Error::other)?.connect(limit))
            }
        }
    }

    /// The credentials that the server is given, and so might repeat.
    pub fn secrets(&self) -> Vec<String> {
        match self {
            Self::Command { arguments, environment, .. } => {
                secrets_of_command(arguments, environment)
            }
            Self::Url { url, headers } => {
                Remote::new(url, headers).map(|remote| remote.secrets()).unwrap_or_default()
            }
        }
    }
}

/// Leaves out everything that could be a credential.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command { .. } => "Command",
            Self::Url { .. } => "Url",
        })
    }
}

/// A servers file that cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file could not be opened.
    #[error("cannot read the servers file {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    /// The file is not a list of servers.
    #[error("the servers file {} {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
}

/// What is wrong with one entry.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it needs either a `command` or a `url`")]
    NoAddress,
    #[error("`{0}` must be {1}")]
    WrongType(&'static str, &'static str),
    #[error("the variable {0} is not set; set it, or give a default as ${{{0}:-default}}")]
    Unset(String),
    #[error("${{input:…}} needs a client that can ask; use an environment variable")]
    Input,
    #[error("`envFile` is not read; name the variables under `env`")]
    EnvFile,
    #[error("the old HTTP+SSE transport is not supported; use the Streamable HTTP address")]
    OldTransport,
    #[error("it is wrapped by standin with options that would be lost here; name it directly")]
    Wrapped,
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

fn parse(text: &str, lookup: Lookup) -> Result<Vec<Entry>, String> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|error| {
            let (line, column) = (error.line_display(), error.column_display());
            format!("is not valid JSON at line {line}, column {column}")
        })?;
    let root = parsed.value.as_ref().and_then(Value::as_object);
    let list = root
        .and_then(|root| root.get_object("mcpServers").or_else(|| root.get_object("servers")))
        .ok_or("has no `mcpServers` or `servers` object")?;

    let mut entries: Vec<Entry> = Vec::new();
    for property in &list.properties {
        let name = property.name.as_str();
        if entries.iter().any(|entry| entry.name == name) {
            return Err(format!("names the server {name:?} twice"));
        }
        let server = match property.value.as_object() {
            Some(fields) if is_disabled(fields) || reads_servers_itself(fields) => continue,
            Some(fields) => server(fields, lookup),
            None => Err(Fault::NoAddress),
        };
        entries.push(Entry { name: name.to_owned(), server });
    }
    Ok(entries)
}

fn server(fields: &Object, lookup: Lookup) -> Result<Server, Fault> {
    let text = |key| {
        let expanded = |value| scalar(value, lookup, Fault::WrongType(key, "a string"));
        field(fields, key).map(expanded).transpose()
    };
    let url = ["url", "httpUrl", "serverUrl"].into_iter().find_map(|key| text(key).transpose());
    match (text("command")?, url.transpose()?) {
        (Some(program), None) if !program.is_empty() => {
            if field(fields, "envFile").is_some() {
                return Err(Fault::EnvFile);
            }
            let environment = pairs(fields, "env", lookup)?.into_iter().collect();
            let (arguments, folder) = (arguments(fields, lookup)?, text("cwd")?.map(PathBuf::from));
            unwrapped(Server::Command { program, arguments, environment, folder }, lookup)
        }
        (None, Some(_)) if text("type")?.as_deref() == Some("sse") => Err(Fault::OldTransport),
        (None, Some(url)) => Ok(Server::Url { url, headers: pairs(fields, "headers", lookup)? }),
        _ => Err(Fault::NoAddress),
    }
}

/// Takes `standin wrap` off a command. Left on, it would hand over placeholders as data.
fn unwrapped(server: Server, lookup: Lookup) -> Result<Server, Fault> {
    let Server::Command { program, arguments, environment, folder } = server.clone() else {
        return Ok(server);
    };
    if !is_standin(&program) || arguments.first().is_none_or(|first| first != "wrap") {
        return Ok(server);
    }
    let variable = |name: &str| {
        environment.get(name).cloned().or_else(|| lookup(name)).ok_or(Fault::Unset(name.into()))
    };
    let (mut url, mut headers) = (None, Vec::new());
    let mut rest = &arguments[1..];
    loop {
        rest = match rest {
            [] => return Ok(Server::Url { url: url.ok_or(Fault::Wrapped)?, headers }),
            [marker, after @ ..] if marker.starts_with("--installed") => after,
            [option, value, after @ ..] => {
                match (option.as_str(), value.split_once([':', '='])) {
                    ("--", _) => {
                        let (program, arguments) = (value.clone(), after.to_vec());
                        return Ok(Server::Command { program, arguments, environment, folder });
                    }
                    ("--scope" | "--name", _) => {}
                    ("--url", _) => url = Some(value.clone()),
                    ("--url-from", _) => url = Some(variable(value)?),
                    ("--header", Some((name, text))) => {
                        headers.push((name.into(), text.trim().into()))
                    }
                    ("--header-from", Some((name, from))) => {
                        headers.push((name.into(), variable(from)?))
                    }
                    _ => return Err(Fault::Wrapped),
                }
                after
            }
            _ => return Err(Fault::Wrapped),
        };
    }
}

fn is_disabled(fields: &Object) -> bool {
    let flag = |key| fields.get_boolean(key).map(|flag| flag.value);
    flag("disabled") == Some(true) || flag("enabled") == Some(false)
}

fn reads_servers_itself(fields: &Object) -> bool {
    let Some(arguments) = fields.get_array("args") else { return false };
    let has = |wanted: fn(&str) -> bool| {
        arguments.elements.iter().filter_map(Value::as_string_lit).any(|text| wanted(&text.value))
    };
    // The command may be a launcher, or a variable, so the arguments alone decide.
    has(|text| text == "code" || text == "serve")
        && has(|text| text == "--servers" || text.starts_with("--servers="))
}

fn is_standin(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|stem| stem == "standin")
}

fn arguments(fields: &Object, lookup: Lookup) -> Result<Vec<String>, Fault> {
    let wrong = Fault::WrongType("args", "a list of strings");
    let Some(value) = field(fields, "args") else { return Ok(Vec::new()) };
    let list = value.as_array().ok_or(wrong.clone())?;
    list.elements.iter().map(|value| scalar(value, lookup, wrong.clone())).collect()
}

fn pairs(
    fields: &Object,
    key: &'static str,
    lookup: Lookup,
) -> Result<Vec<(String, String)>, Fault> {
    let wrong = Fault::WrongType(key, "an object of strings");
    let Some(value) = field(fields, key) else { return Ok(Vec::new()) };
    let properties = value.as_object().ok_or(wrong.clone())?.properties.iter();
    properties
        .filter(|property| property.value.as_null_keyword().is_none())
        .map(|pair| {
            Ok((pair.name.as_str().to_owned(), scalar(&pair.value, lookup, wrong.clone())?))
        })
        .collect()
}

fn field<'a>(fields: &'a Object, key: &str) -> Option<&'a Value<'a>> {
    fields
        .get(key)
        .map(|property| &property.value)
        .filter(|value| value.as_null_keyword().is_none())
}

/// People write ports and flags without quotes, and most clients let them.
fn scalar(value: &Value, lookup: Lookup, otherwise: Fault) -> Result<String, Fault> {
    match value {
        Value::StringLit(text) => expand_with(&text.value, lookup),
        Value::NumberLit(number) => Ok(number.value.to_owned()),
        Value::BooleanLit(flag) => Ok(flag.value.to_string()),
        _ => Err(otherwise),
    }
}

fn expand_with(text: &str, lookup: Lookup) -> Result<String, Fault> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${") {
        let Some((inside, after)) = opened.split_once('}') else { break };
        expanded.push_str(before);
        rest = after;
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        if name.starts_with("input:") {
            return Err(Fault::Input);
        }
        if !is_variable_name(name) {
            // Some other program's syntax, such as a shell's `${1}` or `${path%/}`.
            expanded.extend(["${", inside, "}"]);
            continue;
        }
        let value = lookup(name).filter(|value| !value.is_empty() || default.is_none());
        let value = value.as_deref().or(default).ok_or_else(|| Fault::Unset(name.to_owned()))?;
        expanded.push_str(value);
    }
    Ok(expanded + rest)
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// Standin's own variables hold its key, and are not for any other program.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|_| !name.starts_with("STANDIN_"))
}

/// What an editor means by `${workspaceFolder}`: the folder above `.vscode` or `.cursor`.
fn project_of(path: &Path) -> PathBuf {
    let mut folder = std::path::absolute(path).unwrap_or_default();
    folder.pop();
    if folder.ends_with(".vscode") || folder.ends_with(".cursor") {
        folder.pop();
    }
    folder
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Option<String> {
        [("TOKEN", "t0p${X}"), ("EMPTY", "")]
            .into_iter()
            .find_map(|(known, value)| (known == name).then(|| value.to_owned()))
    }

    fn only(entry: &str) -> Result<Server, Fault> {
        parse(&format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#), &lookup).unwrap().remove(0).server
    }

    fn command(program: &str, arguments: &[&str]) -> Server {
        Server::Command {
            program: program.into(),
            arguments: arguments.iter().map(|&argument| argument.into()).collect(),
            environment: BTreeMap::new(),
            folder: None,
        }
    }

    #[test]
    fn variables_expand_once() {
        for (text, expected) in [
            ("a ${TOKEN} ${env:TOKEN}", "a t0p${X} t0p${X}"),
            ("${MISSING:-x:-y}/${EMPTY:-z}/${EMPTY}/${MISSING:-}", "x:-y/z//"),
            ("$TOKEN ${1} ${} ${path%/} ${open", "$TOKEN ${1} ${} ${path%/} ${open"),
        ] {
            assert_eq!(expand_with(text, &lookup).unwrap(), expected);
        }
        assert_eq!(expand_with("${MISSING}", &lookup), Err(Fault::Unset("MISSING".into())));
        assert_eq!(expand_with("${input:key}", &lookup), Err(Fault::Input));
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "// mine\r\n{\"servers\": {\"b\": {\"command\": \"x\", \"args\": [80,],},\r\n}}";
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let folder = tempfile::tempdir().unwrap();
        for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16] {
            let path = folder.path().join("mcp.json");
            fs::write(&path, bytes).unwrap();
            assert_eq!(read(&path).unwrap()[0].server, Ok(command("x", &["80"])));
        }
    }

    #[test]
    fn a_url_entry_has_its_headers_expanded() {
        let server = only(r#"{"url": "http://h/mcp", "headers": {"Authorization": "B ${TOKEN}"}}"#);
        let headers = vec![("Authorization".into(), "B t0p${X}".into())];
        assert_eq!(server, Ok(Server::Url { url: "http://h/mcp".into(), headers }));
    }

    #[test]
    fn credentials_are_found_in_variables_options_and_addresses() {
        let entry = r#"{"command": "x", "env": {"CRM_TOKEN": "kq81Zt0vv3Lp", "REGION": "eu-west-1"},
            "args": ["--api-key", "u7Hn2kWq90xA", "--password=Zr4vB8m1Qe55", "pg://me:Lw3c9Yt2Nn7d@h"]}"#;
        let secrets = only(entry).unwrap().secrets();
        for secret in ["kq81Zt0vv3Lp", "u7Hn2kWq90xA", "Zr4vB8m1Qe55", "Lw3c9Yt2Nn7d"] {
            assert!(secrets.iter().any(|found| found == secret), "{secret}");
        }
        assert!(secrets.iter().all(|found| found != "eu-west-1"));
    }

    #[test]
    fn a_fault_stays_with_its_entry() {
        assert_eq!(only("{}"), Err(Fault::NoAddress));
        assert_eq!(only(r#"{"type": "sse", "url": "http://h"}"#), Err(Fault::OldTransport));
        assert!(matches!(only(r#"{"command": "x", "args": "y"}"#), Err(Fault::WrongType(..))));
    }

    #[test]
    fn standin_is_not_started_behind_itself() {
        let wrapped =
            r#"{"command": "/b/standin", "args": ["wrap", "--scope", "s", "--", "x", "y"]}"#;
        assert_eq!(only(wrapped), Ok(command("x", &["y"])));
        assert_eq!(only(&wrapped.replace("--scope", "--policy")), Err(Fault::Wrapped));
        let installed = r#"{"command": "standin", "env": {"U": "http://h", "K": "k"},
            "args": ["wrap", "--installed=url", "--url-from", "U", "--header-from", "X=K"]}"#;
        let headers = vec![("X".into(), "k".into())];
        assert_eq!(only(installed), Ok(Server::Url { url: "http://h".into(), headers }));
        let text = r#"{"mcpServers": {
            "code": {"command": "standin", "args": ["code", "--servers", ".mcp.json"]},
            "off": {"command": "x", "disabled": true}}}"#;
        assert!(parse(text, &lookup).unwrap().is_empty());
    }

    #[test]
    fn errors_give_the_place_and_not_the_text() {
        let problem = parse("{\n\"mcpServers\": {\"a\": hunter2}}", &lookup).unwrap_err();
        assert!(problem.starts_with("is not valid JSON at line 2"), "{problem}");
        assert!(!problem.contains("hunter2"));
        assert!(parse("[]", &lookup).unwrap_err().contains("mcpServers"));
    }
}
