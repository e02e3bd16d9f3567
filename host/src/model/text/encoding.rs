//! Reads text however an editor or a shell saved it.

/// Each has the number of the first line that is at fault.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NotText {
    #[error("line {0} is not UTF-8")]
    Malformed(usize),
    #[error("line {0} holds a NUL, as UTF-16 without a byte-order mark does, or UTF-32")]
    Nul(usize),
}

/// Takes UTF-8, or UTF-16 with a byte-order mark. Gives the text without that mark or CRLF.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |character| Some(text[..text.find(character)?].matches('\n').count() + 1);
    match line_of('\0') {
        Some(line) => Err(NotText::Nul(line)),
        None if is_malformed => Err(NotText::Malformed(line_of('\u{fffd}').unwrap_or(1))),
        None => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
    }
}

/// The same, for a text in which a bad byte should cost only its own place.
pub fn decode_lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "labels.site = 'Zürich'\n[defaults]\n";

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes]
            .map(|unit| text.encode_utf16().flat_map(unit).collect())
    }

    #[test]
    fn byte_order_marks_crlf_and_utf16_read_as_the_plain_file() {
        let marked = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
        for bytes in utf16(&marked).into_iter().chain([marked.into(), PLAIN.into()]) {
            assert_eq!(decode(&bytes).unwrap(), PLAIN);
        }
    }

    #[test]
    fn any_other_encoding_is_refused_with_its_line() {
        assert_eq!(decode(b"a = 1\nb = 'Z\xfcrich'"), Err(NotText::Malformed(2)));
        let utf32 = b"\xff\xfe\0\0a\0\0\0".to_vec();
        for bytes in utf16(PLAIN).into_iter().chain([utf32]) {
            assert_eq!(decode(&bytes), Err(NotText::Nul(1)));
        }
    }
}
