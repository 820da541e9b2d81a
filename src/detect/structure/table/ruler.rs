//! Where the characters of a line stand on the screen, by each way that printers count.

use unicode_width::UnicodeWidthChar;

/// How a printer measured its cells when it padded them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ruler {
    /// pandas by default, and most format strings.
    Characters,
    /// Terminals, in which a Chinese character is two wide.
    Width,
    /// C's `printf`.
    Bytes,
}

impl Ruler {
    pub const ALL: [Self; 3] = [Self::Characters, Self::Width, Self::Bytes];

    /// Fills `offsets` with the byte offset of the character at each position, and the line's end.
    pub fn measure(self, line: &str, offsets: &mut Vec<usize>) {
        offsets.clear();
        for (at, letter) in line.char_indices() {
            let width = match self {
                Self::Characters => 1,
                Self::Width => letter.width().unwrap_or(1),
                Self::Bytes => letter.len_utf8(),
            };
            offsets.extend(std::iter::repeat_n(at, width));
        }
        offsets.push(line.len());
    }

    /// A line with one byte for each position, which is a space where the line has one.
    pub fn flatten<'a>(self, line: &'a str, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if line.is_ascii() {
            return line.as_bytes();
        }
        let mut offsets = Vec::with_capacity(line.len() + 1);
        self.measure(line, &mut offsets);
        buffer.clear();
        buffer.extend(offsets.iter().filter_map(|&at| line.as_bytes().get(at)));
        buffer
    }
}
