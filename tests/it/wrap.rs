//! `standin wrap` as a process: its streams, its limits, and how it and its child end.

use serde_json::json;

use crate::support::{Client, Project, wait_until};

const ADA: &str = "ada.moreau@example.com";

#[test]
fn the_example_server_runs_on_real_values() {
    let project = Project::new();
    let mut client = Client::greeting(&mut project.wrap_command(&[], "examples/execute_server.py"));
    project.write(
        "lead.json",
        format!(r#"{{"id": "00Q5f", "email": "{ADA}", "full_name": "Maeve O'Dwyer"}}"#),
    );
    let seen = client.text("execute_python", json!({"code": "print(open('lead.json').read())"}));
    assert_eq!(
        seen,
        "{\"id\": \"00Q5f\", \"email\": \"[EMAIL_1]\", \"full_name\": \"[NAME_1]\"}\n"
    );

    let code = "mail = '[NAME_1] <[EMAIL_1]>'\nopen('sent', 'w').write(mail)\nraise KeyError(mail)";
    assert!(
        client
            .call("execute_python", json!({"code": code}))
            .unwrap_err()
            .contains("[NAME_1] <[EMAIL_1]>")
    );
    assert_eq!(project.read("sent"), format!("Maeve O'Dwyer <{ADA}>"));
    assert!(client.leave().success());
}

#[test]
fn a_slow_call_holds_up_no_other() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    client.request("tools/call", json!({"name": "act", "arguments": {"wait": 600}}));
    let ids = (0..20).map(|n| {
        let path = project.write(&format!("{n}.txt"), format!("{n} person{}@example.org", n % 5));
        client.request("tools/call", json!({"name": "read", "arguments": {"path": path}}))
    });
    let mut seen = std::collections::HashSet::new();
    for _ in ids.collect::<Vec<_>>() {
        let answer = client.receive().unwrap();
        let (n, placeholder) =
            answer["result"]["content"][0]["text"].as_str().unwrap().split_once(' ').unwrap();
        seen.insert((n.parse::<u8>().unwrap() % 5, placeholder.to_owned()));
    }
    assert_eq!(seen.len(), 5);
    assert_eq!(
        seen.iter()
            .map(|(_, placeholder)| placeholder)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        5
    );
}

#[test]
fn stderr_and_stray_stdout_are_redacted_and_kept_off_the_protocol() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    let stdout =
        project.write("out", format!("id,full_name\n1,Xq Zz\n{{\"jsonrpc\": \"{ADA}\"}}\n[1]\n"));
    let stderr = project
        .write("err", [b"\xff ".as_slice(), &b"- ".repeat(500_000), ADA.as_bytes()].concat());
    assert_eq!(client.text("act", json!({"stdout": stdout, "stderr": stderr})), "done");
    assert!(client.leave().success());
    let log = client.stderr();
    assert!(log.contains("1,[NAME_1]") && log.contains("- [EMAIL_1]") && !log.contains("moreau"));
    assert_eq!(client.transcript.len(), 3);
}

#[test]
fn a_message_past_a_limit_fails_its_call_and_the_connection_lives_on() {
    let project = Project::new();
    let mut client = project.wrap(&["--max-message", "100KiB"]);
    let large = "x".repeat(200_000);
    let refusal = client.call("read", json!({"path": project.write("large", &large)})).unwrap_err();
    assert!(refusal.contains("102400 bytes"), "{refusal}");
    assert!(client.call("save", json!({"text": large})).unwrap_err().contains("102400 bytes"));

    let nested = |levels: usize| {
        project.write(
            "deep",
            format!("{{\"content\":[],\"a\":{}{}}}", "[".repeat(levels), "]".repeat(levels)),
        )
    };
    assert!(
        client.call("result", json!({"path": nested(255)})).unwrap_err().contains("256 levels")
    );
    client.request("tools/call", json!({"name": "result", "arguments": {"path": nested(254)}}));
    client.receive();
    assert!(client.transcript.last().unwrap().contains(&"[".repeat(254)));
    assert_eq!(project.shown(&mut client, ADA), "[EMAIL_1]");
}

#[test]
fn when_the_child_dies_its_calls_fail_and_so_does_standin() {
    for status in [0, 3] {
        let project = Project::new();
        let mut client = project.wrap(&[]);
        let failure = client
            .call("act", json!({"exit": status, "stderr": project.write("err", ADA)}))
            .unwrap_err();
        assert!(failure.contains(&format!("exit status: {status}")), "{failure}");
        assert_eq!(client.process.wait().unwrap().code(), Some(1));
        assert!(client.stderr().contains("[EMAIL_1]"));
    }
}

#[test]
fn a_command_that_cannot_start_is_named() {
    assert!(
        Project::new()
            .fails(&["wrap", "--", "no-such-server"], "")
            .contains("cannot start no-such-server")
    );
}

#[cfg(unix)]
#[test]
fn no_child_is_left_however_the_client_goes() {
    let ways: [fn(&mut Client); 3] = [
        |client| assert!(client.leave().success()),
        |client| client.process.kill().unwrap(),
        |client| {
            assert!(
                std::process::Command::new("sh")
                    .arg("-c")
                    .arg(format!("kill {}", client.process.id()))
                    .status()
                    .unwrap()
                    .success()
            )
        },
    ];
    for leave in ways {
        let project = Project::new();
        // It ignores its input and SIGTERM. Its own child holds a lock for as long as it lives.
        let holder = "import fcntl, time; f = open('lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX); open('ready', 'w'); time.sleep(300)";
        let mut client = Client::start(&mut project.standin(&[
            "wrap",
            "--",
            "sh",
            "-c",
            "trap '' TERM; python3 -c \"$0\" & wait",
            holder,
        ]));
        wait_until("the grandchild runs", || project.path("ready").exists());
        let lock = std::fs::File::open(project.path("lock")).unwrap();
        assert!(lock.try_lock().is_err());
        leave(&mut client);
        wait_until("the grandchild is gone", || lock.try_lock().is_ok());
    }
}

#[test]
fn the_child_gets_no_standin_variable_and_its_secrets_are_hidden() {
    let project = Project::new();
    let mut command = project.wrap_command(&[], "examples/execute_server.py");
    let mut client = Client::greeting(
        command.env("STANDIN_KEY", "ab".repeat(32)).env("CRM_PASSWORD", "w7Rk-plum-92xQ"),
    );
    let code = "import os; print([n for n in os.environ if n.startswith('STANDIN_')], os.environ['CRM_PASSWORD'])";
    assert_eq!(client.text("execute_python", json!({"code": code})), "[] [SECRET_1]\n");
}

#[test]
fn a_credential_on_the_servers_command_line_is_hidden() {
    let project = Project::new();
    let mut command = project.wrap_command(&[], "tests/servers/scripted.py");
    let mut client =
        Client::greeting(command.args(["--api-key", "u7Hn2kWq90xA", "pg://me:Lw3c9Yt2Nn7d@db"]));
    let shown = project.shown(&mut client, "refused u7Hn2kWq90xA and Lw3c9Yt2Nn7d");
    assert_eq!(shown, "refused [SECRET_1] and [SECRET_2]");
}

#[test]
fn a_placeholder_of_another_project_is_refused_with_advice() {
    let project = Project::new();
    assert_eq!(project.shown(&mut project.wrap(&["--scope", "a"]), ADA), "[EMAIL_1]");
    let mut other = project.wrap(&["--scope", "b"]);
    assert!(
        other.call("save", json!({"to": "[EMAIL_1]"})).unwrap_err().contains("another project")
    );
    assert_eq!(project.shown(&mut other, ADA), "[EMAIL_2]");
}
