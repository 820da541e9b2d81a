//! YAML's scalars: plain, quoted and block.

use super::escapes::Escapes;
use super::place::{self, Advice, Scan, Site, Spelling};
use super::place::{line_end, skip, skip_doubled, skip_escaped, start_of};
use super::{Target, shape};

pub fn scan(text: &[u8], target: Target) -> Scan<Place> {
    let mut scan = Scan::new();
    let mut at = start_of(text);
    let mut line = at;
    // The column of the key or dash that the next scalar belongs to.
    let mut parent = 0;
    let mut flow = 0_usize;
    let is_blank = |at: usize| text.get(at).is_none_or(u8::is_ascii_whitespace);
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'\n' => line = at,
            b' ' | b'\t' | b'\r' => {}
            b'-' | b'?' if is_blank(at) => parent = start - line,
            b':' if is_blank(at) || flow > 0 => {}
            b',' if flow > 0 => {}
            b'[' | b'{' => flow += 1,
            b']' | b'}' => flow = flow.saturating_sub(1),
            b'&' | b'!' if !is_blank(at) => at = skip(text, at, |it| it.is_ascii_graphic()),
            b'#' => {
                at = line_end(text, start);
                scan.claim(text, start..at, Place::Comment);
            }
            b'"' | b'\'' => {
                let (end, place) = match byte {
                    b'"' => (skip_escaped(text, at, |rest| rest[0] == b'"'), Place::Double),
                    _ => (skip_doubled(text, at, byte), Place::Single),
                };
                scan.unfinished |= end == text.len();
                scan.claim_quoted(text, at..end, usize::from(end < text.len()), place);
                at = end + 1;
                parent = if text.get(at) == Some(&b':') { start - line } else { parent };
            }
            b'|' | b'>' if flow == 0 => {
                let body = line_end(text, start);
                scan.claim(text, start..body, Place::Comment);
                let (end, indent) = block(text, body, parent);
                scan.claim(text, body..end, Place::Block { indent, folds: byte == b'>' });
                at = end;
            }
            _ => {
                let ends = |at: usize| match text[at] {
                    b'\n' | b'\r' => true,
                    b':' => is_blank(at + 1),
                    b'#' => is_blank(at - 1),
                    b',' | b'[' | b']' | b'{' | b'}' => flow > 0,
                    _ => false,
                };
                at = (at..text.len()).find(|&at| ends(at)).unwrap_or(text.len());
                let is_key = text.get(at) == Some(&b':');
                let end = start + text[start..at].trim_ascii_end().len();

                let is_inline = !text[line..start].trim_ascii().is_empty();
                let place = match flow {
                    // An edit that starts with an indented line of text starts inside a block.
                    0 if target.is_fragment()
                        && !is_key
                        && !is_inline
                        && line == 0
                        && start > 0 =>
                    {
                        Place::Block { indent: start, folds: false }
                    }
                    0 => Place::Plain,
                    _ => Place::Flow,
                };
                // More deeply indented lines that are not keys go on with a value.
                let continued = if is_key || flow > 0 || !is_inline || !is_blank(at) {
                    at
                } else {
                    block(text, at, parent).0
                };
                match text[at..continued].trim_ascii() {
                    [] | [b'#', ..] => scan.claim(text, start..end, place),
                    _ => {
                        scan.claim(text, start..continued, Place::Continued);
                        at = continued;
                    }
                }
                parent = if is_key { start - line } else { parent };
            }
        }
    }
    scan
}

pub enum Place {
    Comment,
    Double,
    Single,
    Plain,
    /// Plain, inside brackets or braces.
    Flow,
    /// Plain, over several lines.
    Continued,
    Block {
        indent: usize,
        folds: bool,
    },
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let is_odd =
            |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
        match *self {
            Self::Comment => shape::in_line_comment(value),
            Self::Double => Escapes::Yaml.spell(value, "\"", site),
            Self::Single => {
                shape::only_if(!value.contains(is_odd), &value.replace('\'', "''"), QUOTE)
            }
            Self::Plain | Self::Flow | Self::Continued => {
                let starts = site.before.is_empty();
                let opens = value.starts_with(|c| " ,[]{}#&*!|>'\"%@`".contains(c))
                    || ["- ", "? ", "---", "..."].iter().any(|it| value.starts_with(it))
                    || matches!(value, "-" | "?" | "");
                let splits = value.contains(": ")
                    || value.contains(" #")
                    || value.starts_with(['#', ' ', ':'])
                    || value.ends_with([':', ' '])
                    || (matches!(self, Self::Flow)
                        && value.contains([',', '[', ']', '{', '}', '?']));
                shape::only_if(!(starts && opens || splits || value.contains(is_odd)), value, QUOTE)
            }
            Self::Block { indent, folds } => {
                let margin = " ".repeat(indent);
                let is_indented =
                    value.lines().skip(1).all(|it| it.is_empty() || it.starts_with(&margin));
                let starts_block =
                    site.before.trim_ascii_start().is_empty() && value.starts_with([' ', '\n']);
                match value.replace("\r\n", "").contains(|c| is_odd(c) && c != '\n' && c != '\t')
                    || starts_block
                    || value.ends_with('\n')
                {
                    true => Err(QUOTE),
                    // It was read from such a block, margins and all.
                    false if is_indented => Ok(value.to_owned()),
                    false if folds => Err(QUOTE),
                    false => Ok(value.replace('\n', &format!("\n{margin}"))),
                }
            }
        }
    }

    fn other_quotes(&self) -> Vec<(&'static str, Self)> {
        match self {
            Self::Single | Self::Plain | Self::Flow => vec![("\"", Self::Double)],
            _ => Vec::new(),
        }
    }
}

/// From the end of a line, the end of the lines indented beyond `parent`, and their indent.
fn block(text: &[u8], mut end: usize, parent: usize) -> (usize, usize) {
    let mut indent = None;
    end = line_end(text, end);
    while end < text.len() {
        let first = skip(text, end + 1, |byte| byte == b' ');
        if !matches!(text.get(first), None | Some(b'\n' | b'\r')) {
            let depth = first - end - 1;
            if depth <= parent {
                break;
            }
            indent.get_or_insert(depth);
        }
        end = line_end(text, first);
    }
    (end, indent.unwrap_or(parent + 1))
}

const QUOTE: Advice = "holds characters that YAML would read as structure. Write its whole scalar \
    in double quotes.";
