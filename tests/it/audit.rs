//! The audit log, through the commands that an auditor runs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Client, Project, feed};

#[test]
fn the_recorded_bytes_are_those_that_the_client_received() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    project.shown(&mut client, "é 🎉 iris.kemp@example.com \u{1b}[31m");
    project.shown(&mut client, &format!("{} iris.kemp@example.com", ".".repeat(300_000)));
    let odd = r#"{ "content":[], "n":1.10, "big":18446744073709551617, "s":"\ud83d", "n":2 }"#;
    client.request(
        "tools/call",
        json!({"name": "result", "arguments": {"path": project.write("odd", odd)}}),
    );
    client.receive();
    client.call("save", json!({"to": "[EMAIL_9]"})).unwrap_err();
    let call = r#"{"jsonrpc":"2.0", "id":"x", "method":"tools/call", "params":{"name":"save","arguments":{"cc":["[EMAIL_1]"]}}}"#;
    client.send(call);
    client.receive();
    client.leave();

    assert_eq!(payloads(&project, "to_model"), client.transcript);
    assert_eq!(payloads(&project, "refusal").len(), 1);
    let records = records(&project);
    let [.., sent, answer] = records.as_slice() else { panic!() };
    assert_eq!(sent["payload"], call);
    let restored = json!([{"placeholder": "[EMAIL_1]", "kind": "EMAIL", "argument": "cc.0"}]);
    assert_eq!(sent["details"]["restored"], restored);
    assert_eq!(
        (&sent["header"]["tool"], &sent["header"]["call"]),
        (&json!("save"), &answer["header"]["call"])
    );
    assert!(!project.succeeds(&["audit", "export"], "").contains("iris.kemp"));
    assert!(project.succeeds(&["audit", "verify"], "").starts_with("OK"));
}

#[test]
fn a_misspelled_tenant_does_not_pass_for_an_empty_one() {
    let project = Project::new();
    project.succeeds(&["vault", "allow", "--tenant", "sales", "Jenkins"], "");
    project.succeeds(&["audit", "verify", "--tenant", "sales"], "");
    assert!(project.fails(&["audit", "verify", "--tenant", "sale"], "").contains("no tenant"));
    for [command, listing] in [["vault", "stats"], ["audit", "show"]] {
        let output = project.standin(&[command, listing, "--tenant", "sale"]).output().unwrap();
        assert!(output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains("no tenant"));
    }
}

#[test]
fn values_and_exports_are_read_however_they_were_saved() {
    let project = Project::new();
    let wide = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    project.succeeds(&["redact"], "é iris.kemp@example.com eli.roth@example.com");
    let export = project.succeeds(&["audit", "export"], "").replace('\n', "\r\n");
    assert!(project.succeeds(&["audit", "verify", "-"], wide(&export)).starts_with("OK"));
    let found = project.succeeds(&["audit", "search", "-"], wide("iris.kemp@example.com\r\n"));
    assert!(found.contains("[EMAIL_1]"), "{found}");

    let both = "iris.kemp@example.com\reli.roth@example.com\r";
    assert!(project.fails(&["audit", "erase", "--yes", "-"], both).contains("one value"));
    assert_eq!(project.succeeds(&["vault", "forget", "-"], both), "Forgot 2 spellings.\n");
}

#[test]
fn tampering_fails_verification_and_names_the_record() {
    for (sql, fault) in [
        ("UPDATE records SET body = zeroblob(length(body)) WHERE sequence = 3", "1:3 was edited"),
        ("UPDATE records SET header = 'text' WHERE sequence = 3", "1:3 was edited"),
        ("DELETE FROM records WHERE sequence = 2", "1:2 was removed"),
        (
            "UPDATE records SET sequence = 5 - sequence WHERE sequence IN (2, 3)",
            "1:2 was reordered",
        ),
        ("DELETE FROM records WHERE sequence > 2", "1:3 was removed, with the rest"),
    ] {
        let project = Project::new();
        (0..4).for_each(|_| drop(project.succeeds(&["redact"], "text")));
        alter(&project, sql);
        let output = project.standin(&["audit", "verify"]).output().unwrap();
        let said = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.code() == Some(1) && said.contains(fault), "{sql}: {said}");
    }
}

