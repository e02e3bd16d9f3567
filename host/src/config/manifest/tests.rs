use serde_json::json;

use super::*;
use crate::config::{Config, Flags, Location, table_to_paste};
use crate::model::text::scramble;

const REDIS: &str = r#"
name = "redis"
version = "1.2.0"
metrics = ["redis_*"]

[config.address]
type = "string"
default = "127.0.0.1:6379"

[config.password]
type = "string"
secret = true

[config.every]
type = "duration"

[config.files]
type = "list"

[requests]
allow.tcp = ["{config.address}"]
allow.read = ["{config.files}"]
interval = "30s"
memory = "256MiB"
"#;

fn parse(text: &str) -> Result<Manifest, String> {
    Manifest::parse("plugin.toml", text.as_bytes()).map_err(|error| error.to_string())
}

/// The source `it`, with these lines in its table.
fn spec(lines: &str) -> SourceSpec {
    let document = Document::new("a.toml".into(), format!("[sources.it]\n{lines}"));
    let config = Config::from_documents(&Flags::default(), Location::default(), &[document]);
    config.unwrap().spec("it", None).unwrap()
}

fn unmet(manifest: &Manifest, lines: &str) -> Vec<String> {
    Offer::new(manifest, &spec(lines)).unmet.iter().map(Ask::to_string).collect()
}

#[test]
fn each_built_in_has_a_whole_manifest_of_this_version() {
    for builtin in BUILTINS {
        let manifest = Manifest::of_builtin(builtin);
        assert_eq!(manifest.version.as_deref(), Some(env!("CARGO_PKG_VERSION")));
        assert!(manifest.description.is_some() && manifest.config.is_some(), "{}", builtin.name);
        let may_be_idle = builtin.runs_by_default() && builtin.name != "node-utilization";
        assert!(manifest.idle.is_some() || !may_be_idle, "{}", builtin.name);
        assert_eq!(manifest.passed_over, [""; 0]);
    }
}

#[test]
fn every_key_of_the_defaults_table_can_be_requested() {
    let document = Document::new("a.toml".into(), "defaults.zzz = 1".into());
    let error = Config::from_documents(&Flags::default(), Location::default(), &[document]);
    let error = error.unwrap_err().to_string();
    let valid = error.split_once("valid here: ").unwrap().1.trim_end_matches(')');
    for key in valid.split(", ") {
        assert!(settings::SETTINGS.iter().any(|setting| setting.key == key), "{key}");
    }
}

