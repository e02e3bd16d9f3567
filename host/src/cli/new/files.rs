//! The files of each starter, which are those of its example. A test checks that none is missing.
//!
//! `templates/` links to them, as a package can hold only what is under its own folder. Cargo
//! leaves out any folder with a `Cargo.toml`, so the Rust files have a link each.

/// Each file's path in the project, and its text.
pub type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal as $prefix:literal: $($path:literal $(from $link:literal)?),* $(,)?) => {
        &[$((concat!($prefix, $path), files!(@text $folder, $($link,)? $path))),*]
    };
    (@text $folder:literal, $file:literal $(, $path:literal)?) => {
        include_str!(concat!("../../../templates/", $folder, "/", $file))
    };
}

pub const COMMON: Files = files!("common" as "":
    "README.md", "gaugebox.toml", "plugin.toml", "sample.log",
);

pub const RUST: Files = files!("rust" as "":
    ".gitignore" from "gitignore", "Cargo.toml" from "Cargo.toml.in", "Makefile", "src/lib.rs",
);
pub const RUST_HELPER: Files = files!("rust" as "":
    "gaugebox.mk",
);
/// It is on no registry, so each project gets a copy.
pub const RUST_SDK: Files = files!("sdk" as "sdk/":
    "Cargo.toml" from "Cargo.toml.in", "src/config.rs", "src/directories.rs", "src/events.rs",
    "src/host.rs", "src/http.rs", "src/instance.rs", "src/lib.rs", "src/logs.rs", "src/report.rs",
    "src/report/names.rs", "src/schedule.rs", "src/state.rs", "src/stats.rs", "src/stream.rs",
    "src/tasks.rs", "src/testing.rs", "src/testing/collected.rs", "src/testing/imports.rs",
    "src/testing/script.rs", "src/testing/watch.rs", "src/tls.rs", "src/watch.rs",
);

pub const GO: Files = files!("examples/go" as "":
    ".gitignore", "Makefile", "go.mod", "go.sum", "plugin.go", "plugin_test.go",
);
pub const GO_HELPER: Files = files!("examples/go" as "":
    "bindings/bindings.go", "bindings/calls_wasm.go", "bindings/empty.s",
    "bindings/eventexport/doc.go", "bindings/eventexport/export_wasm.go", "bindings/native.go",
    "gaugebox.mk", "gaugebox/config.go", "gaugebox/dial.go", "gaugebox/entry.go",
    "gaugebox/errors.go", "gaugebox/events/events.go", "gaugebox/fakehost/fakehost.go",
    "gaugebox/fakehost/files.go", "gaugebox/fakehost/network.go", "gaugebox/fakehost/report.go",
    "gaugebox/fakehost/tasks.go", "gaugebox/files.go", "gaugebox/gaugebox.go",
    "gaugebox/gc_native.go", "gaugebox/gc_wasm.go", "gaugebox/internal/event/event.go",
    "gaugebox/report.go", "gaugebox/request.go", "gaugebox/state.go", "gaugebox/system.go",
    "gaugebox/transport.go", "gaugebox/watch.go",
);

pub const PYTHON: Files = files!("examples/python" as "":
    ".gitignore", "Makefile", "plugin.py", "requirements.txt", "test_plugin.py",
);
pub const PYTHON_HELPER: Files = files!("examples/python" as "":
    "gaugebox.mk", "gaugebox/__init__.py", "gaugebox/build-requirements.txt", "gaugebox/build.py",
    "gaugebox/entry.py", "gaugebox/errors.py", "gaugebox/fake_host.py", "gaugebox/files.py",
    "gaugebox/kernel.py", "gaugebox/libraries/__init__.py", "gaugebox/libraries/filenos.py",
    "gaugebox/libraries/for_http_client.py", "gaugebox/libraries/for_requests.py",
    "gaugebox/libraries/for_select.py", "gaugebox/libraries/for_socket.py",
    "gaugebox/libraries/for_urllib.py", "gaugebox/libraries/for_urllib3.py",
    "gaugebox/libraries/ssl_stand_in.py", "gaugebox/native_wit.py", "gaugebox/network.py",
    "gaugebox/report.py", "gaugebox/schedule.py", "gaugebox/schema.py", "gaugebox/snapshot.py",
    "gaugebox/source.py", "gaugebox/testing.py", "gaugebox/values.py", "gaugebox/watch.py",
    "gaugebox/wit.py",
);

pub const JS: Files = files!("examples/js" as "":
    ".gitignore", "Makefile", "jsconfig.json", "package.json", "plugin.js", "plugin.test.js",
);
pub const JS_HELPER: Files = files!("examples/js" as "":
    "gaugebox.js", "gaugebox.mk", "gaugebox/.gitignore", "gaugebox/build.js",
    "gaugebox/engine/abort.js", "gaugebox/engine/console.js", "gaugebox/engine/event-loop.js",
    "gaugebox/engine/exports.js", "gaugebox/engine/globals.js", "gaugebox/engine/modules.d.ts",
    "gaugebox/engine/polyfills.js", "gaugebox/engine/stack.js", "gaugebox/engine/world.wit",
    "gaugebox/fetch.js", "gaugebox/files.js", "gaugebox/host.js", "gaugebox/http.js",
    "gaugebox/json.js", "gaugebox/messages.js", "gaugebox/package.json", "gaugebox/plugin.js",
    "gaugebox/report.js", "gaugebox/streams.js", "gaugebox/tasks.js", "gaugebox/testing.js",
    "gaugebox/testing/imports.js", "gaugebox/utf8.js", "gaugebox/values.js", "gaugebox/watch.js",
    "gaugebox/wit.d.ts",
);

pub const C: Files = files!("examples/c" as "":
    ".gitignore", "Makefile", "plugin.c", "plugin_test.c",
);
pub const C_HELPER: Files = files!("examples/c" as "":
    "bindings/wit.c", "bindings/wit.h", "gaugebox.h", "gaugebox.mk", "gaugebox/config.c",
    "gaugebox/errors.c", "gaugebox/events.c", "gaugebox/files.c", "gaugebox/http.c",
    "gaugebox/internal.h", "gaugebox/kernel.c", "gaugebox/memory.c", "gaugebox/report.c",
    "gaugebox/source.c", "gaugebox/state.c", "gaugebox/streams.c", "gaugebox/tail.c",
    "gaugebox/testing.h", "gaugebox/testing/calls.c", "gaugebox/testing/fake.h",
    "gaugebox/testing/files.c", "gaugebox/testing/machine.c", "gaugebox/testing/network.c",
    "gaugebox/testing/resources.c", "gaugebox/testing/runner.c", "gaugebox/testing/tasks.c",
    "gaugebox/testing/values.c", "gaugebox/testing/watch.c", "gaugebox/text.c", "gaugebox/tls.c",
    "gaugebox/watch.c",
);
