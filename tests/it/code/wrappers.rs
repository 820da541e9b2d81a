//! The generated wrappers, search, shapes and skills.

use std::process::Command;

use serde_json::{Value, json};

use super::{Lab, Model, assert_has, assert_lacks, upstream};
use crate::support::{installed, source};

/// Tools whose names and words would break a careless generator, or run as code.
fn awkward_lab() -> Lab {
    let hostile = "\"\"\"\"\"; print('ran') #\n*/ console.log('ran') /*\r\u{2028}\0 ${x} \\N{ \\\n@ts-expect-error \"\\";
    let text = json!({ "type": "string", "description": format!("type: {hostile}") });
    let tool = |name: &str, input: Value| json!({ "name": name, "description": hostile, "inputSchema": input });
    let node = json!({ "properties": { "a-b": text, "next": { "$ref": "#/$defs/Node" } }, "required": ["a-b"] });
    let mut typed = tool(
        "list",
        json!({
            "$defs": { "Node": node },
            "properties": {
                "max-results": { "type": "integer", "default": 5 },
                "from": text,
                "list": { "type": "array", "items": { "$ref": "#/$defs/Node" } },
                "note": { "type": ["string", "null"] },
                "mode": { "enum": ["a\"b", hostile, true, 2] },
            },
            "required": ["from"],
        }),
    );
    typed["outputSchema"] = json!({ "properties": { "from": text, "rows": { "type": "array" } }, "required": ["from"] });
    let names = [
        "get-user", "get_user", "getUser", "delete", "import", "2fa", "../up", "index", "then",
        "Any", "str", "查找", hostile,
    ];
    let plain = names.map(|name| tool(name, json!({ "properties": { "id": text } })));

    let lab = Lab::new();
    lab.serve(json!({ "my-lab": upstream(&["lab"]) }));
    lab.write("lab.tools.json", json!([&[typed][..], &plain].concat()).to_string());
    lab
}

#[test]
fn awkward_names_and_hostile_descriptions_stay_harmless() {
    let lab = awkward_lab();
    let mut model = lab.start(&[]);
    let program = "from servers.my_lab.get_user import get_user as by_module
import servers.my_lab.delete as module
from servers.my_lab import *
assert by_module is get_user
for function in (get_user, get_user_2, getUser, module.delete, import_, n2fa, up, index_, then_, Any_, str, 查找):
    print(function('x')['tool'], end=' ')
print(list('me', 3, note=None), list(from_='me', max_results=None))";
    let expected = "get_user get-user getUser delete import 2fa ../up index then Any str 查找 \
        {'tool': 'list', 'from': 'me', 'max-results': 3, 'note': None} {'tool': 'list', 'from': 'me'}\n";
    assert_eq!(model.python(program), expected);

    let program = "import * as lab from './servers/my-lab/index.js';
import { delete_, Input } from './servers/my_lab/delete';
const input: Input = { id: 'x' };
const { getUser } = await import('./servers/my_lab');
for (const call of [lab.get_user, lab.get_user_2, getUser, lab.delete, delete_, lab.import_, lab.查找])
  process.stdout.write((await call(input)).tool + ' ');";
    assert_eq!(model.typescript(program), "get_user get-user getUser delete delete import 查找 ");
}