#[test]
fn a_bad_manifest_gets_one_line_that_names_the_cause() {
    let with = |lines: &str| format!("name = 'a'\n{lines}");
    let key = |lines: &str| with(&format!("[config.k]\n{lines}"));
    let named = "\n[requests]\nallow.read = ['{config.k}']";
    for (text, why) in [
        (String::new(), "has no `name`"),
        ("name = '../a'".into(), "plugin.toml:1: name: `../a` is not a valid name"),
        (with("name = 'b'"), "plugin.toml:2: not valid TOML"),
        (with("version = 1"), "version: expected a string"),
        (with(r#"description = "a\n[sources.b]""#), "control character U+000A"),
        (with(r#"idle = "\u001b[2J""#), "control character U+001B"),
        (with(r#"homepage = "a\u202eb""#), "control character U+202E"),
        (with(&format!("license = '{}'", "a".repeat(1001))), "over 1000 bytes"),
        (with(&"# padding\n".repeat(7000)), "over 64 KiB"),
        (with(&format!("a = {}", "[".repeat(9000))), "nested over 64 levels"),
        (with("metrics = ['[a']"), "is not a glob"),
        (with("[config.'a = 1']\ntype = 'string'"), "is not a valid key"),
        (key(""), "add `type`"),
        (key("type = 'text'"), "config.k.type: expected \"string\""),
        (key("type = 'number'\ndefault = '1'"), "default: expected a number"),
        (key("type = 'number'\ndefault = 1\nrequired = true"), "cannot be required"),
        (with(named), "declare that as a string or a list"),
        (key(&format!("type = 'string'\nsecret = true{named}")), "a secret"),
        (key(&format!("type = 'string'\ndefault = '/a/../b'{named}")), "`..` is not allowed"),
        (key(&format!("type = 'string'\ndefault = \"/a\\n\"{named}")), "control character"),
        (key(&format!("type = 'list'\ndefault = [{}]{named}", "'/a',".repeat(257))), "256 grants"),
        (key("type = 'list'\n[requests]\nallow.read = ['{config.k}/{config.k}']"), "one list"),
        (with("requests.allow.tcp = ['everything']"), "expected a host and a port"),
        (with("requests.memory = 7"), "a number needs a unit"),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.contains(why) && !error.contains(char::is_control), "{error}");
    }
}

#[test]
fn what_is_no_grant_limit_or_schedule_is_passed_over() {
    let manifest = parse(
        "name = 'a'\nlater = 1\nsources.b.allow.read = ['/**']
         config.k = { type = 'string', later = 1 }
         [requests]
         plugin = 'b'\nsha256 = ''\ninclude = ['*']\nlabels.a = '${HOME}'\nconfig.k = 'v'
         credentials = [{ url = 'http://a/', value-file = '/etc/shadow' }]
         allow.later = ['a']",
    )
    .unwrap();
    assert_eq!(manifest.passed_over.len(), 10, "{:?}", manifest.passed_over);
    assert_eq!(Offer::new(&manifest, &spec("")), Offer::default());
}

#[test]
fn no_damage_panics_the_parser_or_makes_a_table_that_does_not_load() {
    let mut sound = 0;
    for bytes in scramble::variants(REDIS, 3000) {
        let Ok(manifest) = Manifest::parse("plugin.toml", &bytes) else { continue };
        let offer = Offer::new(&manifest, &spec(""));
        let table = table_to_paste(&spec(""), &offer, &[]).unwrap_or_default();
        assert_eq!(unmet(&manifest, table.trim_start_matches("[sources.it]")), [""; 0]);
        sound += 1;
    }
    assert!(sound > 100, "{sound}");
}

#[test]
fn a_config_is_checked_with_its_place_and_without_its_values() {
    let manifest = parse(REDIS).unwrap();
    for (lines, why) in [
        (
            "\nconfig.adress = 'a'",
            "a.toml:3: unknown key `sources.it.config.adress`; the nearest valid key is `address`",
        ),
        (
            "config.password = 1234",
            "a.toml:2: sources.it.config.password: expected a string, in quotes, but found a number",
        ),
        (
            "config.files = '/a'",
            "a.toml:2: sources.it.config.files: expected a list, such as [\"…\"], but found a string",
        ),
        (
            "config.every = '5'",
            "a.toml:2: sources.it.config.every: expected a duration with a unit, in quotes, such as \"60s\"",
        ),
    ] {
        assert_eq!(manifest.complete(spec(lines)).unwrap_err().to_string(), why);
    }
    assert!(parse("name = 'a'").unwrap().complete(spec("config.any = 1")).is_ok());
    assert!(parse("name = 'a'\n[config]").unwrap().complete(spec("config.any = 1")).is_err());
}

#[test]
fn a_default_reaches_the_plugin_and_fills_no_grant() {
    let manifest = parse(REDIS).unwrap();
    let lines = "allow.tcp = ['{config.address}']\ninterval = '1m'\nmemory = '1MiB'";
    let spec = spec(lines);
    let completed = manifest.complete(spec.clone()).unwrap();
    assert_eq!(completed.config, json!({"address": "127.0.0.1:6379"}).to_string());
    assert_eq!(completed.grants, Arc::default());
    assert_eq!(unmet(&manifest, lines), ["connect to 127.0.0.1:6379"]);
}

#[test]
fn a_grant_that_waits_for_config_is_judged_by_the_part_that_the_manifest_chose() {
    for (key, pattern, is_broad) in [
        ("allow.read", "/**/{config.a}", true),
        ("allow.read", "/home/{config.a}", true),
        ("allow.http", "POST {config.a}/x", true),
        ("allow.http", "https://a.test/{config.a}", true),
        ("allow.tcp", "a.test:{config.a}", true),
        ("allow.read", "{config.a}/**", false),
        ("allow.http", "{config.a}/jmx", false),
        ("allow.tcp", "{config.a}", false),
        ("allow.tcp", "{config.a}:{config.b}", false),
    ] {
        assert_eq!(Ask::of_unfilled_grant(key, pattern).broad.is_some(), is_broad, "{pattern}");
    }
}

#[test]
fn a_request_is_met_by_a_wider_grant_or_a_value_that_the_operator_chose() {
    let manifest = parse(REDIS).unwrap();
    let all = ["connect to 127.0.0.1:6379", "be called every 30s", "use up to 256MiB of memory"];
    assert_eq!(unmet(&manifest, ""), all);
    assert_eq!(unmet(&manifest, "allow.tcp = ['127.0.0.1:*']\ninterval = '5s'"), all[2..]);
    let broad =
        unmet(&manifest, "config = { address = 'db:*', files = ['/etc/shadow', '/srv/a'] }");
    assert_eq!(
        broad[..3],
        [
            "read /etc/shadow (BROAD: secrets are often kept there)",
            "read /srv/a",
            "connect to db:* (BROAD: it can reach every port there)",
        ]
    );
}
