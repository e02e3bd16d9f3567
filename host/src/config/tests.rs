use std::time::Duration;

use super::*;

fn parse(files: &[&str]) -> Result<Config, Error> {
    let document =
        |(index, text): (usize, &&str)| Document::new(format!("{index}.toml"), text.to_string());
    let documents: Vec<_> = files.iter().enumerate().map(document).collect();
    let location = Location::find(Some(Path::new("/no/such/gaugebox.toml")));
    Config::from_documents(&Flags::default(), location, &documents)
}

fn spec(text: &str, source: &str) -> SourceSpec {
    parse(&[text]).unwrap().spec(source, Builtin::named(source)).unwrap()
}

fn error(text: &str) -> String {
    parse(&[text]).unwrap_err().to_string()
}

#[test]
fn durations_take_fractions_and_need_a_unit() {
    for written in ["0.5s", "500ms", " 500 ms "] {
        let spec = spec(&format!("defaults.timeout = '{written}'"), "any");
        assert_eq!(spec.limits.timeout, Duration::from_millis(500));
    }
    assert_eq!(
        error("[defaults]\ntimeout = '0s'"),
        "0.toml:2: defaults.timeout: must be at least \"1ms\""
    );
    for bare in ["10", "'10'"] {
        assert_eq!(
            error(&format!("[sources.a]\n\ntimeout = {bare}")),
            "0.toml:3: sources.a.timeout: a number needs a unit and quotes, such as \"10s\""
        );
    }
}

#[test]
fn an_unknown_key_gives_its_line_and_the_nearest_valid_key() {
    assert_eq!(
        error("[sources.a]\nmax_series = 5"),
        "0.toml:2: unknown key `sources.a.max_series`; the nearest valid key is `max-series`"
    );
    assert!(error("sources.a.allow.reed = []").ends_with("the nearest valid key is `read`"));
    assert!(error("[source.a]").ends_with("the nearest valid key is `sources`"));
    assert!(error("defaults.allow.read = []").contains("(valid here: interval, timeout,"));
}

#[test]
fn every_kind_of_bad_value_names_its_key_and_the_fix() {
    for (text, expected) in [
        ("listen = '9780'", "listen: expected an address and a port"),
        ("labels.9x = 'a'", "labels: the label name `9x` is illegal"),
        ("labels.le = 'a'", "the label `le` belongs to histograms"),
        ("labels.rack = 7", "labels.rack: expected a string, in quotes, but found an integer"),
        ("defaults.interval = '9ms'", "defaults.interval: must be at least \"10ms\""),
        ("defaults.interval = '999y'", "must be at most"),
        ("defaults.memory = 128", "such as \"128MiB\""),
        ("defaults.memory = '1 parsec'", "expected a size"),
        ("defaults.max-series = -1", "a whole number of at least 1"),
        ("defaults.refresh = 'yes'", "expected true or false"),
        ("[[sources]]", "sources: expected a table, written [sources], but found an array"),
        ("[sources.Mail]", "sources: `Mail` is not a valid name"),
        ("sources.a.plugin = 'queue.wasm'", "without .wasm"),
        ("sources.a.plugin = '../queue'", "is not a valid name"),
        ("sources.a.include = 'x'", "sources.a.include: expected a list"),
        ("sources.a.exclude = ['[']", "`[` is not a glob"),
        ("sources.a.allow.read = ['/a/../b']", "0.toml:1: sources.a.allow.read: `/a/../b`"),
        ("sources.a.config.x = nan", "sources.a.config.x: a plugin gets JSON"),
        ("sources.a = { allow.read = ['{config.x}'], config.x = 1 }", "config.x must be a string"),
        ("\nlisten = ", "0.toml:2: not valid TOML"),
    ] {
        let error = error(text);
        assert!(error.contains(expected) && !error.contains('\n'), "{text}: {error}");
    }
}

#[test]
fn a_sources_own_setting_beats_its_builtin_default_which_beats_the_defaults() {
    let defaults = "defaults = { refresh = false, interval = '3s' }\n";
    let builtin = spec(defaults, "node-utilization");
    assert_eq!((builtin.refresh, builtin.interval), (true, Duration::from_secs(3)));
    assert!(
        !spec(&format!("{defaults}sources.node-utilization.refresh = false"), "node-utilization")
            .refresh
    );
}

#[test]
fn a_file_named_as_a_builtin_lacks_its_grants() {
    let config = parse(&[]).unwrap();
    let may_read = |builtin| {
        config.spec("node-utilization", builtin).unwrap().grants.read.allow("/proc/stat", false)
    };
    assert!(may_read(Builtin::named("node-utilization")));
    assert!(!may_read(None));
}

#[test]
fn later_files_override_key_by_key() {
    let config = parse(&[
        "labels = { rack = 'r7', row = 'a', site = 'x' }\nplugin-dir = 'wasm'\n\
         [sources.a]\ninterval = '1s'\ntimeout = '1s'\nconfig = { x = 1, y = [0x10, 1_0.5] }",
        "labels.rack = 'r8'\n[sources.a]\ntimeout = '2s'\nconfig.x = true\n\
         labels = { row = 'b', site = '' }",
    ])
    .unwrap();
    let spec = config.spec("a", None).unwrap();
    assert_eq!((spec.interval.as_secs(), spec.limits.timeout.as_secs()), (1, 2));
    assert_eq!(spec.config, r#"{"x":true,"y":[16,10.5]}"#);
    assert_eq!(
        spec.rules.labels,
        [("rack".into(), "r8".into()), ("row".into(), "b".into())].into()
    );
    assert_eq!(config.plugin_dir, Path::new("/no/such/wasm"));
}

#[test]
fn grants_may_name_config_values_and_start_at_the_config_file() {
    let spec = spec(
        "[sources.a]\nconfig = { dirs = ['/x/', '/y'], empty = '' }\n\
         allow.read = ['{config.dirs}/*.log', '{config.unset}/**', '{config.empty}/**', './spool/*']",
        "a",
    );
    assert_eq!(spec.grants.by_key()[0].1, ["/x/*.log", "/y/*.log", "/no/such/spool/*"]);
}

#[test]
fn byte_order_marks_crlf_and_utf16_read_as_the_plain_file() {
    let plain = "labels.site = 'Zürich'\n[defaults]\n";
    let marked = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    for text in [plain, &marked] {
        let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(files::decode(bytes).unwrap(), plain);
        }
    }
    assert_eq!(
        files::decode(b"a = 1\nb = 'Z\xfcrich'".into()).unwrap_err(),
        ":2: this line is not UTF-8"
    );
    assert!(files::decode(b"\xff\xfe\0\0a\0\0\0".into()).unwrap_err().contains("UTF-32"));
}
