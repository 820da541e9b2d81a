//! A server's messages, on their way to the model.

use std::sync::Arc;

use super::super::head::{INTERNAL_ERROR, Id};
use super::calls::{self, Call, Origin};
use super::guidance;
use super::loosen::{Side, loosen};
use super::position::{At, Family};
use super::survey::{Binary, Survey};
use super::{Draft, Relay, guarded};
use crate::engine::{Fault, Pass, Tool};
use crate::json::{Document, Edits, Value};
use crate::quote::{self, Target};

impl Relay {
    pub(super) fn inbound(&self, message: Value, document: &Document) -> Vec<Draft> {
        let id = message.get("id").and_then(Id::of);
        let method = message.get_str("method");
        let call =
            id.as_ref().filter(|_| method.is_none()).and_then(|id| self.in_flight.lock().close(id));
        let origin =
            call.as_ref().map_or_else(|| self.origin_of(message), |call| call.origin.clone());
        let mut pass = self.pass(
            &origin,
            call.as_ref().map_or(method.as_deref().unwrap_or_default(), |call| &call.method),
        );
        if method.is_none() && call.is_none() && id.is_some() {
            // Nobody asked, so the id is just more of the server's text.
            return vec![Draft::Stray(message.raw().to_owned() + "\n")];
        }
        match guarded(|| self.redact(&mut pass, &origin, document)) {
            Ok(text) => {
                self.remember(message, call.as_ref(), &origin, &pass);
                vec![Draft::client(text, pass.report, call)]
            }
            Err(fault) => self.withhold(pass.report, call, id.filter(|_| method.is_some()), &fault),
        }
    }

    /// Tells whoever waits for a server's message that it will not come.
    pub(super) fn withhold(
        &self,
        mut report: crate::engine::Report,
        call: Option<Call>,
        question: Option<Id>,
        fault: &Fault,
    ) -> Vec<Draft> {
        report.stop(fault.to_string());
        self.record_refusal(&report, "");
        vec![match (call, question) {
            (Some(call), _) => {
                let text = call.failure(&format!(
                    "The server answered, but standin withheld the answer: {fault}."
                ));
                Draft::client(text, report, Some(call))
            }
            (None, Some(id)) => Draft::Server(calls::error(
                Some(&id),
                INTERNAL_ERROR,
                &format!("standin withheld the request: {fault}"),
            )),
            (None, None) => {
                Draft::Notice(format!("a message from the server was withheld: {fault}"))
            }
        }]
    }

