//! Shortens a tool's text once it is redacted. Cut before, half a value could go unrecognised.

use crate::engine::{Fault, Report};
use crate::json::{self, Document, Edits, Value};

/// Keeps the start and the end of each text block that is over `longest` bytes.
pub fn cut_texts(message: String, longest: usize, report: &mut Report) -> Result<String, Fault> {
    if message.len() <= longest {
        return Ok(message);
    }
    let document = Document::parse(&message, usize::MAX)?;
    let content = document.root().get("result").and_then(|result| result.get("content"));
    let mut edits = Edits::default();
    for block in content.into_iter().flat_map(Value::items).filter_map(|block| block.get("text")) {
        if let Some(text) = block.as_str().filter(|text| text.len() > longest) {
            edits.replace(block.range(), &json::quote(&cut(&text, longest)));
        }
    }
    let message = edits.apply(&message);
    let kept: std::collections::HashSet<&str> = message.split(['[', ']']).collect();
    let shown = std::mem::take(&mut report.shown);
    report.shown.extend(shown.iter().filter(|placeholder| kept.contains(&*placeholder.name())));
    Ok(message)
}

fn cut(text: &str, longest: usize) -> String {
    let mut head = &text[..text.floor_char_boundary(longest * 3 / 4)];
    let mut tail = &text[text.ceil_char_boundary(text.len() - longest / 4)..];
    // At a line's end if one is near, and else anywhere but inside a placeholder.
    let is_near_end = |at: &usize| head.len() - at < NEAR;
    let open = head.rfind(['[', ']']).filter(|&at| head[at..].starts_with('['));
    if let Some(end) = head.rfind('\n').filter(is_near_end).or(open.filter(is_near_end)) {
        head = &head[..end];
    }
    let close = tail.find(['[', ']']).filter(|&at| tail[at..].starts_with(']'));
    let newline = tail.trim_end().find('\n');
    if let Some(start) = newline.filter(|&at| at < NEAR).or(close.filter(|&at| at < NEAR)) {
        tail = &tail[start + 1..];
    }
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}\n[{left_out} bytes left out; print less, or save it to a file]\n{tail}")
}

const NEAR: usize = 200;
