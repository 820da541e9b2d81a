//! Layers, rules and reloading, on real files. The administrator's file is tested only here, since
//! nothing outside the crate can move it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::detect::{Context, Settings};

const ANYWHERE: Route = Route { server: "sandbox", tool: "run" };
const CRM: Route = Route { server: "crm", tool: "update_contact" };
const SEARCH: Route = Route { server: "web", tool: "web_search" };

/// One line for each way of loosening the defaults.
const LOOSE: &str = r#"binary = "pass"
report_only = true
regions = ["SE"]
kinds.EMAIL = "pass"
never.values = ["ida@holm.example"]
limits.message = "1 GiB"
limits.depth = 999
limits.restored = "unlimited"
audit.keep_days = 1
audit.max_size = "1 MB"
restore = [{ allow = ["SECRET"] }]
language = [{ language = "text" }]
override = [{ server = "crm", kinds = { "*" = "pass" } }]
"#;

#[test]
fn the_defaults_are_those_of_detection_and_of_the_promises() {
    let policy = Layers::default().load().unwrap();
    assert_eq!(detection::settings(&policy.stack), Settings::default());
    assert_eq!(policy.action(Kind::EMAIL, ANYWHERE), Action::Tokenize);
    assert_eq!(policy.action(Kind::IP, ANYWHERE), Action::Pass);
    assert_eq!(policy.limits(), Limits { message_bytes: 64 << 20, depth: 256 });
    assert!(policy.allows_reveal() && policy.allows_vault_allow());
    assert!(!policy.is_report_only() && !policy.passes_binary(ANYWHERE));
    for kind in [Kind::SECRET, Kind::CARD, Kind::NATIONAL_ID] {
        let flow = Flow { kind, origin: Some("crm"), route: CRM, argument: &["note"] };
        assert_eq!(policy.check_flow(&flow), Ok(()));
        let elsewhere = policy.check_flow(&Flow { route: SEARCH, ..flow });
        assert!(matches!(elsewhere, Err(Denial::Foreign { .. })));
    }
}

#[test]
fn an_override_holds_for_its_servers_and_tools_only() {
    let policy = named(
        r#"
        [kinds]
        card = "Mask"
        [[override]]
        server = "crm"
        tool = ["update_*", "export"]
        kinds = { "*" = "pass", CARD = "block" }
        restored = 2
        [[override]]
        server = "c*"
        kinds.IP = "mask"
        binary = "pass"
        [[hide]]
        tool = "delete_*"
        "#,
    );
    let actions = |route| [Kind::CARD, Kind::NAME, Kind::IP].map(|kind| policy.action(kind, route));
    let listing = Route { tool: "list", ..CRM };
    assert_eq!(actions(CRM), [Action::Block, Action::Pass, Action::Pass]);
    assert_eq!(actions(listing), [Action::Mask, Action::Tokenize, Action::Mask]);
    assert_eq!(actions(SEARCH), [Action::Mask, Action::Tokenize, Action::Pass]);
    assert_eq!(policy.action(Kind::LITERAL, CRM), Action::Tokenize);
    assert!(policy.passes_binary(CRM) && !policy.passes_binary(SEARCH));
    assert!(policy.check_count(CRM, 2).is_ok() && policy.check_count(CRM, 3).is_err());
    assert!(policy.check_count(listing, 3).is_ok());
    assert!(policy.hides_tool(Route { tool: "Delete_All", ..CRM }) && !policy.hides_tool(CRM));
    assert!(detection::settings(&policy.stack).kinds.contains(&Kind::IP));
}

#[test]
fn the_first_flow_rule_about_a_kind_decides() {
    let policy = named(
        r#"[[restore]]
        argument = "body"
        deny = ["PHONE"]
        [[restore]]
        server = "crm"
        allow = ["*"]
        [[restore]]
        deny = ["EMAIL"]
        reason = "addresses go to the CRM only"
        "#,
    );
    let check = |kind, route, argument| {
        policy.check_flow(&Flow { kind, origin: Some("sandbox"), route, argument })
    };
    assert_eq!(check(Kind::EMAIL, CRM, &["body"]), Ok(()));
    assert_eq!(check(Kind::PHONE, SEARCH, &["query"]), Ok(()));
    assert!(check(Kind::PHONE, CRM, &["message", "0", "body"]).is_err());
    assert!(check(Kind::SECRET, CRM, &["note"]).is_err(), "`*` must not lift the default");
    assert_eq!(
        check(Kind::EMAIL, SEARCH, &["body"]).unwrap_err().to_string(),
        "EMAIL values may not be sent to this tool or argument \
         (the --policy file, line 7: addresses go to the CRM only)"
    );
}

