//! Compiles a plugin in a child process. A valid module can take minutes and gigabytes to compile,
//! or abort the compiler, and only a process of its own contains that.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use super::LoadError;

const MAX_MEMORY_GIB: u64 = 2;
const MAX_CPU_SECONDS: u64 = 120;
const THREADS: &str = "2";
/// The child's exit status when the fault is the plugin's.
const INVALID: u8 = 3;

pub async fn compile(wasm: &[u8]) -> Result<Vec<u8>, LoadError> {
    let transient =
        |error| LoadError::transient(format!("could not be compiled just now: {error}"));
    // This path still names the running program after an upgrade has replaced its file.
    let mut child = tokio::process::Command::new("/proc/self/exe")
        .arg0("gaugebox")
        .arg("compile")
        .env_clear()
        .env("RAYON_NUM_THREADS", THREADS)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(transient)?;
    if let Some(mut stdin) = child.stdin.take() {
        // If the child has died, its exit status says more than the broken pipe.
        let _ = stdin.write_all(wasm).await;
    }
    let output = child.wait_with_output().await.map_err(transient)?;

    let said =
        String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    let signal = output.status.signal().and_then(Signal::from_named_raw);
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(INVALID) => Err(LoadError::permanent(format!(
            "is not a valid WebAssembly component ({said}); if it was cut short, copy it again"
        ))),
        _ if matches!(signal, Some(Signal::XCPU | Signal::ABORT)) => {
            Err(LoadError::permanent(format!(
                "needs more than {MAX_MEMORY_GIB} GiB or {MAX_CPU_SECONDS} CPU seconds to \
                 compile; build it smaller"
            )))
        }
        _ => Err(transient(io::Error::other(format!("{} {said}", output.status)))),
    }
}

/// The child's side: a component in, native code out.
pub fn compile_stdin_to_stdout() -> anyhow::Result<ExitCode> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    for (resource, limit) in [
        (Resource::Data, MAX_MEMORY_GIB << 30),
        (Resource::Cpu, MAX_CPU_SECONDS),
        (Resource::Core, 0),
    ] {
        let inherited = getrlimit(resource);
        let current = Some(inherited.current.map_or(limit, |current| current.min(limit)));
        setrlimit(resource, Rlimit { current, ..inherited })?;
    }
    // Collecting and serving come first. A filter on system calls may forbid this, at no great
    // cost.
    let _ = rustix::process::nice(10);

    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let engine = super::engine().map_err(|error| anyhow::anyhow!("{error:#}"))?;
    match engine.precompile_component(&wasm) {
        Ok(code) => {
            let mut stdout = io::stdout();
            stdout.write_all(&code)?;
            stdout.flush()?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            writeln!(io::stderr(), "{}", error.root_cause())?;
            Ok(INVALID.into())
        }
    }
}
