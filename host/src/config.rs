//! The operator's config: flags, the config file and its `conf.d`.

mod amendment;
mod credentials;
mod files;
mod grant_settings;
pub mod grants;
mod limits;
mod lookalikes;
pub mod manifest;
mod nesting;
mod pin;
mod portable;
mod push;
mod server;
mod source;
mod source_file;
mod table;
mod table_to_paste;
#[cfg(test)]
mod tests;
mod unknown_key;
mod values;
mod variables;

use std::collections::BTreeMap;
use std::env;
use std::path::{self, Path, PathBuf};

pub use files::Location;
use grants::credentials::Credential;
pub use limits::Limits;
pub use manifest::Manifest;
pub use pin::Pin;
pub use push::{PushProtocol, PushSettings};
pub use server::ServerSettings;
use source::Settings;
pub use source::SourceSpec;
pub use source_file::SourceFile;
use table::{Document, Table};
pub use table_to_paste::{config_line, table_to_paste};
pub use values::{check_name, listen_address, sha256, with_host};

use crate::model::builtins::Builtin;

const DEFAULT_LISTEN: &str = "127.0.0.1:9780";

/// A fault in the config. Its text is one line, with the place, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{}", crate::model::text::untrusted::line(.0))]
pub struct Error(String);

/// Settings that can be flags or top-level keys. A flag wins.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Settings (a flag wins over the config key of the same name)")]
pub struct Flags {
    /// Config file; conf.d/*.toml beside it is read too [default: ./gaugebox.toml, else
    /// /etc/gaugebox/gaugebox.toml, else none]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Directory of .wasm plugins; it need not exist [default: plugins.d]
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Option<PathBuf>,

    /// Address that the daemon serves HTTP on [default: 127.0.0.1:9780]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub listen: Option<String>,

    /// Directory for saved state, push buffers and compiled plugins [default:
    /// $XDG_DATA_HOME/gaugebox, else ~/.local/share/gaugebox]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,

    /// Directory that plugins see as /, such as a host mounted into a container [default: /]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Config {
    pub location: Location,
    pub plugin_dir: PathBuf,
    pub listen: String,
    pub data_dir: PathBuf,
    pub root: PathBuf,
    /// The most that all instances may use together.
    pub plugin_memory: usize,
    pub labels: BTreeMap<String, String>,
    pub server: ServerSettings,
    /// The `[[push]]` tables, by their names.
    pub pushes: BTreeMap<String, PushSettings>,
    defaults: Settings,
    sources: BTreeMap<String, Settings>,
}

impl Config {
    pub fn load(flags: &Flags) -> Result<Self, Error> {
        let location = Location::find(flags.config.as_deref());
        let documents: Vec<Document> =
            location.files()?.iter().map(|path| files::read(path)).collect::<Result<_, _>>()?;
        Self::from_documents(flags, location, &documents)
    }

    /// The config as it would be with this text in `file`, which is in `conf.d`.
    pub fn load_with(flags: &Flags, file: &Path, text: &str) -> Result<Self, Error> {
        let location = Location::find(flags.config.as_deref());
        let mut paths = location.files()?;
        let main_files = paths.len().min(1);
        if !paths.iter().any(|path| path == file) {
            paths.push(file.into());
            paths[main_files..].sort();
        }
        let read = |path: &PathBuf| match path == file {
            true => Ok(Document::new(path.display().to_string(), text.into())),
            false => files::read(path),
        };
        let documents: Vec<Document> = paths.iter().map(read).collect::<Result<_, _>>()?;
        Self::from_documents(flags, location, &documents)
    }

    /// An address at which the daemon answers, and `[server]`, as far as a config that may be bad still tells.
    pub fn server_despite_errors(flags: &Flags) -> (String, ServerSettings) {
        let location = Location::find(flags.config.as_deref());
        let mut listen = DEFAULT_LISTEN.into();
        let mut server = ServerSettings::default();
        for document in location.files().iter().flatten().flat_map(|path| files::read(path)) {
            let mut table = document.salvage();
            listen = take_listen(&mut table).ok().flatten().unwrap_or(listen);
            if let Ok(Some(table)) = table.take_table("server") {
                let _ = server.read(table, location.base());
            }
        }
        (with_host(flags.listen.as_ref().unwrap_or(&listen)), server)
    }

    fn from_documents(
        flags: &Flags,
        location: Location,
        documents: &[Document],
    ) -> Result<Self, Error> {
        let mut config = Self {
            plugin_dir: location.base().join("plugins.d"),
            listen: DEFAULT_LISTEN.into(),
            data_dir: default_data_dir(),
            root: "/".into(),
            // The other half is for the host, which copies and checks what plugins hand it.
            plugin_memory: crate::sys::memory::available() / 2,
            labels: BTreeMap::new(),
            server: ServerSettings::default(),
            pushes: BTreeMap::new(),
            defaults: Settings::default(),
            sources: BTreeMap::new(),
            location,
        };
        for document in documents {
            config.overlay(document)?;
        }
        for (flag, setting) in [
            (&flags.plugin_dir, &mut config.plugin_dir),
            (&flags.data_dir, &mut config.data_dir),
            (&flags.root, &mut config.root),
        ] {
            if let Some(path) = flag {
                *setting = absolute(path);
            }
        }
        config.listen = flags.listen.clone().unwrap_or(config.listen);
        let complete = config.server.check_complete();
        complete.map_err(|why| Error(format!("{}: server: {why}", config.location)))?;

        // A grant that names a config value can be checked only now that all files are read.
        for (name, plugin) in config.sources() {
            // A file of a built-in's name may mean something else by the same keys.
            let may_be_a_file =
                config.pins(plugin) || config.plugin_dir.join(format!("{plugin}.wasm")).exists();
            config.spec(name, Builtin::named(plugin).filter(|_| !may_be_a_file))?;
        }
        Ok(config)
    }