#[test]
fn a_users_or_named_policy_may_loosen_the_defaults() {
    for rank in [Rank::Administrator, Rank::User, Rank::Named] {
        let policy = load(&[(rank, LOOSE)]).unwrap();
        assert_eq!(loosened(&policy), [true; 13], "{rank}");
        assert!(policy.overruled().is_empty());
    }
}

#[test]
fn nothing_loosens_what_an_administrator_left_alone() {
    for rank in [Rank::User, Rank::Project, Rank::Named, Rank::Group] {
        let policy = load(&[(Rank::Administrator, ""), (rank, LOOSE)]).unwrap();
        assert_eq!(loosened(&policy), [false; 13], "{rank}");
        // Every line but `regions`, which adds to the administrator's.
        assert_eq!(policy.overruled().len(), 12, "{:#?}", policy.overruled());
        assert!(!policy.allows_vault_allow());
    }
}

#[test]
fn a_flag_that_would_loosen_the_administrators_policy_is_refused() {
    let error = load(&[(Rank::Administrator, ""), (Rank::Flag, "binary = 'pass'")]).err().unwrap();
    assert!(error.to_string().contains("--flag: this is looser than"), "{error}");
    assert!(load(&[(Rank::Administrator, ""), (Rank::Flag, "limits.depth = 9")]).is_ok());
}

#[test]
fn an_administrator_can_delegate_a_topic_and_no_one_else_can() {
    let delegate = "delegate = ['binary', 'never']\n";
    let policy = load(&[(Rank::Administrator, delegate), (Rank::User, LOOSE)]).unwrap();
    assert_eq!(loosened(&policy).iter().filter(|is_loose| **is_loose).count(), 2);
    assert!(policy.passes_binary(CRM) && policy.allows_vault_allow());
    let policy = load(&[(Rank::Administrator, delegate), (Rank::Project, LOOSE)]).unwrap();
    assert_eq!(loosened(&policy), [false; 13]);
    let own = format!("{delegate}{LOOSE}");
    let policy = load(&[(Rank::Administrator, ""), (Rank::Named, &own), (Rank::Group, LOOSE)]);
    assert_eq!(loosened(&policy.unwrap()), [false; 13]);
}

#[test]
fn a_group_loosens_only_what_the_gateways_policy_delegates() {
    let policy = load(&[(Rank::Named, "delegate = 'binary'"), (Rank::Group, LOOSE)]).unwrap();
    assert!(policy.passes_binary(CRM) && !policy.is_report_only());
}

#[test]
fn a_projects_policy_tightens_unasked_and_loosens_only_when_named() {
    let text = format!("neural = true\nreveal = false\nkinds.CARD = 'block'\n{LOOSE}");
    let policy = load(&[(Rank::Project, &text)]).unwrap();
    assert_eq!(loosened(&policy), [false; 13]);
    assert_eq!(detection::neural(&policy.stack), None);
    assert_eq!(policy.action(Kind::CARD, ANYWHERE), Action::Block);
    assert!(!policy.allows_reveal());
    assert!(policy.overruled().iter().all(|problem| problem.help.contains("--policy")));

    let (_folder, mut layers) = write(&[(Rank::Project, LOOSE)]);
    layers.named = layers.project.first().cloned();
    let policy = layers.load().unwrap();
    assert_eq!(loosened(&policy), [true; 13]);
    assert!(policy.overruled().is_empty());
}

#[test]
fn a_project_has_a_layer_in_each_folder_from_its_root() {
    let root = TempDir::new().unwrap();
    fs::create_dir_all(root.path().join(".git")).unwrap();
    let layers = Layers::find(root.path(), &root.path().join("app"));
    assert_eq!(layers.project, ["standin.toml", "app/standin.toml"].map(|f| root.path().join(f)));
}

#[test]
fn a_preset_is_read_under_the_file_that_extends_it() {
    let policy = named("extends = 'strict'\nkinds.CARD = 'tokenize'");
    assert_eq!(policy.action(Kind::SECRET, CRM), Action::Mask);
    assert_eq!(policy.action(Kind::CARD, CRM), Action::Tokenize);
    let strict = load(&[(Rank::Project, "extends = 'strict'")]).unwrap();
    assert!(strict.overruled().is_empty(), "the strict preset must only tighten");
}

