//! What one server's entry says, and the edits that wrap it and undo that.
//!
//! A local server's command moves into the arguments. A remote server becomes a local one whose
//! headers, and whose address if that holds a token, go into `env`: every user of a machine can read
//! a command line. They are named there without `${…}`, which clients would expand themselves.

use std::path::Path;

use super::editor::Editor;
use super::tree::{Node, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Not wrapped.
    Open,
    /// Wrapped by `standin install`.
    Installed,
    /// It runs standin, and someone else set that up.
    ByHand,
    /// Not wrapped, and it cannot be.
    Blocked(Obstacle),
}

/// Why an entry cannot be edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it has neither a command nor a URL")]
    NoAddress,
    #[error("its command holds its arguments too; move them to `args`")]
    OneLine,
    #[error(
        "standin speaks only stdio and Streamable HTTP; use the server's Streamable HTTP address"
    )]
    Transport,
    #[error("it signs in through the client, which standin cannot do; give it a token in a header")]
    SignIn,
    #[error("it has a URL, and `env` or `args` too, which only a local server uses; take them out")]
    Mixed,
    #[error("its layout cannot be edited exactly; edit it by hand")]
    Layout,
    #[error("it was given variables or headers that its remote form cannot hold; take them out")]
    Additions,
    #[error("it has changed meanwhile; try again")]
    Changed,
}

/// What to put in front of a server.
pub struct Wrapping {
    /// How the client is to start standin.
    pub program: String,
    pub scope: Option<String>,
}

pub fn state(entry: &Node) -> State {
    let text = |name| entry.get(name).and_then(Node::text);
    let arguments = arguments(entry);
    if let Some(command) = text("command").filter(|command| !command.is_empty()) {
        let launched = arguments.windows(2).filter(|pair| matches!(pair[1], "wrap" | "code"));
        let mut programs = launched.map(|pair| pair[0]).chain([command]);
        let is_bare = |word: &str| !word.contains(['/', '\\', '$']);
        return match command.split_once(' ') {
            _ if notes(&arguments).is_some() => State::Installed,
            _ if programs.any(is_standin) => State::ByHand,
            Some((first, _)) if is_standin(first) => State::ByHand,
            Some((first, _)) if is_bare(first) || Path::new(first).is_file() => {
                State::Blocked(Obstacle::OneLine)
            }
            _ => State::Open,
        };
    }
    let Some(address) = address_key(entry) else { return State::Blocked(Obstacle::NoAddress) };
    let is_http = match text("type") {
        Some(transport) => transport.to_lowercase().ends_with("http"),
        // Without a type, clients try Streamable HTTP first, so only the address can tell.
        None => !text(address).is_some_and(|url| url.trim_end_matches('/').ends_with("/sse")),
    };
    let has_any = |keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());
    if !is_http {
        State::Blocked(Obstacle::Transport)
    } else if has_any(&SIGN_IN_KEYS) {
        State::Blocked(Obstacle::SignIn)
    } else if has_any(&["env", "args", "env_vars"]) {
        State::Blocked(Obstacle::Mixed)
    } else {
        State::Open
    }
}

/// The command and its arguments, or the address without any part that may be a token.
pub fn words(entry: &Node, file: &str) -> Vec<String> {
    let word = |node: &Node| node.text().unwrap_or(&file[node.span.clone()]).to_owned();
    if let Some(command) = entry.get("command") {
        let arguments = entry.get("args").and_then(Node::list).unwrap_or_default();
        return [command].into_iter().chain(arguments).map(word).collect();
    }
    let address = address_key(entry).and_then(|key| entry.get(key)).map(word);
    let shown = |url: String| match url::Url::parse(&url) {
        _ if !may_hold_token(&url) => url,
        Ok(parsed) => format!("{}/…", parsed.origin().ascii_serialization()),
        Err(_) => "…".to_owned(),
    };
    address.map(shown).into_iter().collect()
}

pub fn wrap(editor: &mut Editor, name: &str, wrapping: &Wrapping) -> Option<()> {
    let entry = editor.node(&[])?;
    let program = Editor::string(&wrapping.program);
    let mut notes = Vec::new();
    let rest = if entry.get("command").is_some() {
        if entry.get("args").is_none() {
            editor.add(&[], Some("command"), "args", "[]")?;
            notes.push("args".to_owned());
        }
        vec![Editor::string("--"), editor.replace(&["command"], &program)?]
    } else {
        wrap_remote(editor, &entry, name, &program, &mut notes)?
    };
    let mut words = vec!["wrap".to_owned()];
    let options = [("--name", Some(name)), ("--scope", wrapping.scope.as_deref())];
    for (option, value) in options.into_iter().filter_map(|(option, value)| Some((option, value?)))
    {
        match value.starts_with('-') {
            true => words.push(format!("{option}={value}")),
            false => words.extend([option.to_owned(), value.to_owned()]),
        }
    }
    words.push(if notes.is_empty() {
        MARKER.into()
    } else {
        format!("{MARKER}={}", notes.join(","))
    });
    let sources: Vec<_> = words.iter().map(|word| Editor::string(word)).chain(rest).collect();
    editor.prepend(&["args"], &sources)
}

