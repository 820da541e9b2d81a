//! Which arguments of well-known commands are programs themselves, and what each reads as input.

use super::place::{is_one_of, skip};
use super::{Language, Target, guess};

/// What each word of a command is, the command's own name included.
pub fn arguments(words: &[&[u8]]) -> Vec<Target> {
    let mut targets = vec![Target::Word; words.len()];
    let Some(start) = program_start(words) else {
        return targets;
    };
    targets[0] = Target::Unknown;
    targets[start] = Target::Unknown;
    let name = program_name(words[start]);
    let (words, rest) = (&words[start + 1..], &mut targets[start + 1..]);
    let options_end = words.iter().position(|word| *word == b"--").unwrap_or(words.len());
    let takes_no_options =
        matches!(&*name, "echo" | "printf" | "[" | "[[" | "test" | "for" | "case");
    rest[if takes_no_options { 0 } else { options_end }..].fill(Target::Code(Language::Text));

    let after = |is_flag: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
        (1..words.len()).filter(|&at| is_flag(words[at - 1])).collect()
    };
    let after_any = |flags: &str| after(&|word| is_one_of(word, flags));
    let after_letter = |letters: &[u8]| {
        after(
            &|word| matches!(word, [b'-', b'a'..=b'z' | b'A'..=b'Z', ..] if word.last().is_some_and(|last| letters.contains(last))),
        )
    };
    let joined = |prefix: &str| -> Vec<usize> {
        (0..words.len()).filter(|&at| words[at].starts_with(prefix.as_bytes())).collect()
    };
    // As in `-c"print(1)"`, where the program is written straight after its option.
    let attached = |switches: &[u8], letters: &[u8]| -> Vec<usize> {
        let is_attached = |word: &[u8]| {
            let option = word.get(skip(word, 1, |letter| switches.contains(&letter)));
            word.starts_with(b"-")
                && option.is_some_and(|option| letters.contains(option))
                && !word[1..].iter().all(u8::is_ascii_alphabetic)
        };
        (0..options_end).filter(|&at| is_attached(words[at])).collect()
    };
    let (language, programs) = match (&*name, interpreter(&name)) {
        ("sqlite" | "duckdb", _) => {
            let mut programs = operands(words, "-separator -newline -nullvalue -init -cmd -c -s");
            programs.drain(..programs.len().min(1));
            (Language::StandardSql, [programs, after_any("-cmd -c -s")].concat())
        }
        ("deno", _) => (Language::JavaScript, after_any("eval")),
        (_, Some(Language::Shell)) => (Language::Shell, inline_program(words, b"c", "")),
        (_, Some(Language::Python)) => {
            let script = operands(words, INTERPRETER_OPTIONS).first().copied();
            let mut attached = attached(b"uB", b"c");
            attached.retain(|&at| script.is_none_or(|script| at < script));
            let is_apart = attached.is_empty();
            (Language::Python, if is_apart { inline_program(words, b"c", "") } else { attached })
        }
        (_, Some(Language::JavaScript)) => {
            let program = inline_program(words, b"ep", "--eval --print");
            (Language::JavaScript, [program, joined("--eval=")].concat())
        }
        (_, Some(Language::Other)) => {
            let flags = [after_letter(b"eErc"), after_any("-Command --eval /c /C")];
            (Language::Other, [flags.concat(), attached(b"alnpw", b"eE")].concat())
        }
        (_, Some(sql)) => {
            let flags = [after_letter(b"ceqQ"), after_any("--command --execute --query")];
            let within = [joined("--command="), joined("--execute="), attached(b"", b"ceqQ")];
            (sql, [flags.concat(), within.concat()].concat())
        }
        ("su" | "runuser" | "flock" | "script", _) => (Language::Shell, after_any("-c --command")),
        ("curl", _) => {
            let bodies = after_any("-d --data --data-raw").into_iter();
            (Language::Url, bodies.filter(|&at| guess::is_form(words[at])).collect())
        }
        ("eval" | "watch" | "trap", _) => (Language::Shell, (0..words.len()).collect()),
        ("ssh", _) => {
            let operands = operands(words, "-p -i -l -o -F -J -L -R");
            (Language::Shell, operands.get(1).map_or(0..0, |&first| first..words.len()).collect())
        }
        ("awk" | "gawk" | "mawk" | "sed" | "jq" | "yq", _) => {
            let mut programs = after_any(if name == "sed" { "-e --expression" } else { "" });
            if programs.is_empty() {
                programs.extend(operands(words, "-F -v -f --indent").first());
            }
            programs.iter().for_each(|&at| rest[at] = Target::Filter);
            return targets;
        }
        // These evaluate a word as arithmetic, where a subscript can run a command.
        ("let", _) => (Language::Other, (0..words.len()).collect()),
        ("[[", _) => {
            let operators = after_any("-eq -ne -lt -le -gt -ge");
            let sides = operators.iter().flat_map(|&at| [at.saturating_sub(2), at]);
            sides.chain(after_any("-v")).for_each(|at| rest[at] = Target::Filter);
            return targets;
        }
        ("find", _) => {
            if let Some(&at) = after_any("-exec -execdir -ok").first() {
                let inner = words[at..].iter().take_while(|word| program_name(word) != "find");
                let inner = arguments(&inner.copied().collect::<Vec<_>>());
                rest[at..at + inner.len()].copy_from_slice(&inner);
            }
            return targets;
        }
        _ => return targets,
    };
    programs.into_iter().for_each(|at| rest[at] = Target::Code(language));
    targets
}

