//! A file's own imports and exports, read without compiling it.

use wasmparser::{Parser, Payload};

#[derive(Default)]
pub struct Outline<'a> {
    pub is_component: bool,
    /// Each import's module or interface, and in a module its name too.
    pub imports: Vec<(&'a str, &'a str)>,
    pub exports: Vec<&'a str>,
    pub(super) describes_its_world: bool,
}

impl<'a> Outline<'a> {
    pub fn of(wasm: &'a [u8]) -> wasmparser::Result<Self> {
        let mut outline = Self { is_component: Parser::is_component(wasm), ..Self::default() };
        let mut depth = 0_usize;
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                // What a component holds is its own affair.
                _ if depth > 1 => {}
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        outline.imports.push(import.map(|import| (import.module, import.name))?);
                    }
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export?.name);
                    }
                }
                Payload::ComponentImportSection(imports) => {
                    for import in imports {
                        outline.imports.push((import?.name.name, ""));
                    }
                }
                Payload::ComponentExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                Payload::CustomSection(section) => {
                    outline.describes_its_world |= section.name().starts_with("component-type");
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Whether it exports the WIT's `source`, which a plain program does not.
    pub fn is_typed(&self) -> bool {
        self.exports_part_of("gaugebox:metrics/source@")
    }

    pub fn takes_events(&self) -> bool {
        self.exports_part_of("gaugebox:metrics/events@")
    }

    /// The first thing that it imports or exports of that version.
    pub(super) fn part_of_wasi_0_3(&self) -> Option<&str> {
        let imports = self.imports.iter().map(|(interface, _)| interface);
        let mut names = imports.chain(&self.exports).copied();
        names.find(|name| name.starts_with("wasi:") && name.contains("@0.3."))
    }

    pub fn exports_part_of(&self, interface: &str) -> bool {
        self.exports.iter().any(|name| name.starts_with(interface))
    }
}