#[test]
fn lists_and_word_files_reach_detection() {
    let (folder, layers) = write(&[(
        Rank::Project,
        "custom = [{ kind = 'CLIENT', file = 'clients.csv', column = 'firm' }]\n\
         always.values = ['Blue Heron']",
    )]);
    let list = folder.path().join("clients.csv");
    fs::write(&list, "Id;Firm\r\n1;Norvik Tools\r\n").unwrap();
    let policy = layers.load().unwrap();
    let found = policy.detector().scan("NORVIK TOOLS bought blue heron", &Context::default());
    let kinds: Vec<_> = found.unwrap().iter().map(|finding| finding.kind.to_string()).collect();
    assert_eq!(kinds, ["CLIENT", "HIDDEN"]);

    fs::write(&list, "Id;Firm\r\n1;Tolby Mills\r\n").unwrap();
    assert_ne!(layers.load().unwrap().digest(), policy.digest());
}

#[test]
fn a_value_in_both_lists_is_hidden_however_each_spells_it() {
    let policy = named("always.values = 'Zoé Tools'\nnever.values = 'ZOE  tools'");
    assert_eq!(policy.scan("from Zoé Tools", ANYWHERE).unwrap().len(), 1);
}

#[test]
fn a_projects_word_list_stays_inside_it() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    fs::write(&outside, "Norvik").unwrap();
    let text = format!("always.file = '{}'", outside.path().display());
    assert!(load(&[(Rank::Project, &text)]).err().unwrap().to_string().contains("inside the"));
    assert!(load(&[(Rank::Named, &text)]).is_ok());
}

#[test]
fn each_fault_has_its_line_and_a_fix_and_quotes_nothing() {
    for (text, expected) in [
        ("\n[kind]", ":2: unknown key; write `kinds`"),
        ("kinds.CARD = 'masked'", "unknown action; write `mask`"),
        ("kinds.EMIAL = 'mask'", "no such kind; write `EMAIL`"),
        ("kinds = { CARD = 'mask', card = 'pass' }", "set twice"),
        ("[kinds]\nreveal = false", ":2: unknown key; move `reveal` to the top"),
        ("regions = ['UK']", "is `GB`"),
        ("never = 'Okafor'", "expected a table"),
        ("never.values = [“Okafor”]", "straight quotes"),
        ("[[custom]]\nkind = 'X'\npattern = \"Okafor\\d\"", ":3: "),
        ("[[custom]]\nkind = 'X'\npattern = '(Okafor'", "unclosed group"),
        ("[[custom]]\nkind = 'X'\npattern = 'a*'", "matches empty text"),
        ("[[custom]]\nkind = 'X'", ":1: this rule is incomplete; add `pattern` or"),
        ("[[custom]]\nkind = 'X2'\nwords = ['Okafor']", "capital letters"),
        ("[[restore]]\ntool = []\ndeny = 'NAME'", "list is empty"),
        ("[[restore]]\nallow = 'NAME'\ndeny = 'NAME'", "two things"),
        ("[[hide]]", "incomplete"),
        ("limits.message = 'Okafor'", "a size such as"),
        ("limits.depth = -1", "from 8 to"),
        ("always.file = 'none.txt'", "cannot read this word list"),
        ("version = 2\nnovel = 1", "newer standin"),
        ("Version = 2", "newer standin"),
    ] {
        let error = load(&[(Rank::Named, text)]).err().unwrap_or_else(|| panic!("{text}"));
        let message = error.to_string();
        assert!(message.contains(expected) && !message.contains("Okafor"), "{text}: {message}");
        assert_eq!(error.problems().len(), 1, "{message}");
    }
    let error = load(&[(Rank::User, "a = 1\nbinary = 2"), (Rank::Named, "[limits]\nb = 1")]);
    assert_eq!(error.err().unwrap().problems().len(), 3);
}

#[test]
fn examples_are_run_against_their_own_rule() {
    let policy = named(
        r#"[[custom]]
        kind = "EMAIL"
        pattern = 'E-\d{6}'
        examples = ["badge E-104233", "ida@holm.example"]
        counter_examples = ["E-12", "RE-1042339"]
        "#,
    );
    let (count, problems) = policy.run_examples();
    let failed: Vec<_> =
        problems.iter().map(|problem| &problem.text[problem.span.clone()]).collect();
    assert_eq!((count, failed), (4, vec!["\"ida@holm.example\"", "\"RE-1042339\""]));
}

#[test]
fn a_bad_edit_keeps_the_last_good_policy_and_says_so_once() {
    static SAID: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (_folder, layers) = write(&[(Rank::User, "kinds.CARD = 'mask'")]);
    let path = layers.user.clone().unwrap();
    let source = Source::open(layers, |notice| SAID.lock().push(notice.into())).unwrap();
    let action = || {
        std::thread::sleep(Duration::from_millis(30));
        source.current().action(Kind::CARD, CRM)
    };
    fs::write(&path, "kinds.CARD = 'pas'").unwrap();
    assert_eq!([action(), action()], [Action::Mask; 2]);
    fs::remove_file(&path).unwrap();
    assert_eq!(action(), Action::Mask);
    fs::write(&path, "kinds.CARD = 'block'").unwrap();
    assert_eq!(action(), Action::Block);
    let said = SAID.lock();
    let starts: Vec<_> = said.iter().map(|notice| &notice[..18]).collect();
    assert_eq!(starts, ["keeping the last g", "keeping the last g", "the policy changed"]);
}

