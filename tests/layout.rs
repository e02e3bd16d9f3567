//! The host's modules import each other in one direction only. `docs/development.md` has the map.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each may import only those before it.
const LAYERS: [&str; 10] = [
    "model", "sys", "config", "sandbox", "plugin", "snapshot", "collect", "export", "daemon", "cli",
];

type ModulePath = Vec<String>;

/// The code of each module, without its comments and its tests.
fn modules() -> BTreeMap<ModulePath, String> {
    fn read(folder: &Path, parent: &[String], modules: &mut BTreeMap<ModulePath, String>) {
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let mut path = parent.to_vec();
            path.push(file.file_stem().unwrap().to_str().unwrap().into());
            if path.last().unwrap() == "tests" {
                continue;
            } else if file.is_dir() {
                read(&file, &path, modules);
            } else if file.extension().is_some_and(|extension| extension == "rs") {
                path.pop_if(|name| name == "mod");
                let text = fs::read_to_string(file).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code = lines.filter(|line| !line.trim_start().starts_with("//"));
                modules.insert(path, code.collect::<Vec<_>>().join("\n"));
            }
        }
    }
    let mut modules = BTreeMap::new();
    read(&support::repository().join("host/src"), &[], &mut modules);
    modules.retain(|path, _| !["lib", "main"].contains(&&*path[0]));
    modules
}

/// Reads the path or the tree of paths that `text` starts with, and moves past it.
fn take_paths(text: &mut &str) -> Vec<ModulePath> {
    *text = text.trim_start();
    if let Some(rest) = text.strip_prefix('{') {
        *text = rest;
        let mut paths = Vec::new();
        loop {
            paths.extend(take_paths(text));
            let (item_end, rest) = text.split_at(text.find([',', '}']).unwrap() + 1);
            *text = rest;
            if item_end.ends_with('}') {
                return paths;
            }
        }
    }
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    *text = rest.strip_prefix("::").unwrap_or(rest);
    let endings = if rest.starts_with("::") { take_paths(text) } else { vec![Vec::new()] };
    endings.into_iter().map(|ending| [vec![name.to_owned()], ending].concat()).collect()
}

/// The paths in `code` that begin at one of `starts`.
fn paths_from(code: &str, starts: &[&str]) -> Vec<ModulePath> {
    let places = starts.iter().flat_map(|start| code.match_indices(start)).map(|(at, _)| at);
    let is_first = |&at: &usize| !code[..at].ends_with(|c: char| c == ':' || c.is_alphanumeric());
    places.filter(is_first).flat_map(|at| take_paths(&mut &code[at..])).collect()
}

/// The module that defines what `path` names when `from` writes it.
fn resolve(modules: &BTreeMap<ModulePath, String>, from: &[String], path: &[String]) -> ModulePath {
    let mut module = from.to_vec();
    for name in path {
        match &**name {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            _ if modules.contains_key(&[&module[..], std::slice::from_ref(name)].concat()) => {
                module.push(name.clone())
            }
            // A parent may only pass on an item of one of its children.
            _ => {
                let uses = modules[&module].split("use ").skip(1);
                let mut passed_on = uses.flat_map(|mut text| take_paths(&mut text));
                let origin = passed_on.find(|path| path.len() > 1 && path.last() == Some(name));
                let is_child =
                    |path: &ModulePath| modules.contains_key(&[&module[..], &path[..1]].concat());
                return origin
                    .filter(is_child)
                    .map_or(module.clone(), |path| resolve(modules, &module, &path));
            }
        }
    }
    module
}

/// Each module with one that it imports.
fn imports() -> BTreeSet<(ModulePath, ModulePath)> {
    let modules = modules();
    let mut imports = BTreeSet::new();
    for (module, code) in &modules {
        for path in paths_from(code, &["crate::", "super::"]) {
            imports.insert((module.clone(), resolve(&modules, module, &path)));
        }
    }
    imports
}

#[test]
fn each_top_level_module_imports_only_those_before_it() {
    let layer = |path: &[String]| {
        let found = LAYERS.iter().position(|layer| *layer == path[0]);
        found.unwrap_or_else(|| panic!("give `{}` a place in LAYERS", path[0]))
    };
    let imports = imports();
    assert!(imports.len() > 400, "only {} imports were found", imports.len());
    for (from, to) in imports {
        let knows_no_plugins = ["snapshot", "export"].contains(&&*from[0]);
        let is_forbidden = knows_no_plugins && ["sandbox", "plugin"].contains(&&*to[0]);
        assert!(layer(&to) <= layer(&from) && !is_forbidden, "{from:?} imports {to:?}");
    }
}

#[test]
fn only_plugin_and_sandbox_know_wasmtime() {
    let knows =
        |code: &str| ["wasmtime::", "wasmtime_wasi::"].iter().any(|name| code.contains(name));
    let knowing = modules().into_iter().filter(|(_, code)| knows(code));
    let top_level: BTreeSet<_> = knowing.map(|(path, _)| path[0].clone()).collect();
    assert_eq!(Vec::from_iter(top_level), ["plugin", "sandbox"]);
}

/// An import counts between the two siblings under which its ends are, so a parent and its
/// children are free to use each other.
#[test]
fn no_siblings_within_the_sandbox_form_a_circle() {
    let mut edges = BTreeSet::new();
    for (from, to) in imports().into_iter().filter(|(from, _)| from[0] == "sandbox") {
        if let Some(fork @ 1..) = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs) {
            edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
        }
    }
    assert!(edges.len() > 40, "only {} imports were found", edges.len());
    // What imports nothing is in no circle. Taking those away in turn leaves only circles.
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
        if edges.extract_if(.., |(_, to)| !importers.contains(to)).count() == 0 {
            break;
        }
    }
    assert_eq!(edges, BTreeSet::new());
}

#[test]
fn a_script_runs_every_suite() {
    let read = |name: &str| fs::read_to_string(support::repository().join(name)).unwrap();
    let run = read("tests/run.sh") + &read("tests/machine.sh");
    for target in read("host/Cargo.toml").split("[[test]]\nname = \"").skip(1) {
        support::assert_contains(&run, &format!("--test {}", target.split('"').next().unwrap()));
    }
}
