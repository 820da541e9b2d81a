//! Choosing tools, keeping some direct, and adding wrappers and REST APIs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::{LOAD_PERSON, Lab, Model, PERSON, assert_has, assert_lacks};
use crate::support::Client;

#[test]
fn the_bridge_refuses_what_is_not_exposed() {
    let lab = Lab::new();
    lab.write(
        "code.toml",
        "[servers.lab]\nexpose = ['e*']\nhide = ['environment']\ninternal = ['load']",
    );
    lab.write("policy.toml", "[[hide]]\nserver = 'web'\ntool = 'echo'");
    lab.write("note.txt", "noted");
    let mut model = lab.start(&["--config", "code.toml", "--policy", "policy.toml"]);
    assert_eq!(model.python("import servers.lab; print(dir(servers.lab))"), "['echo']\n");
    assert_eq!(
        model.text("search_tools", json!({ "query": "echo", "detail": "name" })),
        "lab.echo"
    );
    for (server, tool) in
        [("lab", "environment"), ("lab", "die"), ("web", "echo"), ("nowhere", "echo")]
    {
        assert_has(
            &model.python(&format!("from servers import call; call('{server}', '{tool}')")),
            "ToolError",
        );
    }
    assert!(lab.received("lab").is_empty() && lab.received("web").is_empty());
    assert_eq!(
        model.python("from servers import call; print(call('lab', 'load', {'path': 'note.txt'}))"),
        "noted\n"
    );

    lab.write("code.toml", "[servers.lba]\nhide = ['*']");
    assert_has(
        &lab.fails(&["code", "--servers", "servers.json", "--config", "code.toml"], ""),
        "\"lba\"",
    );
}

