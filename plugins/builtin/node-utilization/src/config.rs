use glob::Pattern;
use serde::{Deserialize, Deserializer, de};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub collectors: Option<Vec<String>>,
    pub more_collectors: Vec<String>,
    pub exclude_interfaces: Globs,
    pub exclude_mount_points: Globs,
}

#[derive(Default)]
pub struct Globs(Vec<Pattern>);

impl Globs {
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(text))
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let compile = |glob: &String| {
            Pattern::new(glob).map_err(|error| {
                de::Error::custom(format_args!("`{glob}` is not a glob: {}", error.msg))
            })
        };
        Vec::deserialize(deserializer)?.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }
}
