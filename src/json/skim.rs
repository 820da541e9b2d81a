//! Whom a message was for, when it is too large, too deep or too broken to be parsed.
//!
//! The call that such a message belongs to must still get its error. The id may come last, so the
//! whole message is skimmed, piece by piece, in constant memory.

/// The top-level members that route a JSON-RPC message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    /// The JSON text of `id`.
    pub id: Option<String>,
    pub has_method: bool,
}

#[derive(Default)]
pub struct Skim {
    envelope: Envelope,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the top-level member being read, without white space.
    member: Vec<u8>,
}

impl Skim {
    /// The envelope of a whole message.
    pub fn of(message: &[u8]) -> Envelope {
        let mut skim = Self::default();
        skim.feed(message);
        skim.finish()
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
            } else {
                match byte {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    b',' if self.depth == 1 => self.end_member(),
                    _ => {}
                }
                if byte.is_ascii_whitespace() || b"{}[],".contains(&byte) {
                    continue;
                }
            }
            if self.depth == 1 && self.member.len() < LONGEST_MEMBER {
                self.member.push(byte);
            }
        }
    }

    pub fn finish(mut self) -> Envelope {
        self.end_member();
        self.envelope
    }

    fn end_member(&mut self) {
        self.envelope.has_method |= self.member.starts_with(b"\"method\":");
        if let Some(Ok(id)) = self.member.strip_prefix(b"\"id\":").map(str::from_utf8)
            && super::Document::parse(id, 0).is_ok()
        {
            self.envelope.id = Some(id.to_owned());
        }
        self.member.clear();
    }
}

const LONGEST_MEMBER: usize = 512;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_outer_id_at_any_split() {
        let message = br#"{"result": {"id": 1, "method": "\"}", "x": [[{}]]}, "id" : "a, \"b\""}"#;
        for at in 0..message.len() {
            let mut skim = Skim::default();
            skim.feed(&message[..at]);
            skim.feed(&message[at..]);
            assert_eq!(
                skim.finish(),
                Envelope { id: Some(r#""a, \"b\"""#.into()), has_method: false }
            );
        }
    }

    #[test]
    fn reads_a_message_that_is_cut_short() {
        let envelope = Skim::of(br#"{"id":7,"method":"tools/call","params":{"a":"unfinis"#);
        assert_eq!(envelope, Envelope { id: Some("7".into()), has_method: true });
    }
}
