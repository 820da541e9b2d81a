//! Bytes to text, as programs print them and spreadsheets save them.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    /// UTF-8, in which any byte that is not valid is read as Windows-1252.
    Narrow,
    Utf16Le,
    Utf16Be,
}

impl Charset {
    /// The charset of a text that starts with `head`. `None` for a known binary format, and for
    /// UTF-32, which would pass for UTF-16 with a NUL after each letter.
    pub fn of(head: &[u8]) -> Option<Self> {
        let pairs = head[..head.len().min(512)].as_chunks::<2>().0;
        // Without a byte order mark, UTF-16 shows in the zero half of each Latin letter.
        let is_zero = |half: usize| {
            let zeros = pairs.iter().filter(|pair| pair[half] == 0 && pair[1 - half] != 0).count();
            pairs.len() >= 4 && zeros * 4 >= pairs.len() * 3
        };
        match head {
            _ if is_binary_format(head) => None,
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => None,
            [0xff, 0xfe, ..] => Some(Self::Utf16Le),
            [0xfe, 0xff, ..] => Some(Self::Utf16Be),
            _ if is_zero(1) => Some(Self::Utf16Le),
            _ if is_zero(0) => Some(Self::Utf16Be),
            _ => Some(Self::Narrow),
        }
    }

    /// A byte order mark is kept, as U+FEFF.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Utf16Le => UTF_16LE.decode_without_bom_handling(bytes).0,
            Self::Utf16Be => UTF_16BE.decode_without_bom_handling(bytes).0,
            Self::Narrow => str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
                let mut text = String::with_capacity(bytes.len());
                for chunk in bytes.utf8_chunks() {
                    text.push_str(chunk.valid());
                    text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
                }
                text.into()
            }),
        }
    }

    /// The length of the whole lines at the start of `bytes`, which may end in LF, CRLF or CR.
    pub fn whole_lines(self, bytes: &[u8]) -> Option<usize> {
        let (feed, carriage): (&[u8], &[u8]) = match self {
            Self::Narrow => (b"\n", b"\r"),
            Self::Utf16Le => (b"\n\0", b"\r\0"),
            Self::Utf16Be => (b"\0\n", b"\0\r"),
        };
        // A CR at the very end may be half of a CRLF.
        let mut units = bytes.strip_suffix(carriage).unwrap_or(bytes).chunks_exact(feed.len());
        units.rposition(|unit| unit == feed || unit == carriage).map(|at| (at + 1) * feed.len())
    }
}

/// Whether `head` opens an image, a sound, an archive, an office document or a database.
pub fn is_binary_format(head: &[u8]) -> bool {
    const SIGNATURES: [&[u8]; 14] = [
        b"\x89PNG\r\n",
        b"\xff\xd8\xff",
        b"GIF87a",
        b"GIF89a",
        b"%PDF-1.",
        b"%PDF-2.",
        b"PK\x03\x04",
        b"\x1f\x8b\x08",
        b"\x28\xb5\x2f\xfd",
        b"\xfd7zXZ\0",
        b"\xd0\xcf\x11\xe0",
        b"SQLite format 3\0",
        b"PAR1\x15",
        b"OggS\0",
    ];
    let is_riff =
        head.starts_with(b"RIFF") && matches!(head.get(8..12), Some(b"WEBP" | b"WAVE" | b"AVI "));
    is_riff || SIGNATURES.iter().any(|signature| head.starts_with(signature))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_spreadsheets_save() {
        let text = "name\r\nZoé Ċ\r\nrest";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            let charset = Charset::of(bytes).unwrap();
            assert_eq!(
                charset.decode(&bytes[..charset.whole_lines(bytes).unwrap()]),
                "name\r\nZoé Ċ\r\n"
            );
        }
        assert_eq!(Charset::Narrow.decode(b"Zo\xe9 O\x92Neil, Zo\xc3\xa9"), "Zoé O’Neil, Zoé");
        assert_eq!(Charset::of(b"PK\x03\x04\x14\0"), None);
        assert_eq!(Charset::of(b"\xff\xfe\0\0a\0\0\0"), None);
    }

    #[test]
    fn a_line_may_end_in_cr_but_a_crlf_is_never_split() {
        assert_eq!(Charset::Narrow.whole_lines(b"a\rb\rc"), Some(4));
        assert_eq!(Charset::Narrow.whole_lines(b"a\r\nb\r"), Some(3));
        assert_eq!(Charset::Utf16Le.whole_lines(b"a\0\r\0b\0\r\0"), Some(4));
        assert_eq!(Charset::Narrow.whole_lines(b"a\r"), None);
    }
}
