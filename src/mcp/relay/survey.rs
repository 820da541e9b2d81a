//! Sorts the parts of a server's message into what passes, what is scanned and what is withheld.

use super::binary::{self, Payload};
use super::position::{At, Family, is_word};
use crate::engine::{Datum, Fault, Hiding, Pass, Style};
use crate::json::{self, Document, Edits, Shape, Value};

/// Tokenizes JSON that is data throughout, as the relay does a tool's structured result.
pub fn redact_data(pass: &mut Pass, json: &Document) -> Result<String, Fault> {
    redact(pass, json, At::Data)
}

/// Tokenizes the `tools` of a `tools/list` result, leaving their names and their schemas' structure.
pub fn redact_tool_list(pass: &mut Pass, tools: &Document) -> Result<String, Fault> {
    redact(pass, tools, At::Tool)
}

fn redact(pass: &mut Pass, json: &Document, at: At) -> Result<String, Fault> {
    let passes = pass.policy().passes_binary(pass.report.route()) || pass.policy().is_report_only();
    let binary = if passes { Binary::Pass } else { Binary::Withhold };
    let Survey { data, mut edits, .. } = Survey::of(json.root(), at, binary);
    pass.redact_data(json, data, Hiding::Tokenize, &mut edits)?;
    Ok(edits.apply(json.text()))
}

pub struct Survey {
    /// What is to be redacted, in order.
    pub data: Vec<Datum>,
    /// What has been withheld.
    pub edits: Edits,
    binary: Binary,
}

/// What is done with content that cannot be inspected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Pass,
    Withhold,
}

impl Survey {
    pub fn of(message: Value, at: At, binary: Binary) -> Self {
        let mut survey = Self { data: Vec::new(), edits: Edits::default(), binary };
        survey.visit(message, at);
        survey
    }

    fn visit(&mut self, value: Value, at: At) {
        match (value.shape(), at) {
            (_, At::Data) | (Shape::Object, At::Uri | At::Opaque | At::Word) => self.scan(value),
            (Shape::Object, At::Block)
                if matches!(value.get_str("type").as_deref(), Some("tool_use" | "tool_result")) =>
            {
                self.visit_members(value, At::ToolBlock);
            }
            (Shape::Object, _) => self.visit_members(value, at),
            (Shape::Array, _) => value.items().for_each(|item| self.visit(item, at)),
            (Shape::String, At::Uri) => self.take(value, Style::Uri),
            (_, At::Opaque) | (Shape::Number, At::Word | At::Words) => {}
            (Shape::String, At::Word | At::Words)
                if value.as_str().is_some_and(|text| is_word(&text)) => {}
            _ => self.scan(value),
        }
    }

    fn visit_members(&mut self, object: Value, at: At) {
        let first = self.data.len();
        for (key, value) in object.members() {
            let name = key.as_str().unwrap_or_default();
            match (at, &*name) {
                (At::InputRequests, _) => {
                    self.visit(
                        value,
                        At::Message(Family::of(&value.get_str("method").unwrap_or_default())),
                    );
                }
                (At::Block, "data") | (At::Contents, "blob") if value.shape() == Shape::String => {
                    let Some(notice) = self.decode(value, &media_type(object)) else { continue };
                    let notice = json::quote(&notice);
                    if at == At::Block {
                        self.data.truncate(first);
                        return self.edits.replace(
                            object.range(),
                            &format!(r#"{{"type":"text","text":{notice}}}"#),
                        );
                    }
                    self.edits.replace(
                        key.range().start..value.range().end,
                        &format!(r#""text":{notice}"#),
                    );
                    object
                        .get("mimeType")
                        .into_iter()
                        .for_each(|it| self.edits.replace(it.range(), r#""text/plain""#));
                }
                // The digests are of the files before redaction, and a client would reject them after.
                (At::Skill, "resources") => self.edits.replace(value.range(), r#""dynamic""#),
                _ => {
                    let member = at.member(&name);
                    if member.is_none()
                        || (matches!(at, At::Words | At::Schemas) && !is_word(&name))
                    {
                        self.scan(key);
                    }
                    self.visit(value, member.unwrap_or(At::Data));
                }
            }
        }
    }

    /// Takes all of `value` as data.
    fn scan(&mut self, value: Value) {
        // A server may repeat a content block in its structured content.
        let is_media_key = |leaf: Value| leaf.raw() == r#""mimeType""#;
        let mut leaves = value.leaves();
        let mut earlier: [Option<Value>; 5] = [None; 5];
        let mut is_running = false;
        while let Some(leaf) = leaves.next() {
            let follows_key =
                earlier[0].is_some_and(|key| matches!(key.raw(), r#""data""# | r#""blob""#));
            let is_near_type =
                || earlier.into_iter().flatten().chain(leaves.clone().take(3)).any(is_media_key);
            // Base64 has no spaces, which spares most long texts from being unescaped here.
            let text = (!leaf.raw().contains(' ')).then(|| leaf.to_text());
            let is_encoded = text.is_some_and(|text| {
                binary::is_encoded_file(&text)
                    || (follows_key && is_near_type() && binary::is_base64(&text))
            });
            match self.data.last_mut() {
                _ if is_encoded => {
                    if let Some(notice) = self.decode(leaf, "") {
                        self.edits.replace(leaf.range(), &json::quote(&notice));
                    }
                }
                Some(run) if is_running => run.range.end = leaf.range().end,
                _ => self.take(leaf, Style::Text),
            }
            is_running = !is_encoded;
            earlier.rotate_right(1);
            earlier[0] = Some(leaf);
        }
    }

    fn take(&mut self, leaf: Value, style: Style) {
        self.data.push(Datum { range: leaf.range(), style });
    }

    /// Takes the text in a base64 string as data. Returns a notice if it must be withheld instead.
    fn decode(&mut self, string: Value, media_type: &str) -> Option<String> {
        let Payload { text, size } = binary::decode(&string.as_str()?);
        let is_readable = !binary::is_opaque(media_type) || self.binary == Binary::Pass;
        match text.filter(|_| is_readable) {
            Some(text) => self.take(string, Style::Encoded(text, binary::encode)),
            None if self.binary == Binary::Withhold => {
                return Some(binary::notice(media_type, size));
            }
            // Not base64 at all, so it may well be text.
            None if size.is_none() => self.take(string, Style::Text),
            None => {}
        }
        None
    }
}

/// What a block or a resource says that it holds.
fn media_type(object: Value) -> String {
    let kind = object.get_str("type").filter(|kind| matches!(&**kind, "image" | "audio"));
    kind.or_else(|| object.get_str("mimeType")).unwrap_or_default().to_ascii_lowercase()
}
