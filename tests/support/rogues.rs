//! Every kind of misbehaving guest, as sources that run side by side.

use super::{Machine, bare};

pub struct Rogue {
    pub name: &'static str,
    pub status: &'static str,
    /// What its entry in `/v1/sources` comes to hold.
    pub says: &'static str,
    /// Its own plugin, if it is no puppet.
    wasm: Option<Vec<u8>>,
    settings: &'static str,
}

/// `hung` is the machine's hung mount.
pub fn rogues() -> Vec<Rogue> {
    let puppet = |name, settings, status, says| Rogue { name, status, says, wasm: None, settings };
    let own = |name, wasm, settings, says| Rogue {
        wasm: Some(wasm),
        ..puppet(name, settings, "failed", says)
    };
    vec![
        own("start-loop", bare::spinning_at_instantiation(), "", "init took longer than"),
        puppet("init-loop", "config.init-fault = 'spin'", "failed", "init took longer than"),
        puppet("loop", "config.fault = 'spin'", "failed", "get-metrics took longer than"),
        puppet("sleep", "config.fault = 'sleep-ms 4000000000'", "failed", "took longer than"),
        puppet("trap", "config.fault = 'trap'", "failed", "get-metrics trapped"),
        puppet("overflow", "config.fault = 'recurse'", "failed", "call stack exhausted"),
        puppet("exit", "config.fault = 'exit'", "failed", "exited with status 1"),
        own("memories", bare::growing([1500, 1500]), "", "needed more than 128.0 MiB"),
        own("aliases", bare::aliasing(8192), "", "handed the host more than 128.0 MiB"),
        own("instances", bare::instantiating(250, 20_000), "", "declares too much to instantiate"),
        own("costly", bare::costly(6000), "compile-cpu-time = '1s'", "raise `compile-cpu-time`"),
        puppet(
            "huge",
            "config.fault = 'series 150000'\ntimeout = '1m'",
            "failed",
            "max-series is 100000",
        ),
        puppet("flood", "config.fault = 'log-lines 4000000000'", "failed", "000000001"),
        puppet("handles", "config.fault = 'leak-handles 1000'", "failed", "held over 4096 handles"),
        puppet("sockets", "config.fault = 'leak-sockets 10'", "failed", "raise `max-open-files`"),
        puppet(
            "files",
            "config.fault = 'leak-files 10 /proc/stat'\nallow.read = ['/proc/stat']",
            "failed",
            "raise `max-open-files`",
        ),
        puppet("state", "config.fault = 'save-bytes 20000000'", "failed", "raise `max-state-size`"),
        puppet(
            "names",
            "config.records = [{ metrics = [['gauge', \"a 1\\nb\", '1'], ['gauge', 'gaugebox_source_up', '0']] }]",
            "degraded",
            "the prefix gaugebox_ is the host's",
        ),
        puppet(
            "blocked",
            "config.follow = '$HERE/hung/script'\nallow.read = ['hung/**']",
            "failed",
            "TimedOut",
        ),
    ]
}

impl Machine {
    /// A machine with the rogues, and the source `healthy`.
    pub fn with_rogues(rogues: &[Rogue], defaults: &str, healthy: &str) -> Self {
        let machine = Self::with_puppet("");
        let mut config = format!("[defaults]\n{defaults}\n[sources.healthy]\n{healthy}\n");
        for Rogue { name, wasm, settings, .. } in rogues {
            let plugin = if wasm.is_some() { name } else { "puppet" };
            config += &format!("[sources.{name}]\nplugin = '{plugin}'\n{settings}\n");
            wasm.iter().for_each(|wasm| machine.write(format!("plugins.d/{name}.wasm"), wasm));
        }
        machine.configure(&config);
        machine
    }
}
