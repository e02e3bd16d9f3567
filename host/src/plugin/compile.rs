//! Compiles a plugin in a child process. A valid module can take minutes and gigabytes to compile,
//! or abort the compiler, and only a process of its own contains that.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};

use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use super::diagnostics::Fault;
use crate::config::Limits;

const THREADS: &str = "2";
/// The child's exit statuses when the fault is the plugin's.
const INVALID: u8 = 3;
const TOO_COSTLY: u8 = 4;
const WRONG_INTERFACE: u8 = 5;
const PANICKED: i32 = 101;

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::Args)]
pub struct CompileLimits {
    pub(super) memory_bytes: u64,
    pub(super) cpu_seconds: u64,
}

impl From<Limits> for CompileLimits {
    fn from(limits: Limits) -> Self {
        Self {
            memory_bytes: limits.compile_memory as u64,
            cpu_seconds: limits.compile_cpu_time.as_secs_f64().ceil() as u64,
        }
    }
}

pub enum CompileError {
    Fault(Fault),
    /// The child was killed, most likely by the kernel for want of memory.
    Killed,
    /// The child could not run, which is no fault of the plugin's.
    Transient(io::Error),
}

pub async fn compile(wasm: &[u8], limits: CompileLimits) -> Result<Vec<u8>, CompileError> {
    let CompileLimits { memory_bytes, cpu_seconds } = limits;
    // This path still names the running program after an upgrade has replaced its file.
    let mut child = tokio::process::Command::new("/proc/self/exe")
        .arg0("gaugebox")
        .args(["compile".into(), memory_bytes.to_string(), cpu_seconds.to_string()])
        .env_clear()
        .env("RAYON_NUM_THREADS", THREADS)
        // By default it reserves a gigabyte at a time, all of which counts against the limit.
        .env("MIMALLOC_ARENA_RESERVE", "32MiB")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(CompileError::Transient)?;
    if let Some(mut stdin) = child.stdin.take() {
        // If the child has died, its exit status says more than the broken pipe.
        let _ = stdin.write_all(wasm).await;
    }
    let output = child.wait_with_output().await.map_err(CompileError::Transient)?;

    let said =
        String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    let signal = output.status.signal().and_then(Signal::from_named_raw);
    let fault = match output.status.code() {
        Some(0) => return Ok(output.stdout),
        Some(code) if code == i32::from(INVALID) => Fault::Invalid(said),
        Some(code) if code == i32::from(WRONG_INTERFACE) => Fault::WrongInterface(said),
        Some(code) if code == i32::from(TOO_COSTLY) => Fault::TooCostly(said),
        _ if signal == Some(Signal::KILL) => return Err(CompileError::Killed),
        _ if signal == Some(Signal::XCPU) => Fault::TooCostly(format!(
            "needs more than {cpu_seconds} CPU seconds to compile; build it smaller, or raise \
             `compile-cpu-time`"
        )),
        code if matches!(signal, Some(Signal::ABORT | Signal::SEGV)) || code == Some(PANICKED) => {
            Fault::TooCostly(format!(
                "needs more than {} to compile, or crashed the compiler; build it smaller, or \
                 raise `compile-memory`",
                ByteSize(memory_bytes)
            ))
        }
        _ => {
            let why = io::Error::other(format!("{} {said}", output.status));
            return Err(CompileError::Transient(why));
        }
    };
    Err(CompileError::Fault(fault))
}

/// The child's side: a plugin in, native code out.
pub fn compile_stdin_to_stdout(limits: CompileLimits) -> anyhow::Result<ExitCode> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    for (resource, limit) in [
        (Resource::Data, limits.memory_bytes),
        (Resource::Cpu, limits.cpu_seconds),
        (Resource::Core, 0),
    ] {
        let inherited = getrlimit(resource);
        let current = Some(inherited.current.map_or(limit, |current| current.min(limit)));
        setrlimit(resource, Rlimit { current, ..inherited })?;
    }
    // Collecting and serving come first, for the processor and for memory. A filter on system calls
    // may forbid these, at no great cost.
    let _ = rustix::process::nice(10);
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");

    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let engine = crate::sandbox::engine().map_err(|error| anyhow::anyhow!("{error:#}"))?;
    let (status, why) = match precompile(&engine, &wasm) {
        Ok(code) => {
            let mut stdout = io::stdout();
            stdout.write_all(&code)?;
            stdout.flush()?;
            return Ok(ExitCode::SUCCESS);
        }
        Err(Fault::Invalid(why)) => (INVALID, why),
        Err(Fault::WrongInterface(why)) => (WRONG_INTERFACE, why),
        Err(Fault::TooCostly(why)) => (TOO_COSTLY, why),
    };
    writeln!(io::stderr(), "{why}")?;
    Ok(status.into())
}

fn precompile(engine: &wasmtime::Engine, wasm: &[u8]) -> Result<Vec<u8>, Fault> {
    let wasm = super::wrap::prepare(wasm)?;
    super::footprint::check(&wasm).map_err(Fault::TooCostly)?;
    let code = match wasmparser::Parser::is_core_wasm(&wasm) {
        true => engine.precompile_module(&wasm),
        false => engine.precompile_component(&wasm),
    };
    code.map_err(|error| Fault::Invalid(error.root_cause().to_string()))
}
