//! A long text in pieces, each with enough of what came before to be understood.
//!
//! Findings take several times the memory of the rows that they are in, so a text of many megabytes is
//! not scanned whole. A piece is read after the lines that may be its table's header.

/// Whole lines of a text.
pub struct Piece {
    /// Earlier lines, to be read for context, and then the piece itself.
    pub text: String,
    /// Where the piece itself starts in `text`.
    pub start: usize,
}

#[derive(Default)]
pub struct Lookback {
    /// The first lines of all.
    head: String,
    /// The last empty line, and the lines that follow it.
    section: String,
    /// The lines just before.
    tail: String,
}

impl Lookback {
    /// The size of a piece, give or take a line.
    pub const PIECE: usize = 4 << 20;

    /// Puts the next lines of the text in their context.
    pub fn frame(&mut self, lines: &str) -> Piece {
        let text = [self.head.as_str(), &self.section, &self.tail, lines].concat();
        if self.head.is_empty() {
            self.head = opening(lines).to_owned();
        }
        let near_end = lines.ceil_char_boundary(lines.len().saturating_sub(CONTEXT));
        let tail = lines[near_end..].split_once('\n').map_or("", |(_, tail)| tail);
        let body = &lines[..lines.len() - tail.len()];
        let empty_line = |ending: &str| memchr::memmem::rfind(body.as_bytes(), ending.as_bytes());
        if let Some(before) = empty_line("\n\n").max(empty_line("\n\r\n")) {
            self.section = opening(&body[before + 1..]).to_owned();
        }
        self.tail = tail.to_owned();
        Piece { start: text.len() - lines.len(), text }
    }
}

/// The lines of `text`, about [`Lookback::PIECE`] bytes at a time.
pub fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let beyond = text.as_bytes().get(Lookback::PIECE..).unwrap_or_default();
        let end = memchr::memchr(b'\n', beyond).map_or(text.len(), |at| Lookback::PIECE + at + 1);
        let lines;
        (lines, text) = text.split_at(end);
        (!lines.is_empty()).then_some(lines)
    })
}

/// The first few whole lines, and at least two, since a header may be very wide.
fn opening(text: &str) -> &str {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).enumerate();
    let kept = ends.take_while(|&(line, end)| end <= CONTEXT || (line < 2 && end <= WIDEST_HEADER));
    &text[..kept.last().map_or(0, |(_, end)| end)]
}

const CONTEXT: usize = 4096;
const WIDEST_HEADER: usize = 1 << 20;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_comes_after_the_headers_above_it() {
        let rows = "1,Zoé Vandenquist\n".repeat(250_000);
        let text = format!(
            "id,product\n1,Lamp\n{}\nid,full_name\n{rows}{rows}2,last",
            "2,Desk\n".repeat(9000)
        );
        let mut lookback = Lookback::default();
        let pieces: Vec<_> = split(&text).map(|lines| lookback.frame(lines)).collect();
        assert_eq!(pieces.len(), 3);
        assert!(pieces.iter().map(|piece| &piece.text[piece.start..]).collect::<String>() == text);
        for context in pieces[1..].iter().map(|piece| &piece.text[..piece.start]) {
            let (first, second) = context.split_once("\n\nid,full_name\n").unwrap();
            assert!(
                first.starts_with("id,product\n")
                    && second.lines().all(|line| line == "1,Zoé Vandenquist")
            );
        }
    }
}