#[test]
fn a_direct_tools_numbers_are_not_rounded() {
    let lab = Lab::new();
    let big = "1180591620717411303425";
    lab.write(
        "result.json",
        format!(r#"{{"content": [], "structuredContent": {{"json": {big}}}}}"#),
    );
    lab.write("code.toml", "servers.lab.direct = ['raw']");
    let mut model = lab.start(&["--config", "code.toml"]);
    let arguments = format!(r#"{{"path":"result.json","row":{big},"rate":1.10}}"#);
    let params = format!(r#"{{"name":"lab__raw","arguments":{arguments}}}"#);
    model.send(&format!(r#"{{"jsonrpc":"2.0","id":90,"method":"tools/call","params":{params}}}"#));
    model.receive().unwrap();
    assert_has(&model.transcript.concat(), &format!(r#""structuredContent":{{"json": {big}}}"#));
    assert_has(&lab.read("lab.log"), &arguments);
}

#[test]
fn a_direct_tool_is_guarded_under_its_own_name_in_both_modes() {
    for mode in [&[][..], &["--sealed"]] {
        let lab = Lab::new();
        lab.write("person.json", PERSON);
        lab.write(
            "code.toml",
            "[servers.lab]\ndirect = ['load', 'echo']\n[servers.web]\ndirect = ['echo', 'grow*']",
        );
        lab.write("policy.toml", "[[restore]]\nserver = 'web'\ntool = 'echo'\ndeny = ['EMAIL']");
        let mut model =
            lab.start(&[&["--config", "code.toml", "--policy", "policy.toml"], mode].concat());

        assert_has(
            &model.text("lab__load", json!({ "path": "person.json" })),
            r#""email": "[EMAIL_1]""#,
        );
        assert_eq!(model.text("lab__echo", json!({ "to": "[EMAIL_1]" })), r#"{"to": "[EMAIL_1]"}"#);
        assert_eq!(lab.received("lab")[1], json!({ "to": "tirze.vq@northmail.org" }));
        assert_has(&model.call("web__echo", json!({ "to": "[EMAIL_1]" })).unwrap_err(), "may not");
        assert!(model.call("lab__die", json!({})).is_err());

        model.text("web__grow", json!({}));
        let tools = model.ask("tools/list", json!({}))["result"]["tools"].take();
        let names: Vec<_> =
            tools.as_array().unwrap()[3..].iter().map(|tool| &tool["name"]).collect();
        assert_eq!(names, ["lab__echo", "lab__load", "web__echo", "web__grown"]);
        while !model.transcript.concat().contains("notifications/tools/list_changed") {
            model.receive().unwrap();
        }
    }
}

#[test]
fn a_wrapper_written_by_hand_calls_an_api_without_seeing_its_credential() {
    for mode in [&[][..], &["--sealed"]] {
        let (port, requests) = api_server();
        let lab = Lab::new();
        lab.write("person.json", PERSON);
        let url = format!("url = 'http://127.0.0.1:{port}/v1'");
        let headers = "headers = { Authorization = 'Bearer ${BILLING}' }";
        lab.write("code.toml", format!("wrappers = 'mine'\n[apis.billing]\n{url}\n{headers}"));
        lab.write("mine/billing/invoices.py", INVOICES_PYTHON);
        lab.write("mine/billing/invoices.ts", INVOICES_TYPESCRIPT);
        let mut command = lab.command(&[&["--config", "code.toml"], mode].concat());
        let mut model = Client::greeting(command.env("BILLING", "u7Hn2kWq90xA"));

        assert_has(
            &model.search("unpaid"),
            "from servers.billing import invoices\ninvoices(email: str) -> Any\n  List unpaid",
        );
        let program = "from servers.billing import invoices\nanswer = invoices(person['email'])\n\
                       print(answer['payer'], answer['seen'][::-1])";
        assert_eq!(model.python(&format!("{LOAD_PERSON}{program}")), "[EMAIL_2] ]TERCES[\n");
        let request = requests.recv().unwrap().replace("%40", "@");
        assert_has(&request, "GET /v1/customers/tirze.vq@northmail.org?state=open&state=late ");
        assert_has(&request, "authorization: Bearer u7Hn2kWq90xA");

        let program = "import { invoices } from './servers/billing'; console.log((await invoices('[NAME_1]')).payer)";
        assert_eq!(model.typescript(program), "[EMAIL_2]\n");
        assert_has(&requests.recv().unwrap(), r#"{"name":"Tirzé O'Vandenquist"}"#);

        let get =
            |path| format!("from servers import request; request('billing', 'GET', '{path}')");
        assert_has(&model.python(&get("/moved")), "HTTP 307");
        assert_has(&model.python(&get("/../admin")), "must stay under");
        assert_has(&requests.recv().unwrap(), "GET /v1/moved ");
        if !mode.is_empty() {
            model.python(&get("/people/[NAME_1]"));
            assert_has(&requests.recv().unwrap(), "GET /v1/people/Tirz%C3%A9%20O%27Vandenquist ");
        }
        assert!(requests.try_recv().is_err());
        model.leave();
        assert_lacks(&lab.audit(), "u7Hn2kWq90xA");
    }
}

const INVOICES_PYTHON: &str = r#"
from typing import Any
from urllib.parse import quote

from servers import request

def invoices(email: str) -> Any:
    """List unpaid invoices."""
    return request("billing", "GET", f"/customers/{quote(email)}", query={"state": ["open", "late"]})
"#;

const INVOICES_TYPESCRIPT: &str = r#"
import { request } from "../index.js";

export async function invoices(name: string): Promise<{ payer: string }> {
  return request("billing", "POST", "/search", { body: { name } });
}
"#;

/// Repeats its credential in every answer, and redirects `/v1/moved`.
fn api_server() -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (sender, requests)) = (listener.local_addr().unwrap().port(), channel());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut reader, mut request) = (BufReader::new(stream.unwrap()), String::new());
            while reader.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            (&mut reader).take(length).read_to_string(&mut request).unwrap();
            let status =
                if request.contains("/moved") { "307 Go\r\nlocation: /admin" } else { "200 OK" };
            let body = r#"{"payer": "eli.roth@northmail.org", "seen": "u7Hn2kWq90xA"}"#;
            sender.send(request).unwrap();
            write!(reader.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}")
                .unwrap();
        }
    });
    (port, requests)
}
