//! Works out what a tool will do with an argument: use it, run it or store it.

use super::{Language, command, guess, shell};

/// What an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A plain argument.
    Value,
    /// One word of a command that is started without a shell.
    Word,
    /// It will run, or be parsed at once.
    Code(Language),
    /// The program of `awk`, `sed` or `jq`.
    Filter,
    /// Code in a language that has no lexer here.
    Unknown,
    /// A whole file.
    File(Language),
    /// The new text of an edit, which may start anywhere in a file.
    Fragment(Language),
    /// The old text of an edit, which is only looked for.
    Search(Language),
}

impl Target {
    /// The same argument, in a language that the user has set.
    pub fn with_language(self, language: Language) -> Self {
        match self {
            Self::File(_) => Self::File(language),
            Self::Fragment(_) => Self::Fragment(language),
            Self::Search(_) => Self::Search(language),
            _ if language == Language::Text => Self::Value,
            _ => Self::Code(language),
        }
    }

    pub(super) fn language(self) -> Language {
        match self {
            Self::Value | Self::Word => Language::Text,
            Self::Filter | Self::Unknown => Language::Other,
            Self::Code(it) | Self::File(it) | Self::Fragment(it) | Self::Search(it) => it,
        }
    }

    pub(super) fn runs(self) -> bool {
        matches!(self, Self::Word | Self::Code(_) | Self::Filter | Self::Unknown)
    }

    pub(super) fn is_fragment(self) -> bool {
        matches!(self, Self::Fragment(_) | Self::Search(_))
    }

    /// The same, where it is written inside a file.
    pub(super) fn stored(self) -> Self {
        if self.runs() { Self::File(self.language()) } else { self }
    }
}

/// One string argument of a tool call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// The keys from `arguments` down, with array indexes as digits.
    pub argument: &'a [&'a str],
    /// The call's short string arguments by key, and the elements of this array by index. This
    /// argument should be among them: its look tells SQL from a search phrase.
    pub siblings: &'a [(&'a str, &'a str)],
    /// The tool's description.
    pub description: &'a str,
}

/// What the argument is, going by names, a language argument and a path's extension.
pub fn target(call: &Call<'_>) -> Target {
    let is_index = |key: &str| key.parse::<usize>().is_ok();
    let Some(&key) = call.argument.iter().rfind(|key| !is_index(key)) else {
        return Target::Value;
    };
    let index = call.argument.last().and_then(|last| last.parse::<usize>().ok());
    let (tool, name) = (words(call.tool), words(key));
    let is = |names: &str| has(&name[name.len().saturating_sub(1)..], names);
    let sibling = |wanted: &dyn Fn(&[String]) -> bool| {
        let found = call.siblings.iter().find(|(other, _)| *other != key && wanted(&words(other)));
        found.map(|&(_, text)| text)
    };
    let own_text = call.siblings.iter().find(|(other, _)| *other == key).map(|it| it.1.as_bytes());
    let path = sibling(&|key| has(key, "path file filename filepath") && !has(key, "content db"));
    let stated = sibling(&|key| has(key, "language lang runtime interpreter kernel dialect"));
    let command = sibling(&|key| key.len() == 1 && has(key, "command cmd program executable"));
    let sql = guess::dialect(format!("{} {}", call.tool, call.description).as_bytes());

    if let Some(index) = index.filter(|_| is("command cmd argv args arguments")) {
        let program = command.filter(|_| is("args arguments"));
        if program.is_some() || is("command cmd argv") || has(&tool, SHELL_TOOLS) {
            let mut argv = argv(call, program);
            let at = index + usize::from(program.is_some());
            // Some servers take a `|` among the words for a pipe.
            let start = argv.iter().take(at).rposition(|word| *word == b"|").map_or(0, |it| it + 1);
            let at = at.min(argv.len());
            argv.push(b"x");
            return command::arguments(&argv[start..])[at - start];
        }
    }
    if is("stdin input") && (command.is_some() || has(&tool, SHELL_TOOLS)) {
        let input = match command {
            Some(line) => shell::input(line.as_bytes()),
            None => command::input(&argv(call, None)),
        };
        return input.unwrap_or(Target::Value);
    }
    if let Some(path) = path.filter(|_| !has(&tool, RUNNING_TOOLS) || has(&tool, WRITING_TOOLS)) {
        let language = Language::of_file(path);
        let writes = has(&tool, WRITING_TOOLS);
        let is_text =
            is("text string str content contents code") || (writes && is("source data body"));
        if is("old search find original") || (is_text && has(&name, "old search original")) {
            return Target::Search(language);
        }
        if is("new replace replacement") || (is_text && has(&name, "new insert replacement")) {
            return Target::Fragment(language);
        }
        if is_text {
            let is_partial = has(&tool, "edit insert replace patch") && !has(&name, "file");
            return if is_partial { Target::Fragment(language) } else { Target::File(language) };
        }
    }
    if is("url uri href endpoint link") {
        return Target::Code(Language::Url);
    }
    if is("json") {
        return Target::File(Language::Json);
    }
    if is("query queries statement statements") || is("sql") {
        let is_sql = has(&name, "sql")
            || has(&tool, "sql")
            || sql != Language::Sql
            || has(&words(call.description), "sql")
            || is("statement statements") && has(&tool, RUNNING_TOOLS)
            || matches!(call.tool, "read_query" | "write_query" | "execute_query" | "run_query");
        return match own_text {
            Some(text) if guess::content(text, sql) == Some(Target::Code(sql)) => Target::Code(sql),
            Some(text) if has(&tool, "search find") && !guess::starts_as_sql(text) => Target::Value,
            _ if is_sql => Target::Code(sql),
            _ => Target::Value,
        };
    }
    if call.argument.len() > 1 + usize::from(index.is_some()) && !is("command script") {
        return Target::Value;
    }
    if !(is_code(&tool, &name) || stated.is_some() && is("code source")) {
        return Target::Value;
    }
    let named = |words: &[String]| {
        words
            .iter()
            .filter_map(|it| it.parse().ok())
            .find(|it: &Language| it.is_program() && *it != Language::Other)
    };
    let language = match stated {
        Some(stated) => stated.parse().ok().or_else(|| named(&words(stated))),
        None if is("command commands cmd cmdline") => {
            let is_foreign = has(&tool, "powershell pwsh redis");
            named(&tool).or((!is_foreign).then_some(Language::Shell))
        }
        None => named(&name)
            .or_else(|| named(&tool))
            .or_else(|| path.map(Language::of_file).filter(|it| it.is_program()))
            .or_else(|| {
                has(&tool, "browser page puppeteer playwright").then_some(Language::JavaScript)
            })
            .or_else(|| only_language(call.description))
            .or_else(|| guess::language(own_text?)),
    };
    match language {
        Some(Language::Sql) => Target::Code(sql),
        Some(Language::Other) | None => Target::Unknown,
        Some(language) => Target::Code(language),
    }
}

