//! The main job with real parts: the official clients, through the binary, to published servers.
//!
//! `STANDIN_TEST_CUSTOMERS` names another table with the same columns to run it on.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, Project, STANDIN, installed, source};

#[derive(Clone, Copy, Debug)]
enum Sdk {
    Python(u8),
    TypeScript(u8),
}

const SDKS: [Sdk; 4] = [Sdk::Python(1), Sdk::Python(2), Sdk::TypeScript(1), Sdk::TypeScript(2)];

/// One of `tests/clients`, connected to a wrapped server.
struct Session {
    client: Client,
    greeting: Value,
}

impl Session {
    fn start(project: &Project, sdk: Sdk, server: &[PathBuf]) -> Self {
        let mut command: Command;
        match sdk {
            Sdk::Python(major) => {
                command = project.program(installed(&format!("py{major}/bin/python")));
                command.arg(source("tests/clients/client.py"));
            }
            Sdk::TypeScript(major) => {
                std::os::unix::fs::symlink(
                    installed("node/node_modules"),
                    project.path("node_modules"),
                )
                .unwrap();
                std::fs::copy(source("tests/clients/client.mjs"), project.path("client.mjs"))
                    .unwrap();
                command = project.program("node");
                command.args(["client.mjs", &major.to_string()]);
            }
        }
        // One server keeps its code in a file of a fixed name.
        let mut client = Client::start(
            command.env("TMPDIR", project.path("")).args([STANDIN, "wrap", "--"]).args(server),
        );
        let greeting = client.receive().unwrap_or_else(|| panic!("{sdk:?}: {}", client.stderr()));
        Self { client, greeting }
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.client.send(&json!({"name": name, "arguments": arguments}).to_string());
        let result = self.client.receive().unwrap_or_else(|| panic!("{}", self.client.stderr()));
        assert_ne!(result["isError"], true, "{result}");
        result
    }