/// What a command takes its standard input to be, if that is more than data.
pub fn input(words: &[&[u8]]) -> Option<Target> {
    let start = program_start(words)?;
    let name = program_name(words[start]);
    let has_program = arguments(words)[start + 1..]
        .iter()
        .any(|target| matches!(target, Target::Code(language) if language.is_program()));
    let words = &words[start + 1..];
    let first =
        operands(words, INTERPRETER_OPTIONS).first().map(|&at| String::from_utf8_lossy(words[at]));
    let reads_input = words.iter().any(|word| is_one_of(word, "- -s /dev/stdin"));
    match (&*name, interpreter(&name)) {
        ("tee", _) => Some(Target::File(Language::of_file(&first?))),
        _ if has_program => None,
        ("ssh", _) => Some(Target::Code(Language::Shell)),
        (_, Some(language)) if language.is_sql() || first.is_none() || reads_input => {
            Some(Target::Code(language))
        }
        _ => None,
    }
}

/// The name of the program that a command runs, without its folder or version.
pub fn name(words: &[&[u8]]) -> String {
    program_start(words).map(|start| program_name(words[start])).unwrap_or_default()
}

/// The language of an interpreter.
fn interpreter(name: &str) -> Option<Language> {
    match name {
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" => Some(Language::Shell),
        "python" | "pypy" | "ipython" | "py" => Some(Language::Python),
        "node" | "nodejs" | "deno" | "bun" | "tsx" | "ts-node" => Some(Language::JavaScript),
        "sqlite" | "duckdb" | "psql" | "sqlcmd" => Some(Language::StandardSql),
        "mysql" | "mariadb" | "clickhouse-client" => Some(Language::MySql),
        "perl" | "ruby" | "php" | "lua" | "rscript" | "osascript" | "pwsh" | "powershell"
        | "cmd" | "fish" | "mongosh" | "julia" => Some(Language::Other),
        _ => None,
    }
}

/// The word that names the program, behind `sudo`, `timeout 5`, `uv run` and the like.
fn program_start(words: &[&[u8]]) -> Option<usize> {
    if !is_one_of(program_name(words.first()?).as_bytes(), WRAPPERS) {
        return Some(0);
    }
    let is_known = |word: &&[u8]| {
        let name = program_name(word);
        interpreter(&name).is_some()
            || is_one_of(name.as_bytes(), "ssh su awk sed jq tee echo printf")
    };
    let is_operand = |word: &&[u8]| {
        !matches!(word, [b'-' | b'0'..=b'9', ..])
            && !word.contains(&b'=')
            && !is_one_of(word, WRAPPERS)
    };
    let known = words.iter().position(is_known);
    Some(known.or_else(|| words.iter().position(is_operand)).unwrap_or(0))
}

fn program_name(word: &[u8]) -> String {
    let file = word.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or_default();
    let name = String::from_utf8_lossy(file).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').into()
}

/// The first operand, if an option before it says that it is the program: one of `names`, or a group
/// with one of `letters`. Options after it are the program's own.
fn inline_program(words: &[&[u8]], letters: &[u8], names: &str) -> Vec<usize> {
    let announces = |word: &&[u8]| match word {
        [b'-', b'-', ..] => is_one_of(word, names),
        [b'-', group @ ..] => group.iter().any(|letter| letters.contains(letter)),
        _ => false,
    };
    let first = operands(words, INTERPRETER_OPTIONS).into_iter().take(1);
    first.filter(|&first| words[..first].iter().any(announces)).collect()
}

/// The words that are neither options nor the values of the options in `with_value`.
fn operands(words: &[&[u8]], with_value: &str) -> Vec<usize> {
    let mut operands = Vec::new();
    let mut at = 0;
    while let Some(word) = words.get(at) {
        let is_option =
            matches!(word, [b'-', next, ..] if *next != b' ') && !word.starts_with(b"-- ");
        operands.extend((!is_option).then_some(at));
        at += match word {
            _ if is_one_of(word, "--arg --argjson --slurpfile --rawfile") => 3,
            _ if is_one_of(word, with_value) => 2,
            _ => 1,
        };
    }
    operands
}

/// Those that take a value.
const INTERPRETER_OPTIONS: &str = "-o -eo -euo -euxo -O -W -X -r --require --import --input-type";

const WRAPPERS: &str = "sudo doas env command builtin exec nice nohup time timeout stdbuf xargs \
    busybox uv uvx poetry pipenv conda npx docker podman kubectl";
