//! The languages that values can be quoted for, and the names they go by.

use std::fmt;
use std::str::FromStr;

use super::place::is_one_of;

/// A programming language or file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// Python 3.
    Python,
    /// JavaScript and TypeScript.
    JavaScript,
    /// POSIX shell and bash.
    Shell,
    /// SQL of an unknown dialect, where a backslash may or may not be an escape.
    Sql,
    /// SQL where a backslash is an ordinary character: SQLite, PostgreSQL, DuckDB, SQL Server.
    StandardSql,
    /// SQL where a backslash is an escape: MySQL, MariaDB, Snowflake, ClickHouse.
    MySql,
    /// A URL or URI.
    Url,
    /// JSON, JSON Lines and JSON with comments.
    Json,
    /// Cells separated by commas, semicolons, tabs or bars.
    Csv,
    /// YAML.
    Yaml,
    /// TOML.
    Toml,
    /// A `.env` file.
    Env,
    /// HTML and XML.
    Html,
    /// Plain text and Markdown, where nothing is quoted.
    Text,
    /// Any other programming language. Only values that need no escapes are written.
    Other,
}

impl Language {
    /// The language of a file, by its name. Unknown kinds of file are text.
    pub(super) fn of_file(path: &str) -> Self {
        let name = path.trim().rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        let extension = name.rsplit('.').next().unwrap_or_default();
        match extension {
            "bashrc" | "zshrc" | "profile" | "bash_profile" | "envrc" => Self::Shell,
            "ipynb" | "geojson" | "har" => Self::Json,
            "url" | "uri" | "other" => Self::Text,
            _ if name.starts_with(".env.") => Self::Env,
            _ if is_one_of(extension.as_bytes(), OTHER_EXTENSIONS) => Self::Other,
            _ if !name.contains('.') => Self::Text,
            _ => extension.parse().unwrap_or(Self::Text),
        }
    }

    pub(super) fn is_program(self) -> bool {
        self.is_sql() || matches!(self, Self::Python | Self::JavaScript | Self::Shell | Self::Other)
    }

    pub(super) fn is_sql(self) -> bool {
        matches!(self, Self::Sql | Self::StandardSql | Self::MySql)
    }
}

impl FromStr for Language {
    type Err = UnknownLanguage;

    fn from_str(name: &str) -> Result<Self, UnknownLanguage> {
        let name = name.trim();
        let is_called = |names: &str| names.split(' ').any(|own| own.eq_ignore_ascii_case(name));
        let found = NAMES.iter().find(|(_, names)| is_called(names));
        found.map(|&(language, _)| language).ok_or(UnknownLanguage)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = NAMES.iter().find(|(language, _)| language == self);
        f.pad(names.and_then(|(_, names)| names.split(' ').next()).unwrap_or_default())
    }
}

/// A name that is not one of the languages.
#[derive(Debug, thiserror::Error)]
#[error(
    "unknown language; use python, javascript, typescript, shell, sql, sqlite, postgresql, mysql, \
     url, json, csv, yaml, toml, env, html, text or other"
)]
#[non_exhaustive]
pub struct UnknownLanguage;

/// Names and file extensions. The first of each is the one shown.
const NAMES: [(Language, &str); 15] = [
    (Language::Python, "python python3 py pyi pyw ipython jupyter pandas"),
    (
        Language::JavaScript,
        "javascript typescript js ts mjs cjs mts cts jsx tsx node nodejs deno bun \
         javascriptreact typescriptreact",
    ),
    (Language::Shell, "shell shellscript sh bash zsh dash ksh ash"),
    (Language::Sql, "sql"),
    (
        Language::StandardSql,
        "standard-sql sqlite sqlite3 postgres postgresql psql pgsql duckdb motherduck mssql tsql \
         oracle",
    ),
    (Language::MySql, "mysql mariadb snowflake clickhouse bigquery redshift databricks"),
    (Language::Url, "url uri"),
    (Language::Json, "json jsonl ndjson jsonc"),
    (Language::Csv, "csv tsv psv"),
    (Language::Yaml, "yaml yml"),
    (Language::Toml, "toml"),
    (Language::Env, "env dotenv"),
    (Language::Html, "html htm xhtml xml svg vue svelte"),
    (Language::Text, "text txt plain plaintext markdown md"),
    (Language::Other, "other"),
];

const OTHER_EXTENSIONS: &str = "awk bat c cc clj cmd cpp cs dart dockerfile erl ex exs fish go \
    gradle groovy h hpp hs java jl kt kts lua makefile php pl pm ps1 r \
    rb rs scala swift tf vbs";
