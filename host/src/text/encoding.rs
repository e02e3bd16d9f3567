//! Reads text however an editor or a shell saved it.

/// Gives the text without a byte-order mark or CRLF, or says what is wrong with it.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
        let text = text.ok().filter(|text| rest.is_empty() && !text.contains('\0'));
        text.ok_or("it is UTF-32, or damaged UTF-16")
    };
    // These texts start with ASCII, so a zero byte gives UTF-16 away even without a byte-order
    // mark.
    let text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, _, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!("line {line} is not UTF-8")
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_crlf_and_utf16_read_as_the_plain_file() {
        let plain = "labels.site = 'Zürich'\n[defaults]\n";
        let marked = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        for text in [plain, &marked] {
            let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
            for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                assert_eq!(decode(bytes).unwrap(), plain);
            }
        }
        assert_eq!(decode(b"a = 1\nb = 'Z\xfcrich'".into()).unwrap_err(), "line 2 is not UTF-8");
        assert!(decode(b"\xff\xfe\0\0a\0\0\0".into()).unwrap_err().contains("UTF-32"));
    }
}