#[test]
fn a_proxy_signs_its_chain_as_it_ends_and_the_next_takes_it_over() {
    let project = Project::new();
    (0..3).for_each(|_| assert!(project.wrap(&[]).leave().success()));
    assert!(project.succeeds(&["audit", "verify"], "").starts_with("OK: 6 records in 1 chain,"));
    alter(&project, "DELETE FROM records; DELETE FROM chains");
    let verdict = project.standin(&["audit", "verify"]).output().unwrap().stdout;
    assert!(String::from_utf8(verdict).unwrap().contains("reached 1:6"));
}

#[test]
fn a_checkpoint_kept_elsewhere_shows_that_a_backup_was_put_back() {
    let project = Project::new();
    project.succeeds(&["redact"], "before");
    let database = project.home().join("audit.db");
    std::fs::copy(&database, project.path("backup")).unwrap();
    project.succeeds(&["redact"], "what someone would rather hide");
    project.write("kept.json", project.succeeds(&["audit", "checkpoint"], ""));
    let verify = ["audit", "verify", "--checkpoint", "kept.json"];
    assert!(project.succeeds(&verify, "").contains("Nothing is cut"));

    std::fs::copy(project.path("backup"), &database).unwrap();
    let output = project.standin(&verify).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("record 1:2 was removed"));
}

