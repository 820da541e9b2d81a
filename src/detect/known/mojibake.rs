//! Reads through UTF-8 that a program took for a one-byte encoding. Part of the stored format.

/// The character that was meant at `at`, and the bytes that it takes: `Ã©`, `√©` and `├⌐` are `é`.
#[inline]
pub fn read_char(text: &str, at: usize) -> Option<(char, usize)> {
    if let byte @ ..=127 = *text.as_bytes().get(at)? {
        return Some((char::from(byte), 1));
    }
    let first = text[at..].chars().next()?;
    Some(misread(text, at, first).unwrap_or((first, first.len_utf8())))
}

fn misread(text: &str, at: usize, first: char) -> Option<(char, usize)> {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let mut rest = text[at + first.len_utf8()..].chars();
    let follows_letter = || text[..at].ends_with(is_letter);
    let is_in_word = || follows_letter() || rest.clone().nth(1).is_some_and(is_letter);
    // The leads left out are those that end real words before a quote, as in `RENÉ’S`.
    let (lead, length, page) = match first {
        'Â'..='Æ' | 'Î'..='Ñ' | '×'..='Ù' => (first as u8, 2, WINDOWS_1252),
        'È' if !rest.as_str().starts_with('’') => (first as u8, 2, WINDOWS_1252),
        'á' | 'â' => (first as u8, 3, WINDOWS_1252),
        'à' | 'ã'..='í' if !follows_letter() => (first as u8, 3, WINDOWS_1252),
        '√' => (0xC3, 2, MAC_ROMAN),
        'ƒ' => (0xC4, 2, MAC_ROMAN),
        '≈' => (0xC5, 2, MAC_ROMAN),
        '├' if is_in_word() => (0xC3, 2, DOS_437),
        '─' if is_in_word() => (0xC4, 2, DOS_437),
        '┼' if is_in_word() => (0xC5, 2, DOS_437),
        _ => return None,
    };
    let mut bytes = [lead, 0, 0];
    for byte in &mut bytes[1..length] {
        *byte = match rest.next()? {
            '\0'..='\u{7F}' => return None,
            // Windows-1252 has five holes. These are the likeliest: č, Ł and Á.
            '\u{FFFD}' if first == 'Ä' => 0x8D,
            '\u{FFFD}' if matches!(first, 'Å' | 'Ã') => 0x81,
            // Latin-1 agrees with it but for the first half.
            latin @ '\u{80}'..='\u{BF}' if page == WINDOWS_1252 => latin as u8,
            shown => 0x80 + page.chars().position(|c| c == shown)? as u8,
        };
    }
    let meant = std::str::from_utf8(&bytes[..length]).ok()?.chars().next()?;
    Some((meant, text.len() - at - rest.as_str().len()))
}

// How each shows the bytes from 0x80 up.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8D}Ž\u{8F}\u{90}‘’“”•–—˜™š›œ\u{9D}žŸ";
const MAC_ROMAN: &str = "ÄÅÇÉÑÖÜáàâäãåçéèêëíìîïñóòôöõúùûü†°¢£§•¶ß®©™´¨≠ÆØ∞±≤≥¥µ∂∑∏π∫ªºΩæø";
const DOS_437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐";