    /// A later file overrides an earlier one, key by key.
    fn overlay(&mut self, document: &Document) -> Result<(), Error> {
        let mut table = document.parse()?;
        for (key, setting) in [
            ("plugin-dir", &mut self.plugin_dir),
            ("data-dir", &mut self.data_dir),
            ("root", &mut self.root),
        ] {
            if let Some(path) = table.take(key, values::text)? {
                *setting = self.location.base().join(path);
            }
        }
        if let Some(address) = take_listen(&mut table)? {
            self.listen = address;
        }
        let size = |value| values::size(value, 1 << 20, 1 << 40);
        if let Some(bytes) = table.take("plugin-memory", size)? {
            self.plugin_memory = bytes;
        }
        source::read_labels(&mut table, &mut self.labels)?;
        if let Some(server) = table.take_table("server")? {
            self.server.read(server, self.location.base())?;
        }
        self.pushes.extend(push::read(&mut table, self.location.base())?);
        if let Some(mut defaults) = table.take_table("defaults")? {
            self.defaults.read_limits(&mut defaults)?;
            defaults.finish()?;
        }
        if let Some(mut sources) = table.take_table("sources")? {
            for name in sources.checked_keys(check_name)? {
                if let Some(source) = sources.take_table(&name)? {
                    self.sources.entry(name).or_default().read(source)?;
                }
            }
        }
        table.finish()
    }

    /// Each configured source, with the plugin that it names.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.iter().map(|(name, settings)| (&**name, settings.plugin().unwrap_or(name)))
    }

    /// Whether a source of this plugin has a `sha256`.
    pub fn pins(&self, plugin: &str) -> bool {
        let runs_it = |name: &str, settings: &Settings| settings.plugin().unwrap_or(name) == plugin;
        self.sources.iter().any(|(name, settings)| runs_it(name, settings) && settings.has_pin())
    }

    /// The command that installs `file` as `name` into this config, wherever it is typed.
    pub fn install_command(&self, name: &str, file: &Path) -> Option<String> {
        let quote = |path: &Path| shlex::try_quote(absolute(path).to_str()?).ok().map(String::from);
        let mut command = format!("gaugebox install {} --name {name}", quote(file)?);
        if self.plugin_dir != self.location.base().join("plugins.d") {
            command += &format!(" --plugin-dir {}", quote(&self.plugin_dir)?);
        }
        Some(match self.location.file() {
            Some(config) => format!("{command} --config {}", quote(config)?),
            None => format!("cd {} && {command}", quote(self.location.base())?),
        })
    }

    /// The files with secrets that it names.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let of_sources = self.sources.values().flat_map(Settings::files_with_secrets);
        let of_sources = of_sources.map(|file| self.location.base().join(file));
        let of_pushes =
            self.pushes.values().flat_map(|push| &push.credentials).flat_map(Credential::files);
        of_sources.chain(of_pushes.chain(self.server.secret_files()).cloned()).collect()
    }

    /// All that applies to a source, whether or not it is configured. `builtin` is given when its
    /// plugin is the built-in one, and not a file of that name.
    pub fn spec(&self, name: &str, builtin: Option<&Builtin>) -> Result<SourceSpec, Error> {
        let own = self.sources.get(name).cloned().unwrap_or_default();
        let mut settings = self.defaults.clone();
        // A file that replaces a source which runs by default is called as that one was.
        let replaced = Builtin::named(own.plugin().unwrap_or(name))
            .filter(|namesake| namesake.runs_by_default());
        if let Some(namesake) = builtin.or(replaced) {
            settings = Manifest::of_builtin(namesake).requests.layer.clone().over(settings);
            if builtin.is_none() {
                settings.distrust();
            }
        }
        let is_unknown = |key: &&str| {
            builtin.is_some_and(|builtin| Manifest::of_builtin(builtin).config_key(key).is_none())
        };
        let unknown = own.grants.keys_in_credentials().find(is_unknown).map(String::from);
        let spec = match unknown {
            Some(key) => Err(format!(
                "credentials: `url` names config.{key}, which the plugin does not have; \
                 `gaugebox inspect {}` lists its keys",
                own.plugin().unwrap_or(name)
            )),
            None => own.over(settings).resolve(name, &self.labels, &self.location),
        };
        spec.map_err(|why| Error(format!("{}: sources.{name}.{why}", self.location)))
    }
}

fn take_listen(table: &mut Table) -> Result<Option<String>, Error> {
    table.take("listen", |value| listen_address(&values::text(value)?))
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}

fn default_data_dir() -> PathBuf {
    let xdg = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = xdg.or_else(|| Some(env::home_dir()?.join(".local/share")));
    base.unwrap_or_else(|| "/var/lib".into()).join("gaugebox")
}