    fn text(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        result["content"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect()
    }

    /// Everything that reached the client, its standard error included.
    fn finish(mut self) -> String {
        assert!(self.client.leave().success(), "{}", self.client.stderr());
        self.client.transcript.join("\n") + &self.client.stderr()
    }
}

/// A project with the table as `customers.csv` and in `shop.db`, and the table's rows.
fn shop() -> (Project, Vec<std::collections::HashMap<String, String>>) {
    let project = Project::new();
    let table = std::env::var_os("STANDIN_TEST_CUSTOMERS")
        .map_or(source("tests/data/customers.csv"), PathBuf::from);
    std::fs::copy(&table, project.path("customers.csv")).unwrap();
    assert!(
        project
            .program("sqlite3")
            .args(["shop.db", ".import --csv customers.csv customers"])
            .status()
            .unwrap()
            .success()
    );
    (project, csv::Reader::from_path(table).unwrap().deserialize().map(Result::unwrap).collect())
}

/// Lists the customers, then finds the one whose surname has an apostrophe by its placeholder.
/// Each closure gives a call. The second prints `found=ID`.
fn check(server: &[PathBuf], list: (&str, Value), find: impl Fn(&str) -> (&'static str, Value)) {
    for sdk in SDKS {
        let (project, rows) = shop();
        let mut session = Session::start(&project, sdk, server);
        assert!(session.greeting["instructions"].as_str().unwrap().contains("placeholder"));
        let tools = session.greeting["tools"].as_array().unwrap();
        let runner = tools.iter().find(|tool| tool["name"] == list.0).unwrap();
        assert!(runner["description"].as_str().unwrap().contains("string literal"), "{runner}");

        let seen = session.text(list.0, list.1.clone());
        let id = &rows.iter().find(|row| row["LastName"].contains('\'')).unwrap()["CustomerId"];
        let row = regex::Regex::new(&format!(
            r#"(?m)(?:^|CustomerId"?'?: ["']){id}["']?,.*?\[NAME_\w+\].*?(\[NAME_\w+\])"#
        ));
        let surname = &row.unwrap().captures(&seen).unwrap_or_else(|| panic!("{seen}"))[1];
        let (tool, arguments) = find(surname);
        let found = session.text(tool, arguments);
        assert!(found.contains(&format!("found={id};")), "{sdk:?}: {found}");

        let heard = session.finish();
        for row in &rows {
            for value in ["FirstName", "LastName", "Phone", "Email"].map(|column| &row[column]) {
                let whole =
                    regex::Regex::new(&format!(r"(^|\W){}($|\W)", regex::escape(value))).unwrap();
                assert!(value.is_empty() || !whole.is_match(&heard), "{sdk:?} was shown {value}");
            }
        }
    }
}

const PYTHON_LIST: &str =
    "import csv\nfor row in csv.DictReader(open('customers.csv')): print(row)";

fn python_find(surname: &str) -> String {
    format!(
        "{PYTHON_LIST} if row['LastName'] == '{surname}' and print(f\"found={{row['CustomerId']}};\") is None else 0"
    )
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn code_runner_runs_javascript_on_real_values() {
    let rows = "const rows = require('fs').readFileSync('customers.csv', 'utf8');";
    let run = |code: String| ("run-code", json!({"languageId": "javascript", "code": code}));
    check(
        &[installed("node/node_modules/.bin/mcp-server-code-runner")],
        run(format!("{rows} console.log(rows)")),
        |surname| {
            run(format!(
                "{rows} const row = rows.split('\\n').find(r => r.includes('{surname}')); console.log(`found=${{parseInt(row)}};`, row)"
            ))
        },
    );
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn python_interpreter_runs_python_on_real_values() {
    let server = [installed("py1/bin/mcp-python-interpreter"), "--dir".into(), ".".into()];
    let run = |code: String| ("run_python_code", json!({"code": code}));
    check(&server, run(PYTHON_LIST.into()), |surname| run(python_find(surname)));
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn commands_runs_a_shell_on_real_values() {
    let run = |command: String| ("run_command", json!({"command": command}));
    check(
        &[installed("node/node_modules/.bin/mcp-server-commands")],
        run("cat customers.csv".into()),
        |surname| run(format!("grep -F '{surname}' customers.csv | sed 's/^/found=/; s/,/; /'")),
    );
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn sqlite_runs_sql_on_real_values() {
    let server = [installed("py1/bin/mcp-server-sqlite"), "--db-path".into(), "shop.db".into()];
    let run = |query: String| ("read_query", json!({"query": query}));
    check(&server, run("SELECT * FROM customers".into()), |surname| {
        run(format!(
            "SELECT 'found=' || CustomerId || ';', * FROM customers WHERE LastName = '{surname}'"
        ))
    });
}

fn typed_server() -> [PathBuf; 2] {
    [installed("py2/bin/python"), source("tests/servers/typed.py")]
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn a_stateless_server_runs_python_on_real_values() {
    let run = |code: String| ("execute_python", json!({"code": code}));
    check(&typed_server(), run(PYTHON_LIST.into()), |surname| run(python_find(surname)));
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn clients_accept_placeholders_under_strict_schemas_in_both_eras() {
    for sdk in SDKS {
        let (project, _) = shop();
        let mut session = Session::start(&project, sdk, &typed_server());
        assert_eq!(
            session.greeting["revision"] == "2026-07-28",
            matches!(sdk, Sdk::Python(2) | Sdk::TypeScript(2))
        );
        let contact = session.call("contact", json!({"row": 3}))["structuredContent"].take();
        assert_eq!(
            contact,
            json!({"last_name": "[NAME_1]", "email": "[EMAIL_1]", "mobile": "[PHONE_1]"})
        );
        assert_eq!(session.text("row_of", json!({"mobile": "[PHONE_1]"})), "3");
        session.finish();
    }
}

#[test]
#[ignore = "needs real MCP clients and servers: run .ci/run"]
fn the_filesystem_server_edits_a_file_and_changes_nothing_else() {
    let (project, _) = shop();
    let server = [installed("node/node_modules/.bin/mcp-server-filesystem"), project.path("")];
    let mut session = Session::start(&project, Sdk::TypeScript(1), &server);
    let (path, before) = (project.path("customers.csv"), project.read("customers.csv"));
    let seen = session.text("read_text_file", json!({"path": path}));
    session.call("write_file", json!({"path": path, "content": seen.replace("Dublin", "Cork")}));
    assert_eq!(project.read("customers.csv"), before.replace("Dublin", "Cork"));

    let blob = session.call("read_media_file", json!({"path": path})).to_string();
    let encoded =
        |text: &str| base64::Engine::encode(&base64::engine::general_purpose::STANDARD, text);
    assert_eq!(blob.matches(&encoded(&seen.replace("Dublin", "Cork"))).count(), 2, "{blob}");
}