pub fn unwrap(editor: &mut Editor, name: &str) -> Option<()> {
    let entry = editor.node(&[])?;
    let (items, arguments) = (entry.get("args")?.list()?, arguments(&entry));
    let notes = notes(&arguments)?;
    let Some(dashes) = arguments.iter().position(|word| *word == "--") else {
        return unwrap_remote(editor, &entry, name, &notes);
    };
    let command = editor.source(items.get(dashes + 1)?);
    editor.replace(&["command"], &command)?;
    match notes.contains(&"args") && items.len() == dashes + 2 {
        true => editor.remove(&[], "args"),
        false => editor.remove_first(&["args"], dashes + 2),
    }
}

/// Whether a wrapped remote entry has gained what undoing would lose, or would send to the server as
/// a header, such as `STANDIN_KEY` in its `env`.
pub fn has_additions(entry: &Node) -> bool {
    let arguments = arguments(entry);
    if arguments.contains(&"--") {
        return false;
    }
    let notes = notes(&arguments).unwrap_or_default();
    let had_headers = HEADER_KEYS.iter().any(|key| notes.contains(key));
    let variables = entry.get("env").map(Node::fields).unwrap_or_default();
    let passed = passed_variables(entry);
    let is_passed = |variable: &str| passed.contains(&variable);
    let is_moved = |variable: &str| had_headers && variables.iter().any(|it| it.name == variable);
    let is_header = |name: &str| header_variables(&arguments).any(|(_, it)| it == name);
    let is_address = |name: &str| name == URL_VARIABLE && arguments.contains(&"--url-from");
    !(variables.iter().all(|it| is_address(&it.name) || had_headers && is_header(&it.name))
        && header_variables(&arguments).all(|(_, it)| is_moved(it) || is_passed(it))
        && values_of("--header", &arguments).all(|it| bearer_variable(it).is_some_and(is_passed)))
}

/// Returns the arguments that name the server, as they are to be written. Each note is a key that
/// was renamed or added, or the former `type`.
fn wrap_remote(
    editor: &mut Editor,
    entry: &Node,
    name: &str,
    program: &str,
    notes: &mut Vec<String>,
) -> Option<Vec<String>> {
    let strings = |words: [&str; 2]| words.map(Editor::string);
    let address = address_key(entry)?;
    let headers = HEADER_KEYS.into_iter().find(|key| entry.get(key).is_some());
    notes.extend([address].into_iter().chain(headers).map(str::to_owned));
    let url = editor.replace(&[address], program)?;
    editor.rename(&[], address, "command")?;
    editor.add(&[], Some("command"), "args", "[]")?;
    if let Some(transport) = entry.get("type").and_then(Node::text) {
        editor.reword(&["type"], "stdio")?;
        notes.push(format!("type:{transport}"));
    }

    let mut sources = Vec::new();
    if let Some(headers) = headers {
        editor.rename(&[], headers, "env")?;
        for header in entry.get(headers)?.fields() {
            let suffix =
                header.name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let variable = format!("MCP_HEADER_{suffix}");
            editor.rename(&["env"], &header.name, &variable)?;
            sources.extend(strings(["--header-from", &format!("{}={variable}", header.name)]));
        }
    }
    if may_hold_token(entry.get(address)?.text()?) {
        if headers.is_none() {
            editor.add(&[], Some("args"), "env", "{}")?;
        }
        editor.add(&["env"], None, URL_VARIABLE, &url)?;
        sources.splice(0..0, strings(["--url-from", URL_VARIABLE]));
    } else {
        sources.splice(0..0, [Editor::string("--url"), url]);
    }

    // Codex names variables of its own environment, and passes on only those in `env_vars`. It
    // rejects these two keys in a local server's entry.
    let mut passed = Vec::new();
    if let Some(variable) = entry.get("bearer_token_env_var") {
        let header = format!("{BEARER}{}}}", variable.text()?);
        sources.extend(strings(["--header", &header]));
        passed.push(Editor::string(variable.text()?));
        editor.comment_out("bearer_token_env_var", &comment_prefix(name))?;
    }
    if let Some(table) = entry.get("env_http_headers") {
        for header in table.fields() {
            sources.extend(strings([
                "--header-from",
                &format!("{}={}", header.name, header.node.text()?),
            ]));
            passed.push(Editor::string(header.node.text()?));
        }
        editor.comment_out("env_http_headers", &comment_prefix(name))?;
    }
    if !passed.is_empty() {
        editor.add(&[], Some("args"), "env_vars", &format!("[{}]", passed.join(", ")))?;
    }
    Some(sources)
}