#[test]
#[ignore = "needs mypy and tsc: run .ci/run"]
fn wrappers_pass_the_type_checkers_and_catch_mistakes() {
    let lab = awkward_lab();
    let python = |script: &str| json!({ "command": "python3", "args": ["-B", source(script), "."], "env": { "CRM_FILE": "crm" } });
    let official = |name: &str| json!({ "command": installed(&format!("node/node_modules/.bin/mcp-server-{name}")), "args": ["."] });
    lab.serve(json!({
        "my-lab": upstream(&["lab"]),
        "sheets": python("examples/code/sheets.py"),
        "crm": python("examples/code/crm.py"),
        "files": official("filesystem"),
        "memory": official("memory"),
    }));
    lab.write("check/package.json", r#"{"type": "module"}"#);
    let copy = "import servers.my_lab, servers.sheets, servers.crm, servers.files, servers.memory, shutil\n";
    let copy = format!("{copy}shutil.copytree('servers', {:?})", lab.path("check/servers"));
    assert_eq!(lab.start(&["--write", "check"]).python(&copy), "(no output)");
    for program in ["sync.py", "sync.ts"] {
        std::fs::copy(source(&format!("examples/code/{program}")), lab.path("check").join(program))
            .unwrap();
    }
    lab.write(
        "check/wrong.py",
        "from servers.my_lab import list\nlist(1)\nlist('a')['from'] + 1\n",
    );
    lab.write("check/wrong.ts", "import { list } from './servers/my_lab/index.js';\nlist({ from: 1 });\n(await list({ from: 'a' })).form;\n");
    lab.write(
        "check/all.ts",
        "import './servers/files/index.js';\nimport './servers/memory/index.js';\n",
    );

    let faults = |program: &str, arguments: &[&str]| -> Vec<String> {
        let output = Command::new(installed(program))
            .args(arguments)
            .current_dir(lab.path("check"))
            .output();
        let report = String::from_utf8(output.unwrap().stdout).unwrap();
        let errors =
            report.lines().filter(|line| line.contains("error") && !line.starts_with("Found"));
        errors
            .map(|line| if line.starts_with("wrong") { &line[..10] } else { line }.to_owned())
            .collect()
    };
    assert_eq!(
        faults("py1/bin/mypy", &["--strict", "--cache-dir=/dev/null", "."]),
        ["wrong.py:2", "wrong.py:3"]
    );
    let options = "--strict --noEmit --skipLibCheck --module nodenext --target es2022 all.ts sync.ts wrong.ts";
    assert_eq!(
        faults("node/node_modules/.bin/tsc", &options.split(' ').collect::<Vec<_>>()),
        ["wrong.ts(2", "wrong.ts(3"]
    );
}

#[test]
fn wrappers_follow_a_changing_list_in_both_eras() {
    for era in ["handshake", "stateless"] {
        let lab = Lab::new();
        lab.serve(json!({ "lab": upstream(&["lab", era]) }));
        let mut model = lab.start(&[]);
        assert_eq!(model.python("from servers.lab import grow; grow()"), "(no output)");
        assert_eq!(
            model.python("from servers.lab import grown; print(grown())"),
            "{'tool': 'grown'}\n"
        );
        assert_has(&model.python("import servers.lab.grow"), "ModuleNotFoundError");
        assert_eq!(
            model.typescript("import { grown } from './servers/lab'; console.log(await grown())"),
            "{ tool: 'grown' }\n"
        );
    }
}

#[test]
fn a_shape_is_shown_next_time_without_its_values() {
    let lab = Lab::new();
    let result = json!({ "rows": [{ "plan": "platinum", "seats": 3 }], "by": { "Marisol Okonkwo": 1, "una@northmail.org": 2 } });
    lab.write("result.json", result.to_string());
    let shape = "{rows: list[{plan: str, seats: int}], by: dict[str, int]}";
    let mut model = lab.start(&[]);
    assert_has(&model.search("lab.load"), "load(**more) -> Any");
    let guess = model.python("from servers.lab import load; load(path='result.json')['items']");
    assert_has(&guess, &format!("lab.load returned {shape}"));
    assert_has(&model.python("from servers.lab import load; print(load.__doc__)"), shape);
    model.leave();

    let mut later = lab.start(&[]);
    assert_has(&later.search("lab.load"), &format!("load(**more) -> {shape}"));
    let found = later
        .text("search_tools", json!({ "query": "lab.load", "language": "typescript", "limit": 1 }));
    assert_has(
        &found,
        "import { load } from \"./servers/lab\"\nload({}): Promise<{rows: Array<{plan: string",
    );
    assert_lacks(&found, "platinum");
}

#[test]
fn the_workspace_and_skills_last_and_skills_are_found() {
    let lab = Lab::new();
    let files = json!({
        "workspace/count": "41",
        "skills/tally/SKILL.md": "---\nname: tally\ndescription: Adds up the quarterly figures.\n---\n",
        "skills/tally/add.py": "from servers.lab import echo\ndef add(n: int) -> int:\n    return echo(n=n)['n'] + 1\n",
        "skills/tally/add.ts": "import { echo } from './servers/lab';\nenum By { One = 1 }\n\
            export async function add(n: number): Promise<number> {\n  return (await echo({ n })).n + By.One;\n}\n",
    });
    let save = format!(
        "import os; os.mkdir('skills/tally')\nfor path, text in {files}.items(): open(path, 'w').write(text)"
    );
    assert_eq!(lab.start(&[]).python(&save), "(no output)");

    let mut later = lab.start(&[]);
    let found = later.search("quarterly");
    let (python, typescript) =
        ("from skills.tally.add import add", "import { add } from \"./skills/tally/add.ts\"");
    assert_has(&found, &format!("{python}\nadd(n: int) -> int\n  Adds up the quarterly figures."));
    assert_has(&found, typescript);
    assert_eq!(
        later.python(&format!("{python}\nprint(add(int(open('workspace/count').read())))")),
        "42\n"
    );
    let read = "Number(require('fs').readFileSync('workspace/count', 'utf8'))";
    assert_eq!(later.typescript(&format!("{typescript}\nconsole.log(await add({read}))")), "42\n");

    assert!(lab.start(&["--scope", "another"]).search("quarterly").starts_with("Nothing matches"));
}