#[test]
fn a_new_administrators_policy_applies_past_a_broken_project_and_a_flag() {
    let (folder, mut layers) =
        write(&[(Rank::Project, "reveal = false"), (Rank::Flag, "binary = 'pass'")]);
    let (administrator, project) = (folder.path().join("etc.toml"), layers.project[0].clone());
    layers.administrator = Some(administrator.clone());
    let source = Source::open(layers, |_| {}).unwrap();
    fs::write(project, "kinds.NOVEL = 'mask'").unwrap();
    fs::write(administrator, "kinds.CARD = 'block'").unwrap();
    std::thread::sleep(Duration::from_millis(30));
    let policy = source.current();
    assert_eq!(policy.action(Kind::CARD, CRM), Action::Block);
    assert!(!policy.passes_binary(CRM) && !policy.allows_reveal());
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn no_lower_layer_is_ever_looser_than_the_administrator(
        [administrator, user, project, named] in [layer(), layer(), layer(), layer()],
    ) {
        let alone = load(&[(Rank::Administrator, &administrator)]).unwrap();
        let lower = [(Rank::User, &*user), (Rank::Project, &project), (Rank::Named, &named)];
        let stacked = load(&[&[(Rank::Administrator, &*administrator)], &lower[..]].concat()).unwrap();
        for route in [CRM, SEARCH, ANYWHERE] {
            for kind in [Kind::EMAIL, Kind::SECRET, Kind::IP] {
                prop_assert!(stacked.action(kind, route) >= alone.action(kind, route));
                let flow = Flow { kind, origin: Some("crm"), route, argument: &["to"] };
                prop_assert!(stacked.check_flow(&flow).is_err() || alone.check_flow(&flow).is_ok());
            }
        }
    }
}

fn layer() -> impl Strategy<Value = String> {
    let place = "(server = '(crm|w\\*|\\*)'|tool = '(run|\\*_\\*)')";
    let kind = "'(EMAIL|SECRET|IP|\\*)'";
    let overriding =
        format!("override\\]\\]\n{place}\nkinds\\.{kind} = '(pass|tokenize|mask|block)'");
    let flow = format!("restore\\]\\]\n{place}\n(allow|deny|same_server) = {kind}");
    prop::string::string_regex(&format!("(\\[\\[({overriding}|{flow})\n){{0,5}}")).unwrap()
}

/// Whether each line of `LOOSE` has effect.
fn loosened(policy: &Policy) -> [bool; 13] {
    let settings = detection::settings(&policy.stack);
    let secret = Flow { kind: Kind::SECRET, origin: None, route: SEARCH, argument: &[] };
    [
        policy.passes_binary(ANYWHERE),
        policy.is_report_only(),
        !settings.regions.contains(&"US".into()),
        policy.action(Kind::EMAIL, ANYWHERE) == Action::Pass,
        !settings.never.is_empty(),
        policy.limits().message_bytes == 1 << 30,
        policy.limits().depth == 999,
        policy.check_count(ANYWHERE, 1 << 30).is_ok(),
        policy.retention().days == 1,
        policy.retention().bytes == 1_000_000,
        policy.check_flow(&secret).is_ok(),
        policy.target(ANYWHERE, &["code"], Target::Unknown) == Target::Value,
        policy.action(Kind::NAME, CRM) == Action::Pass,
    ]
}

fn named(text: &str) -> Policy {
    load(&[(Rank::Named, text)]).unwrap()
}

fn load(files: &[(Rank, &str)]) -> Result<Policy, Error> {
    let (_folder, layers) = write(files);
    layers.load()
}

fn write(files: &[(Rank, &str)]) -> (TempDir, Layers) {
    let (folder, mut layers) = (TempDir::new().unwrap(), Layers::default());
    for &(rank, text) in files {
        let path: PathBuf = folder.path().join(format!("{rank:?}.toml"));
        fs::write(&path, text).unwrap();
        match rank {
            Rank::Default | Rank::Administrator => layers.administrator = Some(path),
            Rank::User => layers.user = Some(path),
            Rank::Project => layers.project.push(path),
            Rank::Named => layers.named = Some(path),
            Rank::Flag => layers.flags.push(Flag { name: "--flag", text: text.into() }),
            Rank::Group => layers.groups.push(path),
        }
    }
    (folder, layers)
}
