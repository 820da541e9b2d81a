//! The official clients and the official conformance suite, against a server on the official SDK.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Agent, Gateway, Running, TOKEN};
use crate::support::{Project, STANDIN, feed, installed, source};

/// The fixture over HTTP, and a gateway with it as `remote` and again, over stdio, as `child`.
struct Setting {
    direct: String,
    gateway: Gateway,
    project: Project,
    _fixture: Running,
}

impl Setting {
    fn new(policy: &str) -> Self {
        let (project, python, fixture) =
            (Project::new(), installed("py2/bin/python"), source("tests/gateway/fixture.py"));
        let (running, port) =
            Running::listening(project.program(&python).arg(&fixture).arg("http"));
        let direct = format!("http://127.0.0.1:{port}/mcp");
        let servers =
            json!({"remote": {"url": direct}, "child": {"command": python, "args": [fixture]}});
        let mut command = Gateway::command_for(&project, servers, "");
        let gateway =
            Gateway::run(command.arg("--policy").arg(project.write("policy.toml", policy)));
        Self { direct, gateway, project, _fixture: running }
    }

    fn through(&self, server: &str) -> String {
        format!("http://{}/mcp/{server}", self.gateway.address)
    }

    /// Each check's outcomes, by scenario and id.
    fn conformance(&self, url: &str, revision: &str) -> BTreeMap<String, Vec<String>> {
        let results = tempfile::tempdir().unwrap();
        let mut suite = self.project.program(installed("node24/bin/node"));
        suite.arg("--import").arg(source("tests/gateway/bearer.mjs")).env("GATEWAY_TOKEN", TOKEN);
        suite.arg(installed("node/node_modules/@modelcontextprotocol/conformance/dist/index.js"));
        suite.args([
            "server",
            "--url",
            url,
            "--requirements",
            revision,
            "--timeout",
            "120000",
            "-o",
        ]);
        suite.arg(results.path()).output().unwrap();
        let mut outcomes = BTreeMap::<_, Vec<_>>::new();
        for scenario in std::fs::read_dir(results.path()).unwrap().flatten() {
            let name = scenario.file_name().into_string().unwrap();
            let name = &name[..name.len() - "-2026-01-01T00-00-00-000Z".len()];
            let checks = std::fs::read(scenario.path().join("checks.json")).unwrap();
            for check in serde_json::from_slice::<Vec<Value>>(&checks).unwrap() {
                // INFO entries are the suite's trace of the traffic.
                if let Some(status) = check["status"].as_str().filter(|status| *status != "INFO") {
                    outcomes
                        .entry(format!("{name} {}", check["id"]))
                        .or_default()
                        .push(status.to_owned());
                }
            }
        }
        outcomes
    }
}

fn conformance_is_unchanged(revision: &str, least_passed: usize) {
    // The suite looks for its images, and for the default name in one form.
    let setting = Setting::new("binary = 'pass'\n[never]\nvalues = ['John Doe']");
    let direct = setting.conformance(&setting.direct, revision);
    let count = |wanted: &str| direct.values().flatten().filter(|status| *status == wanted).count();
    println!(
        "{revision}: {:?}",
        ["SUCCESS", "FAILURE", "WARNING", "SKIPPED"].map(|it| (it, count(it)))
    );
    assert!(count("SUCCESS") >= least_passed, "{direct:#?}");
    let mut differences = Vec::new();
    for server in ["remote", "child"] {
        let through = setting.conformance(&setting.through(server), revision);
        let checks =
            direct.keys().chain(through.keys().filter(|check| !direct.contains_key(*check)));
        for check in checks.filter(|check| direct.get(*check) != through.get(*check)) {
            differences.push(format!(
                "{server}: {check}: {:?}, then {:?}",
                direct.get(check),
                through.get(check)
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs the conformance suite and Node 24: run .ci/run"]
fn conformance_is_unchanged_in_the_handshake_era() {
    conformance_is_unchanged("2025-11-25", 83);
}

#[test]
#[ignore = "needs the conformance suite and Node 24: run .ci/run"]
fn conformance_is_unchanged_in_the_stateless_era() {
    conformance_is_unchanged("2026-07-28", 164);
}

#[test]
#[ignore = "needs the official SDKs: run .ci/run"]
fn the_official_clients_work_in_both_eras() {
    let setting = Setting::new("");
    // On a busy machine a server can take longer to start than a client waits for its probe.
    let child = Agent { server: "child", ..setting.gateway.agent(TOKEN) };
    assert_eq!(child.post(json!({"id": 1, "method": "tools/list"}), &[]).status, 200);
    #[cfg(unix)]
    std::os::unix::fs::symlink(
        installed("node/node_modules"),
        setting.project.path("node_modules"),
    )
    .unwrap();
    std::fs::copy(source("tests/gateway/client.mjs"), setting.project.path("client.mjs")).unwrap();
    let python = source("tests/gateway/client.py");
    for (program, script, era, revision) in [
        (installed("py1/bin/python"), &*python, "first", "2025-11-25"),
        (installed("py2/bin/python"), &python, "legacy", "2025-11-25"),
        (installed("py2/bin/python"), &python, "auto", "2026-07-28"),
        ("node".into(), "client.mjs".as_ref(), "first", "2025-11-25"),
        ("node".into(), "client.mjs".as_ref(), "legacy", "2025-11-25"),
        ("node".into(), "client.mjs".as_ref(), "auto", "2026-07-28"),
    ] {
        let wrapped = json!([STANDIN, "wrap", "--scope", "default", "--url", setting.direct]);
        let targets =
            json!([setting.through("remote"), setting.through("child"), wrapped]).to_string();
        let mut client = setting.project.program(program);
        let output =
            feed(client.arg(script).args([era, &targets]).env("GATEWAY_TOKEN", TOKEN), b"");
        let expected =
            format!("{revision} | asking [EMAIL_1] | owner: [EMAIL_1] | right address\n").repeat(3);
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            expected,
            "{script:?} {era}: {output:?}"
        );
    }
}
