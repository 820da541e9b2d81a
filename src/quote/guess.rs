//! Tells SQL, JSON, URLs and commands from prose, by their look alone.
//!
//! A wrong guess doubles the apostrophe of a name in a sentence, so each pattern asks for more than
//! a first word: "Select a plan from '[NAME_1]'" is prose.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Language, Target};

/// What a string plainly is, wherever it stands. `sql` is the dialect in use.
pub fn content(text: &[u8], sql: Language) -> Option<Target> {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^([a-z][a-z0-9+.-]*://|mailto:|tel:)"));
    static JSON: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"^(\[\s*)*(\{\s*"([^"\\]|\\.)*"\s*:.*|\[\s*".*"\s*)[\]}]$"#));
    let text = text.trim_ascii();
    match text {
        [b'{' | b'[', ..] => JSON.is_match(text).then_some(Language::Json),
        _ if URL.is_match(text) => Some(Language::Url),
        _ => is_sql(text).then_some(sql),
    }
    .map(Target::Code)
}

/// The dialect of SQL that a program or a tool's description names.
pub fn dialect(text: &[u8]) -> Language {
    static STANDARD: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"(?i)sqlite|postgres|psycopg|asyncpg|psql|duckdb|sql server|['"]pg['"]"#)
    });
    static BACKSLASH: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)mysql|mariadb|snowflake|clickhouse|bigquery|redshift"));
    match (STANDARD.is_match(text), BACKSLASH.is_match(text)) {
        (true, false) => Language::StandardSql,
        (false, true) => Language::MySql,
        _ => Language::Sql,
    }
}

/// The language of a program, if a line of it could be in no other common one.
pub fn language(code: &[u8]) -> Option<Language> {
    static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?m)^(import [a-z][\w, ]*(\.[a-z_]+)?( as \w+)?|from [\w.]+ import [^\n]*|(def|for|with) [^\n]*:)\r?$",
        )
    });
    static JAVASCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"(?m)^\s*(console\.log\(|const [^\n=]+= (await |require\(['"]))"#)
    });
    match (PYTHON.is_match(code), JAVASCRIPT.is_match(code)) {
        (true, false) => Some(Language::Python),
        (false, true) => Some(Language::JavaScript),
        _ => is_sql(code.trim_ascii()).then_some(Language::Sql),
    }
}

/// Starts like the body of a web form: `name=…`.
pub fn is_form(text: &[u8]) -> bool {
    let name =
        text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    name > 0 && text.get(name) == Some(&b'=')
}

/// Enough for a string that is passed to something like `execute`.
pub fn starts_as_sql(text: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        compile(&format!(
            r"(?i){LEAD}(select|insert|update|delete|replace|merge|with|create|alter|drop|pragma|call|values|explain|copy|attach|begin|set|from)\b.*([=(*,]|\b(i?like|select|attach|to)\s+')"
        ))
    });
    START.is_match(text) && text.iter().any(|byte| b"'\"=".contains(byte))
}

/// Starts like `name = '…'`, which SQL, pandas and many filters share.
pub fn is_condition(text: &[u8]) -> bool {
    static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
        compile(&format!(r#"(?i)^[\s(~]*(not\s+)?({COMPARISON}|[\w`]+\.(str\.\w+|isin)\()"#))
    });
    CONDITION.is_match(text)
}

/// Whether a condition is written for `DataFrame.query`.
pub fn is_pandas(text: &[u8]) -> bool {
    static PANDAS: LazyLock<Regex> = LazyLock::new(|| compile(r"==|!=|\.str\.|\.isin\(| in \["));
    PANDAS.is_match(text)
}

/// Starts with a well-known command.
pub fn is_command(text: &[u8]) -> bool {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"^\s*((sudo|grep|egrep|rg|awk|sed|jq|curl|wget|echo|printf|ls|rm|cp|mv|mkdir|git|ssh|bash|sh|python3?|node|sqlite3|psql|mysql|duckdb|sendmail|xargs|wc|cd)\s|(cat|find|sort|head|tail|cut|mail|touch|test|tar)\s+([-./~'"]|\S+\s*[|>]))"#,
        )
    });
    COMMAND.is_match(text)
}

fn is_sql(text: &[u8]) -> bool {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            format!(r"select\b.*\b(where|on|having|when|and|or)\s+[(\s]*(not\s+)?{COMPARISON}"),
            r"select\s+(\*|'|distinct\b|[\w.]+\s*[(,]).*\b(from|as)\b".to_owned(),
            r"select\s+'[^']*'\s*([;,|]|$)".to_owned(),
            r"(insert|replace)\s+(or\s+\w+\s+|ignore\s+)?into\s+\S+\s*(\(|values\b|select\b|set\b)".to_owned(),
            r"update\s+\S+(\s+\w+){0,2}\s+set\s+\S+\s*=".to_owned(),
            format!(r"delete\s+from\s+\S+(\s+\w+){{0,2}}\s+where\s+(.*\s)?\(*{COMPARISON}"),
            r"with\s+(recursive\s+)?\w+\s*(\([^)]*\)\s*)?as\s*\(".to_owned(),
            r"(create|alter|drop)\s+(temp\w*\s+|or\s+replace\s+)?(table|view|index|trigger|user|role)\s.*[(;=]".to_owned(),
            r"begin(\s+transaction)?\s*;".to_owned(),
            format!(r"(where|and|or|having)\s+[(\s]*{COMPARISON}"),
        ];
        compile(&format!(
            r"(?i){LEAD}(explain\s+(query\s+plan\s+|analyze\s+)?)?({})",
            shapes.join("|")
        ))
    });
    // Sentences start with a capital, and SQL is written in one case.
    let is_sentence = matches!(text, [b'A'..=b'Z', b'a'..=b'z', ..]) && !text.contains(&b'*');
    !is_sentence && STATEMENT.is_match(text)
}

/// Patterns match bytes, so that `.` and `\S` take in a mark.
fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?s-u){pattern}")).expect("the patterns are fixed, and each is tested")
}

/// Blanks, comments and brackets before a statement.
const LEAD: &str = r"^(\s|\(|--[^\n]*\n|/\*[^*]*\*/)*";

/// A column or call, an operator, and the start of a value.
const COMPARISON: &str = r#"([\w.\x80-\xfe]|"[^"]*"|`[^`]*`|\[[^\]]*\])+(\([^=]*\))?(\s*(==?|!=|<>|<=?|>=?|~)\s*|\s+(not\s+)?(i?like|glob|in|between)\s*)(\w*[(\[]\s*)*(['"?]|\d+\s+(and|or)\b|x\s+(and|or)\b)"#;
