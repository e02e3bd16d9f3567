//! Plugins written as WebAssembly text, around `tests/guests/bare.wat`.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use super::repository;

/// `items` go in the module, and `body` in its `get-metrics`. It has four pages of memory.
pub fn plugin(items: &str, body: &str) -> Vec<u8> {
    let text = include_str!("../guests/bare.wat").replace("ITEMS", items).replace("BODY", body);
    let mut module = wat::parse_str(text).unwrap();
    let mut wit = wit_parser::Resolve::new();
    let (package, _) = wit.push_dir(repository().join("wit")).unwrap();
    let world = wit.select_world(&[package], Some("plugin")).unwrap();
    embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

pub fn spinning_at_instantiation() -> Vec<u8> {
    plugin("(func $spin (loop br 0)) (start $spin)", "")
}

/// Grows two more memories, each by so many pages.
pub fn growing(pages: [u32; 2]) -> Vec<u8> {
    let grow = |memory, pages| format!("(drop (memory.grow ${memory} (i32.const {pages})))");
    plugin("(memory $a 0) (memory $b 0)", &(grow("a", pages[0]) + &grow("b", pages[1])))
}

/// Reports up to 8,192 warnings, which are all the same 64 KiB of its memory.
pub fn aliasing(warnings: u32) -> Vec<u8> {
    plugin(
        "",
        &format!(
            "(loop
               (i32.store offset=65536 (local.get $i) (i32.const 131072))
               (i32.store offset=65540 (local.get $i) (i32.const 65536))
               (local.tee $i (i32.add (local.get $i) (i32.const 8)))
               (br_if 0 (i32.lt_u (i32.const 65536))))
             (i32.store (i32.const 20) (i32.const 65536))
             (i32.store (i32.const 24) (i32.const {warnings}))"
        ),
    )
}

/// Also instantiates a module of globals, which take 5 bytes each, so many times.
pub fn instantiating(times: usize, globals: usize) -> Vec<u8> {
    let globals = "(global i32 (i32.const 0))".repeat(globals);
    let instances = "(core instance (instantiate 0))".repeat(times);
    let inner = wat::parse_str(format!("(component (core module {globals}) {instances})")).unwrap();
    // A section with that component, which is the second, and a section that instantiates it.
    [plugin("", ""), section(4, &inner), section(5, &[1, 0, 1, 0])].concat()
}

/// Its header is 6 bytes.
pub fn section(id: u8, contents: &[u8]) -> Vec<u8> {
    let length = (0..5).map(|place| {
        (contents.len() >> (7 * place)) as u8 & 0x7f | if place < 4 { 0x80 } else { 0 }
    });
    [id].into_iter().chain(length).chain(contents.iter().copied()).collect()
}

/// Small and valid, but each of its locals is live through each of its loops, so that the work of
/// compiling it grows with the square of `size`.
pub fn costly(size: usize) -> Vec<u8> {
    let each = |text: fn(usize) -> String| (0..size).map(text).collect::<String>();
    let locals = " i32".repeat(size);
    let fill = each(|n| format!("(local.set {n} (i32.load offset={n} (i32.const 0)))"));
    let loops = each(|n| format!("(loop (br_if 0 (local.tee {n} (i32.load (local.get {n})))))"));
    let spill = each(|n| format!("(i32.store offset={n} (i32.const 0) (local.get {n}))"));
    plugin(&format!(r#"(func (export "costly") (local{locals}) {fill} {loops} {spill})"#), "")
}

/// A plain program that prints this, and needs no config.
pub fn printing(text: &str) -> Vec<u8> {
    let length = text.len();
    let module = format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 16) {text:?})
        (func (export "_start")
            (i32.store (i32.const 0) (i32.const 16))
            (i32.store (i32.const 4) (i32.const {length}))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    );
    wat::parse_str(module).unwrap()
}