/// Whether a tool runs code or queries that the model writes.
pub fn takes_code(tool: &str, argument_names: &[&str]) -> bool {
    argument_names.iter().any(|name| {
        let siblings: Vec<_> = argument_names.iter().map(|name| (*name, "")).collect();
        let target =
            target(&Call { tool, argument: &[name], siblings: &siblings, description: "" });
        target.runs() && target.language().is_program()
    })
}

/// `code` is also what a country, a coupon and a second factor have.
fn is_code(tool: &[String], name: &[String]) -> bool {
    let is_language = |word: &String| word.parse().is_ok_and(Language::is_program);
    let runs = has(tool, RUNNING_TOOLS) || tool.iter().any(is_language);
    let Some((last, qualifiers)) = name.split_last() else {
        return false;
    };
    match last.as_str() {
        "command" | "commands" | "cmd" | "cmdline" | "script" => true,
        "code" if qualifiers.is_empty() => runs || !has(tool, NOT_CODE),
        "code" => qualifiers.iter().any(is_language) || has(qualifiers, "source cell"),
        "source" | "program" | "snippet" | "expression" | "function" | "cell" => runs,
        _ => qualifiers.is_empty() && is_language(last) && last.len() > 4,
    }
}

/// The one programming language that a description names.
fn only_language(description: &str) -> Option<Language> {
    let names = words(description).into_iter().filter(|word| word != "other");
    let mut languages =
        names.filter_map(|word| word.parse().ok()).filter(|it: &Language| it.is_program());
    let first = languages.next()?;
    languages.all(|other| other == first || other.is_sql()).then_some(first)
}

/// The elements of an array, after `program`. One that is not among the siblings is `x`.
fn argv<'a>(call: &Call<'a>, program: Option<&'a str>) -> Vec<&'a [u8]> {
    let mut words: Vec<&[u8]> = Vec::new();
    for (key, text) in call.siblings {
        if let Some(index) = key.parse::<usize>().ok().filter(|index| *index < MOST_WORDS) {
            words.resize(words.len().max(index + 1), b"x");
            words[index] = text.as_bytes();
        }
    }
    program.map(str::as_bytes).into_iter().chain(words).collect()
}

/// The words of `languageId`, `run-code` or a sentence, in lower case.
fn words(name: &str) -> Vec<String> {
    let name = name.replace("JavaScript", "Javascript").replace("TypeScript", "Typescript");
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.replace("PowerShell", "Powershell").chars() {
        spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn has(words: &[String], wanted: &str) -> bool {
    wanted.split_whitespace().any(|wanted| words.iter().any(|word| word == wanted))
}

const RUNNING_TOOLS: &str = "run execute exec eval evaluate repl interpreter sandbox";
const WRITING_TOOLS: &str = "write edit create save append insert replace";
const SHELL_TOOLS: &str = "shell bash command process terminal exec spawn";
const NOT_CODE: &str = "verify confirm redeem apply lookup get find search login auth send check";
const MOST_WORDS: usize = 4096;
