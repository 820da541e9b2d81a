//! A value cannot leave its literal: a real parser reads the same structure around it as around a
//! harmless word. Programs are parsed, and never run.
#![no_main]

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use standin::fuzzing::{Language, Slot, Target, fill, is_own};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A language, a value, `^`, and a text in which each `~` is a placeholder.
    let Some((&choice, rest)) = bytes.split_first() else { return };
    let Some((value, template)) = str::from_utf8(rest).ok().and_then(|it| it.split_once('^'))
    else {
        return;
    };
    if value.is_empty() || !template.contains('~') || rest.contains(&0) {
        return;
    }
    let language = LANGUAGES[usize::from(choice) % LANGUAGES.len()];
    let text = template.replace('~', PLACEHOLDER);
    let ranges: Vec<_> =
        text.match_indices(PLACEHOLDER).map(|(at, it)| at..at + it.len()).collect();
    let filled = |target, value| {
        let slot = |range: &_| Slot {
            range: Clone::clone(range),
            value,
            raw: None,
            piece: false,
            number: false,
        };
        fill(&text, target, &ranges.iter().map(slot).collect::<Vec<_>>())
    };
    assert!(filled(Target::Search(language), value).is_ok());
    for target in [Target::Fragment(language), Target::File(language)] {
        assert_eq!(filled(target, value), filled(target, value));
        assert_eq!(is_own(&text, target, &ranges).len(), ranges.len());
    }

    let target = Target::Code(language);
    let (Ok(harmless), Ok(hostile)) = (filled(target, "Qzq"), filled(target, value)) else {
        return;
    };
    if let Some(expected) = structure(language, &harmless) {
        assert_eq!(
            structure(language, &hostile),
            Some(expected),
            "{language}: {harmless:?} and {hostile:?}"
        );
    }
});

/// What a parser makes of the text, without the contents of its literals.
fn structure(language: Language, text: &str) -> Option<String> {
    thread_local! {
        static PYTHON: RefCell<Child> = start("python3", &["-W", "ignore", "-c", PYTHON_PARSER]);
        static NODE: RefCell<Child> = start("node", &["-e", NODE_PARSER]);
        static SQLITE: rusqlite::Connection = rusqlite::Connection::open_in_memory().unwrap();
    }
    match language {
        Language::Python => PYTHON.with_borrow_mut(|parser| ask(parser, text)),
        Language::JavaScript => NODE.with_borrow_mut(|parser| ask(parser, text)),
        Language::Shell => {
            let status =
                Command::new("bash").args(["-nc", "--", text]).stderr(Stdio::null()).status();
            status.unwrap().success().then(String::new)
        }
        Language::StandardSql => SQLITE.with(|database| {
            let statement = database.prepare(&format!("SELECT {text}")).ok()?;
            Some(format!("{} {}", statement.column_count(), statement.parameter_count()))
        }),
        Language::Json => serde_json::from_str(text).ok().map(|value| outline(&value)),
        // A value may make two keys equal, which TOML forbids.
        Language::Toml if text.matches('=').count() == 1 || !text.contains("Qzq") => {
            Some(outline(&serde_json::to_value(text.parse::<toml::Table>().ok()?).ok()?))
        }
        _ => None,
    }
}

fn outline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(outline).collect::<String>()),
        Value::Object(members) => {
            format!("{{{}}}", members.values().map(outline).max().unwrap_or_default())
        }
        _ => ".".to_owned(),
    }
}

fn start(program: &str, arguments: &[&str]) -> RefCell<Child> {
    let mut command = Command::new(program);
    RefCell::new(
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
    )
}

fn ask(parser: &mut Child, text: &str) -> Option<String> {
    let question = format!(
        "{}\n",
        Value::from(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
    );
    parser.stdin.as_mut().unwrap().write_all(question.as_bytes()).unwrap();
    let mut answer = String::new();
    BufReader::new(parser.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    serde_json::from_str(&answer).unwrap()
}

const PLACEHOLDER: &str = "[NAME_1]";

const LANGUAGES: [Language; 14] = [
    Language::Python,
    Language::JavaScript,
    Language::Shell,
    Language::StandardSql,
    Language::Json,
    Language::Toml,
    Language::Sql,
    Language::MySql,
    Language::Url,
    Language::Csv,
    Language::Yaml,
    Language::Env,
    Language::Html,
    Language::Other,
];

const PYTHON_PARSER: &str = "
import ast, json, sys
literal = (ast.Constant, ast.JoinedStr, ast.FormattedValue)
for line in sys.stdin.buffer:
    try:
        nodes = ast.walk(ast.parse(json.loads(line)))
        answer = ' '.join(sorted(type(node).__name__ for node in nodes if not isinstance(node, literal)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        answer = None
    print(json.dumps(answer), flush=True)
";

const NODE_PARSER: &str = "
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  let answer = '';
  try { new (require('vm').Script)(JSON.parse(line)); } catch { answer = null; }
  console.log(JSON.stringify(answer));
});
";
