//! Says what to change in a file whose exports or imports are not a plugin's. Each text follows the
//! file's name.

pub const EXPECTED: &str = "a plugin exports gaugebox:metrics/source@1.0.0, or is a WASI command \
                            that prints Prometheus text";
/// Its runtime would be started by `_start`, which nothing calls.
pub const NOT_A_REACTOR: &str = "exports the WIT's functions, but is built as a program; build it \
                                 as a reactor (Go: -buildmode=c-shared; clang: -mexec-model=reactor)";
const REBUILD: &str = "build it against the WIT that `gaugebox new` writes";

/// What is wrong with a plugin.
pub enum Fault {
    Invalid(String),
    /// Its exports or imports are wrong, and this text says what to change.
    WrongInterface(String),
    /// It went past a limit, as this text says.
    TooCostly(String),
}

pub fn of_invalid(why: impl std::fmt::Display) -> String {
    match why.to_string() {
        // Such a file may import nothing of WASI 0.3, and only the validator's words tell.
        why if why.contains("component model async") => {
            of_wasi_0_3("the async functions of WASI 0.3")
        }
        why => format!("is not valid WebAssembly ({why}); if it was cut short, copy it again"),
    }
}

/// It exports neither `source` nor a program's entry point.
pub fn of_exports(exports: &[&str]) -> String {
    let find = |wanted: &dyn Fn(&str) -> bool| exports.iter().find(|name| wanted(name));
    if let Some(name) = find(&|name| name.starts_with("wasi:cli/run@")) {
        format!("exports {name}, and gaugebox runs WASI 0.2; build it for wasip1 or wasip2")
    } else if let Some(name) = find(&|name| name.contains("/source")) {
        format!("exports {name}, and not gaugebox:metrics/source@1.0.0; {REBUILD}")
    } else if let Some(name) = find(&|name| matches!(name, "get-metrics" | "get_metrics")) {
        format!("exports {name} bare, and not in gaugebox:metrics/source@1.0.0; {REBUILD}")
    } else {
        let shown = exports[..exports.len().min(5)].join(", ");
        let shown = if shown.is_empty() { "nothing" } else { &shown };
        format!(
            "exports {shown}; {EXPECTED}. Build it for the WIT's `plugin` world (in Rust, call \
             `export!`), or as a program with a `main`"
        )
    }
}

pub fn of_wasi_0_3(name: &str) -> String {
    format!(
        "uses {name}, and gaugebox runs WASI 0.2; build it for wasip2, with no async functions in \
         its world (componentize-qjs: add --sync)"
    )
}

/// It exports an interface without one of its functions.
pub fn of_missing_function(interface: &str, function: &str) -> String {
    format!("exports {interface} without `{function}`; add that function, and {REBUILD}")
}

/// A component imports what the host has never heard of.
pub fn of_import(name: &str) -> String {
    let fix = if name.starts_with("gaugebox:") {
        format!("{REBUILD}, or run it on the newer gaugebox that it is for")
    } else if name.starts_with("wasi:") {
        "of WASI it has the `command` world of 0.2, and wasi:http; build it with no other".into()
    } else {
        "import only gaugebox's WIT and WASI 0.2, or compose in what supplies it".into()
    };
    format!("imports {name}, which gaugebox does not offer; {fix}")
}

pub fn of_core_import(module: &str, name: &str) -> String {
    let fix = match module {
        "go" | "gojs" => "it was built for a browser; build it with GOOS=wasip1",
        _ if module.contains("wbindgen") || name.contains("emscripten") => {
            "it was built for a browser; build it for WASI"
        }
        "wasi" | "env" if name == "memory" || name == "thread-spawn" => {
            "build it without threads or an imported memory"
        }
        "env" => "that symbol was undefined when it was linked; define it, or link its library",
        "wasi_unstable" => "that is a draft of WASI; build it with a newer toolchain",
        _ if module.starts_with("gaugebox:") => {
            "a preview 1 program has WASI alone; export `source` too, or build a component"
        }
        _ => "import only gaugebox's WIT and wasi_snapshot_preview1",
    };
    format!("imports `{name}` from `{module}`, which gaugebox does not offer; {fix}")
}

/// The names are right, and what they stand for is not.
pub fn of_types(detail: &str) -> String {
    format!("does not fit gaugebox's WIT ({detail}); {REBUILD}, unchanged")
}
