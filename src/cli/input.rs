//! A file or standard input, as text, a few megabytes at a time.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::charset::Charset;
use crate::engine::{Lookback, Piece};

pub struct Input {
    reader: Box<dyn Read>,
    name: String,
    /// The longest line.
    limit: usize,
    charset: Option<Charset>,
    unread: Vec<u8>,
    lookback: Lookback,
    is_at_start: bool,
}

impl Input {
    /// Standard input, if there is no path or it is `-`.
    pub fn open(path: Option<&Path>, limit: usize) -> Result<Self> {
        let (reader, name): (Box<dyn Read>, _) = match path.filter(|path| *path != Path::new("-")) {
            Some(path) => (
                open_file(path).with_context(|| format!("cannot read {}", path.display()))?,
                path.display().to_string(),
            ),
            None => (Box::new(io::stdin()), "standard input".to_owned()),
        };
        Ok(Self {
            reader,
            name,
            limit,
            charset: None,
            unread: Vec::new(),
            lookback: Lookback::default(),
            is_at_start: true,
        })
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>> {
        let (charset, length) = loop {
            let read = self.reader.by_ref().take(PIECE).read_to_end(&mut self.unread);
            let is_last =
                (read.with_context(|| format!("cannot read {}", self.name))? as u64) < PIECE;
            if is_last {
                // This clears the progress bar, and spares a terminal a second Ctrl-D.
                self.reader = Box::new(io::empty());
            }
            self.charset = self.charset.or_else(|| Charset::of(&self.unread));
            let Some(charset) = self.charset else {
                bail!(
                    "{} is an image, an archive, an office document or UTF-32: save it as CSV or plain text, in UTF-8",
                    self.name
                );
            };
            match charset.whole_lines(&self.unread) {
                _ if is_last => break (charset, self.unread.len()),
                Some(length) => break (charset, length),
                None if self.unread.len() > self.limit => {
                    bail!(
                        "{} has a line longer than the limit of {} bytes (--max-message)",
                        self.name,
                        self.limit
                    );
                }
                None => {}
            }
        };
        if length == 0 {
            return Ok(None);
        }
        let lines = charset.decode(&self.unread[..length]);
        // UTF-16's byte order mark means nothing in the UTF-8 that comes out.
        let has_mark = std::mem::take(&mut self.is_at_start) && charset != Charset::Narrow;
        let piece = self
            .lookback
            .frame(lines.strip_prefix('\u{feff}').filter(|_| has_mark).unwrap_or(&lines));
        self.unread.drain(..length);
        Ok(Some(piece))
    }
}

/// A large file shows its progress, where standard error is a terminal and standard output is not.
fn open_file(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size < 4 * PIECE || io::IsTerminal::is_terminal(&io::stdout()) {
        return Ok(Box::new(file));
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")
        .map_err(io::Error::other)?;
    Ok(Box::new(
        ProgressBar::new(size)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear)
            .wrap_read(file),
    ))
}

const PIECE: u64 = Lookback::PIECE as u64;

#[cfg(test)]
mod tests {
    use super::*;

    fn input(text: &str, limit: usize) -> (tempfile::NamedTempFile, Input) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let input = Input::open(Some(file.path()), limit).unwrap();
        (file, input)
    }

    #[test]
    fn every_piece_is_whole_lines_under_the_header() {
        for end in ["\n", "\r\n", "\r"] {
            let (header, row) = (format!("id,full_name{end}"), format!("1,Zoé Vandenquist{end}"));
            let text = header.clone() + &row.repeat(500_000) + "2,last";
            let ((_file, mut input), mut pieces) = (input(&text, 5 << 20), Vec::new());
            while let Some(piece) = input.next_piece().unwrap() {
                let mut rows = piece.text.strip_prefix(&header).unwrap().split_inclusive(end);
                assert!(rows.all(|line| line == row || line == "2,last"));
                pieces.push(piece.text[piece.start..].to_owned());
            }
            assert!(pieces.len() == 3 && pieces.concat() == text);
        }
    }

    #[test]
    fn a_line_past_the_limit_is_refused() {
        let (_file, mut input) = input(&"x".repeat(9 << 20), 5 << 20);
        assert!(
            input
                .next_piece()
                .is_err_and(|error| error.to_string().contains("longer than the limit"))
        );
    }
}