fn unwrap_remote(editor: &mut Editor, entry: &Node, name: &str, notes: &[&str]) -> Option<()> {
    let (items, arguments) = (entry.get("args")?.list()?, arguments(entry));
    let noted = |keys: &[&'static str]| keys.iter().copied().find(|key| notes.contains(key));
    let url = match arguments.iter().position(|word| *word == "--url") {
        Some(at) => editor.source(items.get(at + 1)?),
        None => {
            let url = editor.source(&editor.node(&["env", URL_VARIABLE])?);
            editor.remove(&["env"], URL_VARIABLE)?;
            url
        }
    };
    if let Some(headers) = noted(&HEADER_KEYS) {
        for (header, variable) in header_variables(&arguments) {
            if entry.get("env")?.get(variable).is_some() {
                editor.rename(&["env"], variable, header)?;
            }
        }
        editor.rename(&[], "env", headers)?;
    } else if let Some(Value::Braces(fields) | Value::Lines(fields)) =
        editor.node(&["env"]).map(|it| it.value)
        && fields.is_empty()
    {
        editor.remove(&[], "env")?;
    }
    if entry.get("env_vars").is_some() {
        editor.remove(&[], "env_vars")?;
    }
    if let Some(transport) = notes.iter().find_map(|note| note.strip_prefix("type:")) {
        editor.reword(&["type"], transport)?;
    }
    editor.remove(&[], "args")?;
    editor.replace(&["command"], &url)?;
    let address = noted(&ADDRESS_KEYS)?;
    editor.rename(&[], "command", address)?;
    editor.uncomment(&comment_prefix(name));

    // A client that writes its file again may drop the comments. The arguments say the same.
    let passed = passed_variables(entry);
    let headers = header_variables(&arguments).filter(|(_, variable)| passed.contains(variable));
    let headers: Vec<_> = headers
        .map(|(header, variable)| [header, variable].map(Editor::string).join(" = "))
        .collect();
    let table = (!headers.is_empty()).then(|| format!("{{ {} }}", headers.join(", ")));
    let bearer = values_of("--header", &arguments).find_map(bearer_variable).map(Editor::string);
    for (key, source) in [("env_http_headers", table), ("bearer_token_env_var", bearer)] {
        if let (Some(source), None) = (source, editor.node(&[key])) {
            editor.add(&[], Some(address), key, &source)?;
        }
    }
    Some(())
}

fn values_of<'a>(option: &str, arguments: &[&'a str]) -> impl Iterator<Item = &'a str> {
    arguments.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1])
}

/// Each header that is read from a variable, and that variable.
fn header_variables<'a>(arguments: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    values_of("--header-from", arguments).filter_map(|value| value.split_once('='))
}

fn bearer_variable(header: &str) -> Option<&str> {
    header.strip_prefix(BEARER)?.strip_suffix('}')
}

/// The variables that Codex is told to pass on from its own environment.
fn passed_variables(entry: &Node) -> Vec<&str> {
    let items = entry.get("env_vars").and_then(Node::list).unwrap_or_default();
    items.iter().filter_map(Node::text).collect()
}

/// What `install` noted for `uninstall`, if it wrote these arguments.
fn notes<'a>(arguments: &[&'a str]) -> Option<Vec<&'a str>> {
    let mut options = arguments.strip_prefix(&["wrap"])?.iter().take_while(|word| **word != "--");
    let notes = options.find_map(|word| word.strip_prefix(MARKER))?;
    Some(notes.trim_start_matches('=').split(',').collect())
}

/// One for each item of `args`. An item that is not a string is empty.
fn arguments(entry: &Node) -> Vec<&str> {
    let items = entry.get("args").and_then(Node::list).unwrap_or_default();
    items.iter().map(|item| item.text().unwrap_or_default()).collect()
}

fn address_key(entry: &Node) -> Option<&'static str> {
    ADDRESS_KEYS.into_iter().find(|key| entry.get(key).and_then(Node::text).is_some())
}

/// A password, a query, a variable, or a long word in the path.
fn may_hold_token(url: &str) -> bool {
    url.contains(['@', '?', '$']) || url.split('/').skip(3).any(|segment| segment.len() >= 16)
}

fn is_standin(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    name == "standin" || name.eq_ignore_ascii_case("standin.exe")
}

fn comment_prefix(name: &str) -> String {
    format!("# standin {name:?}: ")
}

const MARKER: &str = "--installed";
const URL_VARIABLE: &str = "MCP_URL";
const ADDRESS_KEYS: [&str; 3] = ["httpUrl", "url", "serverUrl"];
const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];
const BEARER: &str = "Authorization: Bearer ${";
const SIGN_IN_KEYS: [&str; 7] = [
    "oauth",
    "auth",
    "authProviderType",
    "headersHelper",
    "http_headers_helper",
    "scopes",
    "oauth_resource",
];
