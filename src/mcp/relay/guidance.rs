//! What the model is told about placeholders, once: in the instructions and on tools that take code.

use crate::json::{self, Edits, Value};

pub const GUIDANCE: &str = "Personal data in this server's results is replaced by placeholders such as [EMAIL_1], \
[PHONE_1] and [NAME_1]. The same placeholder always stands for the same text. Write one exactly as it stands, \
brackets included, in an argument or inside a string literal in code, and the server gets the real value, \
correctly quoted. Never invent or renumber one. They become real values only through this server, so a file that \
holds them must be written through it. To debug a value's format, print its shape (its length, or each letter as a \
and each digit as 9), not the value.";

/// Adds a paragraph to the string `key` of `object`, which is made if need be.
pub fn append(edits: &mut Edits, object: Value, key: &str, paragraph: &str) {
    match object.get(key).filter(|text| text.as_str().is_some_and(|text| !text.is_empty())) {
        Some(text) => {
            let end = text.inner_range().end;
            edits.replace(end..end, &json::escape(&format!("\n\n{paragraph}")));
        }
        None => edits.set(object, key, &json::quote(paragraph)),
    }
}