    fn redact(
        &self,
        pass: &mut Pass,
        origin: &Origin,
        document: &Document,
    ) -> Result<String, Fault> {
        let is_tool_list = pass.report.method == "tools/list";
        let listed = is_tool_list.then(|| self.read_tools(pass, document));
        let reparsed =
            listed.as_deref().map(|text| Document::parse(text, usize::MAX)).transpose()?;
        let document = reparsed.as_ref().unwrap_or(document);

        let (family, policy) = (Family::of(&pass.report.method), pass.report.policy.clone());
        let passes_binary = policy.passes_binary(origin.route()) || policy.is_report_only();
        let binary = if passes_binary { Binary::Pass } else { Binary::Withhold };
        let Survey { data, mut edits, .. } =
            Survey::of(document.root(), At::Message(family), binary);
        pass.redact_data(document, data, origin.hiding, &mut edits)?;

        if let Some(result) = document.root().get("result").filter(|_| !policy.is_report_only()) {
            if family == Family::Greeting {
                guidance::append(&mut edits, result, "instructions", self.shared.options.guidance);
            }
            for tool in
                tools_of(result).filter(|tool| is_tool_list && takes_code(*tool, pass, self))
            {
                guidance::append(&mut edits, tool, "description", self.shared.options.guidance);
            }
            // A placeholder means something only in its scope, so no shared cache may hold one.
            if !pass.report.shown.is_empty() && result.get("cacheScope").is_some() {
                edits.set(result, "cacheScope", r#""private""#);
            }
        }
        let (redacted, options) = (edits.apply(document.text()), &self.shared.options);
        match options.longest_text.filter(|_| origin.server == options.server) {
            Some(longest) => super::cut::cut_texts(redacted, longest, &mut pass.report),
            None => Ok(redacted),
        }
    }

    /// Notes each tool of an answer to `tools/list` as the server gave it, and shows nothing.
    pub fn learn_tools(&self, answer: Value) {
        for tool in answer.get("result").into_iter().flat_map(tools_of) {
            let schema =
                tool.get("inputSchema").and_then(|schema| serde_json::from_str(schema.raw()).ok());
            let known = Tool {
                description: tool.get_str("description").unwrap_or_default().into(),
                schema: schema.unwrap_or_default(),
            };
            self.shared
                .tools
                .insert(tool.get_str("name").unwrap_or_default().into(), Arc::new(known));
        }
    }

    pub fn knows_tool(&self, name: &str) -> bool {
        self.shared.tools.contains_key(name)
    }

    /// Notes each tool, and returns the list without hidden tools, loosened.
    fn read_tools(&self, pass: &Pass, document: &Document) -> String {
        let mut edits = Edits::default();
        let Some(result) =
            document.root().get("result").filter(|_| !pass.policy().is_report_only())
        else {
            return document.text().to_owned();
        };
        self.learn_tools(document.root());
        for tool in tools_of(result) {
            for (key, side) in [("inputSchema", Side::Input), ("outputSchema", Side::Output)] {
                tool.get(key)
                    .into_iter()
                    .for_each(|schema| edits.replace(schema.range(), &loosen(schema, "", side)));
            }
        }
        if let Some(tools) = result.get("tools") {
            let is_hidden = |name: &str| pass.policy().hides_tool(self.origin(name).route());
            edits
                .remove(tools, |_, tool| tool.get_str("name").is_some_and(|name| is_hidden(&name)));
        }
        edits.apply(document.text())
    }

    /// What a request or a notification is part of.
    fn origin_of(&self, message: Value) -> Origin {
        let param = |name| message.get("params")?.get(name);
        let task = param("taskId")
            .and_then(Value::as_str)
            .and_then(|task| self.shared.tasks.lock().get(&task).cloned());
        let progress = param("progressToken").and_then(Id::of);
        let call =
            || self.in_flight.lock().behind(progress.as_ref()).map(|call| call.origin.clone());
        task.or_else(call).unwrap_or_else(|| self.origin(""))
    }

    /// Keeps what later messages will need of this one.
    fn remember(&self, message: Value, call: Option<&Call>, origin: &Origin, pass: &Pass) {
        let shown = || pass.report.shown.iter();
        if let Some(id) = message.get("id").and_then(Id::of).filter(|_| call.is_none()) {
            let is_sampling = Family::of(&pass.report.method) == Family::Sampling;
            self.in_flight
                .lock()
                .questions
                .insert(id, is_sampling.then(|| Arc::new(shown().collect())));
        }
        let Some(body) = message.get("result").or(message.get("params")) else { return };
        let task = body
            .get("task")
            .unwrap_or(body)
            .get_str("taskId")
            .map(String::from)
            .or(call.and_then(|it| it.task.clone()));
        if let Some(task) = task.as_ref().filter(|_| pass.report.method == "tools/call") {
            self.shared.tasks.lock().insert(task.clone(), origin.clone());
        }
        if body.get("inputRequests").is_some() {
            let (round, mut rounds) =
                (calls::round(task.as_deref(), &origin.tool, body), self.shared.rounds.lock());
            // Two calls to one tool can be in the same round.
            let earlier =
                rounds.get(&round).into_iter().flat_map(|earlier| earlier.iter().copied());
            let all = Arc::new(earlier.chain(shown()).collect());
            rounds.insert(round, all);
        }
    }
}

fn tools_of(result: Value) -> impl Iterator<Item = Value> {
    result.get("tools").into_iter().flat_map(Value::items)
}

fn takes_code(tool: Value, pass: &Pass, relay: &Relay) -> bool {
    let name = tool.get_str("name").unwrap_or_default();
    let properties = tool.get("inputSchema").and_then(|schema| schema.get("properties"));
    let arguments: Vec<_> = properties
        .into_iter()
        .flat_map(Value::members)
        .filter_map(|(key, _)| key.as_str())
        .collect();
    let arguments: Vec<_> = arguments.iter().map(|argument| &**argument).collect();
    let is_set = |argument: &&str| {
        pass.policy().target(relay.origin(&name).route(), &[argument], Target::Value)
            != Target::Value
    };
    quote::takes_code(&name, &arguments) || arguments.iter().any(is_set)
}
