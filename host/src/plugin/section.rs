//! The custom section that holds a plugin's manifest.

use std::ops::Range;

use wasm_encoder::{CustomSection, Section};
use wasmparser::BinaryReader;

use super::diagnostics::{EXPECTED, of_invalid};
use crate::config::{self, Manifest};

const NAME: &str = "gaugebox:manifest";
/// The magic number and the version, which modules and components alike start with.
const HEADER_BYTES: usize = 8;

/// Each text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is empty; {EXPECTED}")]
    Empty,
    #[error("is not WebAssembly; {EXPECTED}")]
    NotWasm,
    #[error("{}", of_invalid(.0))]
    Invalid(#[from] wasmparser::BinaryReaderError),
    #[error("has more than one manifest; `gaugebox pack` leaves one")]
    Doubled,
    #[error("has a bad manifest: {0}")]
    Manifest(#[from] config::Error),
}

/// Gives `None` for a file that has no manifest.
pub fn manifest_of(wasm: &[u8]) -> Result<Option<Manifest>, Error> {
    match find(wasm)?.as_slice() {
        [] => Ok(None),
        [Found { text, .. }] => Ok(Some(Manifest::parse("plugin.toml", text)?)),
        _ => Err(Error::Doubled),
    }
}

/// The file with this manifest in place of any that it had.
pub fn with_manifest(wasm: &[u8], text: &str) -> Result<Vec<u8>, Error> {
    let mut packed = Vec::with_capacity(wasm.len() + text.len());
    let mut kept_from = 0;
    for Found { section, .. } in find(wasm)? {
        packed.extend(&wasm[kept_from..section.start]);
        kept_from = section.end;
    }
    packed.extend(&wasm[kept_from..]);
    CustomSection { name: NAME.into(), data: text.as_bytes().into() }.append_to(&mut packed);
    Ok(packed)
}

struct Found<'a> {
    section: Range<usize>,
    text: &'a [u8],
}

/// Only the top level counts, as what a component is composed of may have manifests of its own.
fn find(wasm: &[u8]) -> Result<Vec<Found<'_>>, Error> {
    match wasm {
        [] => return Err(Error::Empty),
        [0, b'a', b's', b'm', ..] => {}
        _ => return Err(Error::NotWasm),
    }
    let mut reader = BinaryReader::new(wasm, 0);
    reader.read_bytes(HEADER_BYTES)?;
    let mut found = Vec::new();
    while !reader.eof() {
        let start = reader.current_position();
        let is_custom = reader.read_u8()? == 0;
        let mut contents = reader.read_reader()?;
        if is_custom && contents.read_string()? == NAME {
            let text = contents.read_bytes(contents.bytes_remaining())?;
            found.push(Found { section: start..reader.current_position(), text });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(wasm: &[u8]) -> Option<String> {
        manifest_of(wasm).unwrap().map(|manifest| manifest.name)
    }

    #[test]
    fn packing_replaces_the_top_level_manifest_and_nothing_else() {
        let inner = r#"(core module (@custom "gaugebox:manifest" "name = 'inner'"))"#;
        for text in ["(module (func))".into(), format!("(component {inner})")] {
            let bare = wat::parse_str(text).unwrap();
            let once = with_manifest(&bare, "name = 'a'").unwrap();
            let doubled = [&once, &once[bare.len()..]].concat();
            assert_eq!((name(&bare), name(&once)), (None, Some("a".into())));
            assert!(matches!(manifest_of(&doubled), Err(Error::Doubled)));
            let again = with_manifest(&doubled, "name = 'b'").unwrap();
            assert_eq!(again, with_manifest(&bare, "name = 'b'").unwrap());
        }
    }

    #[test]
    fn a_file_that_is_cut_within_a_section_is_refused() {
        let bare = wat::parse_str("(module)").unwrap();
        let packed = with_manifest(&bare, "name = 'a'").unwrap();
        for length in (0..packed.len()).filter(|&length| length != bare.len()) {
            assert!(manifest_of(&packed[..length]).is_err(), "{length}");
        }
    }
}