#[test]
fn an_export_is_checked_elsewhere_with_the_public_key_alone() {
    let (project, elsewhere) = (Project::new(), Project::new());
    project.succeeds(&["redact"], "write to iris.kemp@example.com");
    project.succeeds(&["audit", "export", "--output", "log.jsonl"], "");
    let (export, key) = (project.read("log.jsonl"), project.succeeds(&["audit", "key"], ""));
    let verify = ["audit", "verify", "-", "--key", key.trim()];
    assert!(elsewhere.succeeds(&verify, &export).starts_with("OK: 1 record in 1 chain"));
    assert!(!elsewhere.home().exists());

    let output =
        feed(&mut elsewhere.standin(&verify), export.replace("write to", "call").as_bytes());
    assert_eq!(output.stdout, b"FAILED: record 1:1 was edited.\n");
    assert!(elsewhere.fails(&["audit", "verify", "-"], &export).contains("--key"));
    assert!(elsewhere.fails(&verify, "a,b\n").contains("not a JSON Lines export"));
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_the_model_gets_errors_and_no_content_until_there_is_room() {
    let project = Project::new();
    let mut command = project.program("bash");
    command.args([
        "-c",
        r#"trap "" XFSZ; exec "$@""#,
        "-",
        crate::support::STANDIN,
        "wrap",
        "--",
        "python3",
    ]);
    let mut client =
        Client::greeting(command.arg(crate::support::source("tests/servers/scripted.py")));
    let process = client.process.id() as libc::pid_t;
    let limit_files = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` outlives the call, and the old limit is not asked for.
        assert_eq!(
            unsafe { libc::prlimit(process, libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) },
            0
        );
    };
    limit_files(1);
    assert!(client.call("save", json!({})).unwrap_err().contains("audit log"));
    assert!(!project.path("saved.json").exists());

    // Room for the call, and not for its result.
    limit_files(500_000);
    let path = project.write("large", format!("the content{}", ".".repeat(600_000)));
    assert!(client.call("read", json!({"path": path})).unwrap_err().contains("audit log"));
    assert!(!client.transcript.concat().contains("the content"));

    limit_files(libc::RLIM_INFINITY);
    assert_eq!(project.shown(&mut client, "room again"), "room again");
    client.leave();
    assert!(project.succeeds(&["audit", "verify"], "").starts_with("OK"));
}

#[test]
fn with_the_log_unwritable_nothing_is_released() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    alter(
        &project,
        "CREATE TRIGGER stop BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'no'); END",
    );
    let refusal = client.call("read", json!({"path": project.write("output", "the content")}));
    assert!(refusal.unwrap_err().contains("audit log cannot be written"));
    assert!(project.fails(&["redact"], "the content").contains("audit log cannot be written"));
    client.leave();
    assert!(!client.transcript.concat().contains("the content"));

    let project = Project::new();
    project.succeeds(&["redact"], "text");
    std::fs::write(project.home().join("audit.db"), [7; 8192]).unwrap();
    assert!(project.fails(&["wrap", "--", "cat"], "").contains("audit.db is damaged"));
}

#[test]
fn the_transcript_is_filtered_and_cannot_command_a_terminal() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    project.shown(&mut client, "iris.kemp@example.com\n\u{1b}]0;title\u{7}\rmodel ← forged");
    client.text("save", json!({"to": "[EMAIL_1]"}));
    client.leave();
    let show = |flags: &[&str]| project.succeeds(&[&["audit", "show"], flags].concat(), "");

    let read = show(&["--tool", "read", "--event", "to_model"]);
    assert!(
        read.contains(
            "  │ [EMAIL_1]\n  │ \\u{1b}]0;title\\u{7}\\u{d}model ← forged\n  hidden: 1 EMAIL"
        ),
        "{read}"
    );
    assert!(!read.contains("save") && !read.contains("path"));
    let last = show(&["--last", "2"]);
    assert!(
        last.contains("  │ to: [EMAIL_1]\n  restored into to: [EMAIL_1]\n")
            && !last.contains("title"),
        "{last}"
    );
    assert_eq!(show(&["--kind", "email"]).matches(" UTC ").count(), 2);
    assert_eq!(
        [show(&["--until", "1h"]), show(&["--scope", "other"]), show(&["--text", "iris"])],
        ["", "", ""]
    );
}

#[test]
fn following_prints_records_as_they_are_written() {
    let project = Project::new();
    project.succeeds(&["redact"], "first");
    let mut follow =
        project.standin(&["audit", "show", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(follow.stdout.take().unwrap()).lines().map_while(Result::ok);
    let mut said = lines.filter(|line| line.contains('│'));
    let first = said.next();
    project.succeeds(&["redact"], "second");
    let second = said.next();
    follow.kill().and_then(|()| follow.wait()).unwrap();
    assert_eq!([first.unwrap(), second.unwrap()], ["  │ first", "  │ second"]);
}

#[test]
fn search_says_how_the_model_met_a_value() {
    let project = Project::new();
    let mut client = project.wrap(&["--scope", "one"]);
    project.shown(&mut client, "Iris.Kemp@example.com, phone +1 415-555-0132");
    client.text("save", json!({"to": "[EMAIL_1]", "note": "for Zoë Quillfeather"}));
    client.leave();
    let mut trial = project.wrap(&["--scope", "two", "--report-only"]);
    project.shown(&mut trial, "blob=aXJpcy5rZW1wQGV4YW1wbGUuY29t");
    trial.leave();
    let counts = |value: &str| {
        let trace: Value =
            serde_json::from_str(&project.succeeds(&["audit", "search", "--json", "-"], value))
                .unwrap();
        ["in_clear", "as_placeholder", "sent", "written"]
            .map(|part| trace[part]["count"].as_u64().unwrap())
    };
    assert_eq!(counts("iris.kemp@example.com"), [1, 1, 1, 0]);
    assert_eq!(counts("(415) 555-0132"), [0, 1, 0, 0]);
    assert_eq!(counts("[EMAIL_1]"), [0, 1, 1, 0]);
    assert_eq!(counts("ZOE QUILLFEATHER"), [0, 0, 1, 1]);
    assert_eq!([counts("nobody@example.org"), counts("Quill")], [[0; 4]; 2]);

    let answer = project.succeeds(&["audit", "search", "iris.kemp@example.com"], "");
    assert!(
        answer.contains("placeholder ([EMAIL_1]): yes") && answer.contains("save, argument to"),
        "{answer}"
    );
    let searches = project.succeeds(&["audit", "show", "--event", "search"], "");
    assert!(searches.contains("for [EMAIL_1]") && !searches.contains("example"));
    assert!(project.fails(&["audit", "search", " ,"], "").contains("at least two"));
}

#[test]
fn search_keeps_a_person_apart_from_their_surname_and_their_relatives() {
    let project = Project::new();
    for name in ["Maeve Okonkwo", "Tobias Okonkwo"] {
        project.succeeds(&["redact"], json!({"full_name": name}).to_string());
    }
    project.succeeds(&["redact"], "Okonkwo");
    project.succeeds(&["redact", "--report-only"], "ask Okonkwo");
    let answer = project.succeeds(&["audit", "search", "maeve okonkwo"], "");
    for line in [
        "Shown in clear: never",
        "A part of it shown in clear: yes, in 1 message",
        "Shown as a placeholder ([NAME_1]): yes, in 1 message",
        "Related placeholders shown ([NAME_3]): yes, in 1 message",
    ] {
        assert!(answer.contains(line), "{answer}");
    }
}

#[test]
fn rescan_lists_what_new_rules_and_new_values_would_have_hidden() {
    let project = Project::new();
    let mut client = project.wrap(&[]);
    project.shown(&mut client, "badge E-104233 of ikemp77x\n{\"email\": \"eli.roth@example.com\"}");
    assert!(project.succeeds(&["audit", "rescan"], "").starts_with("Nothing slipped through"));
    project.shown(&mut client, "ikemp77x@example.com");
    client.leave();

    project.write("standin.toml", "[[custom]]\nkind = \"EMPLOYEE\"\npattern = 'E-\\d{6}'\n");
    let lines = project.succeeds(&["audit", "rescan", "--json"], "");
    let value = |line| serde_json::from_str::<Value>(line).unwrap()["value"].clone();
    assert_eq!(lines.lines().map(value).collect::<Vec<_>>(), ["ikemp77x", "E-104233"]);
}

#[test]
fn erasing_a_person_leaves_the_chain_verifiable() {
    let project = Project::new();
    project.succeeds(&["redact", "--report-only"], "leaked iris.kemp@example.com");
    project.succeeds(&["redact"], "diagnosis of iris.kemp@example.com");
    project.succeeds(&["redact"], "order of eli.roth@example.com");
    project.write("kept.json", project.succeeds(&["audit", "checkpoint"], ""));
    assert!(project.fails(&["audit", "erase", "iris.kemp@example.com"], "").contains("--yes"));
    assert!(
        project
            .succeeds(&["audit", "erase", "iris.kemp@example.com", "--yes"], "")
            .contains("2 records")
    );

    let export = project.succeeds(&["audit", "export"], "");
    assert!(
        !export.contains("leaked") && !export.contains("diagnosis") && export.contains("order of")
    );
    for flags in [["--checkpoint", "kept.json"].as_slice(), &["-"]] {
        let verdict = project.succeeds(&[&["audit", "verify"], flags].concat(), &export);
        assert!(verdict.contains("2 records erased"), "{verdict}");
    }
}

#[test]
fn the_policy_sets_how_much_is_kept() {
    let project = Project::new();
    (0..3).for_each(|_| drop(project.succeeds(&["redact"], ".".repeat(400_000))));
    project.write("small.toml", "[audit]\nmax_size = \"1 MiB\"\n");
    assert!(project.succeeds(&["audit", "prune"], "").starts_with("Removed 0 records"));
    assert!(
        project
            .succeeds(&["audit", "prune", "--policy", "small.toml"], "")
            .starts_with("Removed 1 record")
    );
    assert!(project.succeeds(&["audit", "verify"], "").contains("1 pruned"));
}

#[test]
fn reveals_and_changes_to_the_vault_are_recorded_without_values() {
    let project = Project::new();
    project.succeeds(&["redact"], "iris.kemp@example.com eli.roth@example.com");
    project.succeeds(&["restore"], "[EMAIL_1]");
    project.succeeds(&["vault", "allow", "eli.roth@example.com"], "");
    project.succeeds(&["vault", "forget", "iris.kemp@example.com"], "");
    project.succeeds(&["vault", "rotate-key"], "");
    let events: Vec<_> = records(&project).iter().map(|it| it["header"]["event"].clone()).collect();
    assert_eq!(events, ["to_model", "reveal", "allow", "forget", "key_rotation"]);
    assert!(!project.succeeds(&["audit", "export", "--format", "csv"], "").contains("example.com"));
    assert!(project.succeeds(&["audit", "verify"], "").starts_with("OK: 5 records"));
}

/// The payloads of one event, oldest first.
pub fn payloads(project: &Project, event: &str) -> Vec<String> {
    let records = records(project).into_iter().filter(|record| record["header"]["event"] == event);
    records.map(|record| record["payload"].as_str().unwrap().to_owned()).collect()
}

/// Changes the log behind standin's back.
pub fn alter(project: &Project, sql: &str) {
    rusqlite::Connection::open(project.home().join("audit.db"))
        .unwrap()
        .execute_batch(sql)
        .unwrap();
}

fn records(project: &Project) -> Vec<Value> {
    let export = project.succeeds(&["audit", "export"], "");
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line.get("header").is_some()).collect()
}
