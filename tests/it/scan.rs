//! `standin scan`.

use serde_json::{Value, json};

use crate::support::Project;

#[test]
fn each_value_is_listed_with_its_place_and_reason_and_nothing_is_stored() {
    let project = Project::new();
    let text =
        "né à Liège, tomas@example.com\nGET /u?mail=ines%40example.net\nDB_PASSWORD=v9Kq-tide";
    let listing = project.succeeds(&["scan"], text);
    let lines: Vec<Vec<_>> =
        listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let starts: Vec<_> = lines.iter().map(|words| words[..3].join(" ")).collect();
    assert_eq!(
        starts,
        ["1:13 EMAIL tomas@example.com", "2:13 EMAIL ines@example.net", "3:13 SECRET v9…"]
    );
    assert!(listing.contains("it has the form of an email address (email.address)"), "{listing}");
    assert!(listing.contains("percent-encoded"), "{listing}");
    assert_eq!(project.home().read_dir().map_or(0, Iterator::count), 0);
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_gives_the_same_listing() {
    let project = Project::new();
    let text = "né: zoé@example.fr\r\ntel 06 12 34 56 78\r\n";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<_> = text.chars().map(|letter| letter as u8).collect();
    let expected = project.succeeds(&["scan"], text);
    assert_eq!(expected.lines().count(), 2);
    let [unix, mac] = ["\n", "\r"].map(|end| text.replace("\r\n", end).into_bytes());
    for bytes in [utf16, latin, unix, mac] {
        project.write("saved.txt", bytes);
        assert_eq!(project.succeeds(&["scan", "saved.txt"], ""), expected);
    }
}

#[test]
fn lines_of_json_are_answered_in_byte_offsets_and_are_independent() {
    let input = "\u{feff}{\"text\": \"\\u00e9 tirze.vq@example.org\"}\r\n\n{\"id\": 2, \"text\": \"tirze.vq\"}";
    let output = Project::new().succeeds(&["scan", "--jsonl"], input);
    let answers: Vec<Value> = output.lines().map(|line| line.parse().unwrap()).collect();
    let first = json!({"spans": [{"start": 3, "end": 23, "kind": "EMAIL"}]});
    assert_eq!(answers, [first, json!({"spans": []})]);
}

#[test]
fn a_faulty_line_is_named_and_not_quoted() {
    for faulty in [r#"{"text": ann@example.org}"#, r#"{"body": "ann@example.org"}"#] {
        let error = Project::new().fails(&["scan", "--jsonl"], format!("\n{faulty}"));
        assert!(error.contains("line 2") && !error.contains("ann@"), "{error}");
    }
}

#[test]
fn the_policy_decides_what_is_listed() {
    let project = Project::new();
    let text = "ann@example.org from 203.0.113.7";
    assert!(!project.succeeds(&["scan"], text).contains("IP"));
    project.write("mine.toml", "[kinds]\nIP = \"tokenize\"\nEMAIL = \"pass\"\n");
    let listing = project.succeeds(&["scan", "--policy", "mine.toml"], text);
    assert!(listing.contains("203.0.113.7") && !listing.contains("ann@"), "{listing}");
    assert!(project.fails(&["scan", "--region", "XX"], text).contains("region"));
}
