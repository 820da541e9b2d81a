use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;

use super::strip;

/// What Node prints for the stripped program.
fn run(source: &str) -> String {
    let code = strip(source).unwrap_or_else(|error| panic!("{error}")).code;
    assert_eq!(code.lines().count(), source.lines().count());
    let mut node = Command::new("node");
    node.arg("--input-type=module").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut node = node.spawn().unwrap();
    node.stdin.take().unwrap().write_all(code.as_bytes()).unwrap();
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success(), "{code}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_program_with_every_kind_of_type_runs_as_it_reads() {
    assert_eq!(run(include_str!("sample.ts")), "all hold\n");
}

#[test]
fn javascript_is_left_as_it_is() {
    let source = r#"const a = b < c, d = e > (f), g = h ? (i) : j => k, l = m / n / o;
        if (p) /'as T/.test(`${q ? { r: 1 } : `: s`}`); else type = as < 1 || t > 2;
        label: for (let u = 0; u < v; u++) { w = x >>> 1 > y ? .5 : z?.[0] ?? !a !== b; }"#;
    let stripped = strip(source).unwrap();
    assert_eq!(stripped.code, source);
    assert!(!stripped.loads_modules);
}

#[test]
fn an_error_points_at_the_fault() {
    let error = strip("let a: number = 1;\nconst f = (x: number) => { x +* 2 };").unwrap_err();
    assert!(error.to_string().contains("line 2, column 31"), "{error}");
    assert!(strip("@sealed class A {}").unwrap_err().to_string().contains("decorators"));
    assert!(strip("namespace A { let b }").unwrap_err().to_string().contains("namespace"));
}

#[test]
fn hostile_nesting_is_refused() {
    for opening in ["(", "({a:", "a<", "(a=", "`${", "class A{b(){", "let a:(", "a?(b):", "<T>"] {
        assert!(strip(&opening.repeat(20_000)).is_err(), "{opening}");
    }
    assert!(strip(&format!("x = {}1{}", "({ a: () => ".repeat(40), "})".repeat(40))).is_ok());
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn no_text_moves_a_line_or_panics(
        source in r#"([(){}\[\]<>:;,?!=.`'"/\\\né] ?|=>|\$\{|(a|as|type|enum|class|import|export|const|function) ){0,14}"#
    ) {
        if let Ok(stripped) = strip(&source) {
            prop_assert_eq!(stripped.code.matches('\n').count(), source.matches('\n').count());
        }
    }
}
