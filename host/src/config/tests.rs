use std::time::Duration;

use super::grants::Grant;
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
        ("defaults.max-read-size = '2GiB'", "must be from \"1KiB\" to \"1GiB\""),
        ("server.max-connections = 0", "server.max-connections: expected a whole number"),
        ("sources.a.sha256 = 'abc'", "the 64 hexadecimal digits"),
        ("sources.a.allow.http = ['h:80']", "allow.http: expected a URL such as"),
        ("sources.a.allow.http = ['http://h/api/*']", "takes no `*`"),
        ("sources.a.allow.http = ['http://h/?a=b']", "covers every query"),
        ("sources.a.allow.http = ['TRACE http://h']", "use another method"),
        (
            "sources.a = { allow.http = ['{config.u}'], config.u = 'http://a:hunter2@h' }",
            "no user or password",
        ),
        ("sources.a.allow.tcp = ['redis://:hunter2@h:1']", "expected a host and a port"),
        ("sources.a.allow.tcp = ['h']", "expected a host and a port"),
        ("sources.a.allow.env = ['AWS_*']", "whole names"),
        ("[sources.a.credentials]", "each written [[sources.a.credentials]]"),
        (
            "\n[[sources.a.credentials]]\nvalue-file = 't'",
            "0.toml:2: sources.a.credentials: add `url`",
        ),
        (
            "sources.a.credentials = [{ url = 'http://h', value = 'hunter2' }]",
            "nearest valid key is `value-file`",
        ),
        ("sources.a.credentials = [{ url = 'http://h', header = 'A: hunter2' }]", "a name alone"),
        ("sources.a.credentials = [{ url = 'http://h', header = 'A' }]", "add `value-file`"),
        (
            "sources.scrape.credentials = [{ url = '{config.url}', value-file = 't' }]",
            "config.url, which the plugin does not",
        ),
        (
            "sources.blackbox.config.targets = ['tcp://a:1', 'db:5432']",
            "config.targets[1]: expected a URL",
        ),
        ("a = \"\\d+\"", "put it in single quotes"),
        ("sources.a.credentials = [{ url = 'http://h', user = 'me' }]", "both `user` and"),
        ("sources.a.credentials = [{ url = 'http://h', user = 'me:hunter2' }]", "no colon"),
        ("sources.a.credentials = [{ url = 'http://h', principal = 'me' }]", "add `keytab-file`"),
        (
            "sources.a.credentials = [{ url = 'http://h', principal = 'a/_HOST' }]",
            "leave `principal` out",
        ),
        (
            "sources.a.credentials = [{ url = 'http://h', principal = 'me', keytab = 'k' }]",
            "key is `keytab-file`",
        ),
        (
            "sources.a.credentials = [{ url = 'http://h', keytab-file = 'k', value-file = 'v' }]",
            "split it",
        ),
        ("sources.a.credentials = [{ url = 'https://h', key-file = 'k' }]", "give both"),
        (
            "sources.a.credentials = [{ url = 'http://h', ca-file = 'c' }]",
            "start the URL with https://",
        ),
        ("\nlisten = ", "0.toml:2: not valid TOML"),
    ] {
        let error = error(text);
        assert!(error.contains(expected) && !error.contains('\n'), "{text}: {error}");
        assert!(!error.contains("hunter2"), "{error}");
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
fn a_url_from_the_config_is_granted_without_its_query() {
    let spec = spec(
        "[sources.a]\nconfig.urls = ['http://a:1/', 'HTTPS://B/x?key=1']\n\
         allow.http = ['{config.urls}/jmx', 'post {config.urls}']",
        "a",
    );
    assert_eq!(
        spec.grants.http.patterns(),
        ["http://a:1/jmx", "https://b/x/jmx", "POST http://a:1/", "POST https://b/x"]
    );
}

#[test]
fn any_text_gives_a_config_or_one_line_of_error() {
    const SOUND: &str = r#"listen = "[::1]:1"
        labels = { rack = "r7" }
        server = { max-body-size = "1MiB", read-timeout = "1.5s", write-token-file = "w" }
        defaults = { interval = "1h 30m", memory = "64MiB", max-series = 0x10, refresh = true }
        [sources.a]
        exclude = ["{a,b}_[0-9]*"]
        exclude-labels.queue = ["test-*"]
        allow.read = ["{config.dirs}/**", "/proc/*/stat"]
        allow.http = ["POST {config.url}/%2F", "https://[::1]:8/a"]
        allow.tcp = ["db.test:*", "[::1]:6379"]
        allow.env = ["TZ"]
        config = { dirs = ["/x", "y"], url = "http://h/?q", at = 1979-05-27T07:32:00Z, n = [1.5] }
        [[sources.a.credentials]]
        url = "{config.url}"
        header = "X-Key"
        value-file = "t""#;
    parse(&[SOUND]).unwrap();
    let texts = crate::model::text::scramble::variants(SOUND, 4000)
        .filter_map(|bytes| crate::model::text::encoding::decode(&bytes).ok());
    let (sound, errors): (Vec<_>, Vec<_>) =
        texts.map(|text| parse(&[&text]).map(drop)).partition(Result::is_ok);
    assert!(errors.iter().all(|error| !error.as_ref().unwrap_err().to_string().contains('\n')));
    assert!(sound.len() > 100 && errors.len() > 1000, "{} and {}", sound.len(), errors.len());
}

#[test]
fn pushes_add_up_over_files_and_a_later_one_replaces_its_namesake() {
    let config = parse(&[
        "push = [{ url = 'http://a/write?key=1' }, { url = 'http://b', name = 'b' }]",
        "[[push]]\nurl = 'http://c'\nname = 'b'\ninterval = '1m'\nbuffer = '1MiB'",
    ]);
    let pushes = config.unwrap().pushes;
    let pushes: Vec<_> = pushes
        .values()
        .map(|push| (&*push.name, push.interval.as_secs(), push.buffer_bytes))
        .collect();
    assert_eq!(pushes, [("b", 60, 1 << 20), ("http://a/write", 15, 256 << 20)]);
}

#[test]
fn a_bad_push_or_server_names_the_cause_and_the_fix() {
    for (text, expected) in [
        ("[push]", "each written [[push]]"),
        ("[[push]]", "0.toml:1: push: add `url`"),
        ("[[push]]\nurl = 'http://a'\nprotocol = 'grpc'", "push.protocol: expected \"remote-write"),
        ("[[push]]\nurl = 'http://a/v1/metrics'", "set `protocol = \"otlp\"`"),
        ("[[push]]\nurl = 'http://a/api/v1/write'\nprotocol = 'otlp'", "such as /v1/metrics"),
        ("[[push]]\nurl = 'store:9090'", "0.toml:2: push.url: expected a URL"),
        ("push = [{ url = 'http://me:secret@a' }]", "no user or password; use `credentials`"),
        ("push = [{ url = 'http://a', bufer = '1MiB' }]", "the nearest valid key is `buffer`"),
        ("push = [{ url = 'http://a', name = '' }]", "expected one line of text"),
        ("push = [{ url = 'http://a?1' }, { url = 'http://a?2' }]", "give each its own `name`"),
        ("push = [{ url = 'http://a', credentials = [{ ca-file = 'a' }] }]", "with https://"),
        (
            "push = [{ url = 'http://a', credentials = [{ url = 'http://b', value-file = 'a' }] }]",
            "does not cover",
        ),
        ("server.hosts = ['agent.example:443']", "without a scheme or a port"),
        ("server.hosts = ['https://agent.example']", "without a scheme or a port"),
        ("server.hosts = ['*.example']", "expected whole names"),
        ("server.cert-file = 'a'", "give both `cert-file` and `key-file`"),
        ("server.client-ca-file = 'a'", "needs TLS; add `cert-file` and `key-file`"),
    ] {
        let error = error(text);
        assert!(error.contains(expected) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn tokens_and_keys_are_secret_files() {
    let config = parse(&["server = { read-token-file = 'r', cert-file = 'c', key-file = 'k' }
        push = [{ url = 'http://a', credentials = [{ value-file = 'p' }] }]"]);
    assert_eq!(
        config.unwrap().secret_files(),
        ["p", "r", "k"].map(|name| Path::new("/no/such").join(name))
    );
}

#[test]
fn a_sources_unknown_key_is_either_a_slip_or_its_plugins() {
    for (key, meant) in [
        ("intervl", "interval"),
        ("Timeout", "timeout"),
        ("max_finished_series", "max-finished-series"),
        ("lables", "labels"),
        ("enable", "enabled"),
        ("alow", "allow"),
        ("conf", "config"),
        ("sha", "sha256"),
    ] {
        let error = error(&format!("sources.a.{key} = 1"));
        assert!(error.ends_with(&format!("the nearest valid key is `{meant}`")), "{error}");
    }
    for key in ["directory", "max-age", "urls", "collectors", "exclude-interfaces", "path", "root"]
    {
        let error = error(&format!("sources.a.{key} = 1"));
        assert!(error.contains(&format!("under `config`, as `config.{key}`")), "{error}");
        assert!(error.ends_with("secret-files)") && !error.contains("nearest"), "{error}");
    }
    for table in ["server", "defaults", "sources.a"] {
        assert!(error(&format!("[{table}]\nlisten = ':1'")).ends_with("above the first [table]"));
    }
}

#[test]
fn a_character_that_passes_for_another_is_named() {
    for (text, expected) in [
        ("\nroot =\u{a0}'/'", "0.toml:2: not valid TOML: the line has a no-break space (U+00A0)"),
        ("\u{a0}\u{a0}root = '/'", "a no-break space"),
        ("root\u{3000}= '/'", "a special space (U+3000)"),
        ("root = “/”", "a curly quote (U+201C); type a straight quote"),
        ("root = \"/a–b”", "a curly quote (U+201D)"),
        ("root = '/’\n", "a curly quote (U+2019)"),
        ("root = '/'\u{200b}", "a zero-width space (U+200B); delete it"),
        (
            "[defaults]\n\u{feff}[server]",
            "0.toml:2: not valid TOML: the line has a byte-order mark",
        ),
        ("```toml\nroot = '/'\n```", "0.toml:1: not valid TOML: the line has a Markdown fence"),
        ("data–dir = '/'", "a typographic dash (U+2013)"),
        ("root ＝ '/'", "a full-width character (U+FF1D)"),
        ("r\u{43e}ot = '/'", "(U+043E), which is not ASCII"),
        ("'root\u{200b}' = '/'", "It has a zero-width space"),
        ("[sources.'a‑b']", "It has a typographic dash"),
        ("defaults.interval = '10s\u{2060}'", "It has an invisible character (U+2060)"),
    ] {
        let error = error(text);
        assert!(error.contains(expected), "{text}: {error}");
    }
    for innocent in ["labels.a = '“\u{a0}”' x # ’", "# “\nroot = \n# ”", "root = ['’',\n1 2]"]
    {
        assert!(!error(innocent).contains("U+"), "{}", error(innocent));
    }
}

#[test]
fn no_nesting_overflows_a_small_stack_whether_or_not_it_is_valid() {
    let key = ["a"; 71].join(".");
    let openings = [
        format!("{{ {key} = "),
        format!("[{{ {key} = "),
        format!("{{ b, {key} = "),
        format!("{{ {key} ] = "),
        format!("{{ {key}\n = "),
        format!("{{ {} = , ", ["a"; 40].join(".")),
        format!("{{ {} ", ["a"; 40].join(".")),
        format!("{{ {}, = ", ["a"; 40].join(".")),
        "{".into(),
        "[".into(),
    ];
    let read_all = move || {
        for opening in openings {
            let text = format!("listen = ':1'\nsources.a.config.x = {}1", opening.repeat(5000));
            assert!(parse(&[&text]).is_err());
            let document = Document::new(String::new(), text);
            assert!(take_listen(&mut document.salvage()).unwrap().is_some());
        }
        let deepest = ["a"; nesting::MAX_LEVELS - 3].join(".");
        let config = spec(&format!("sources.a.config.{deepest} = 1"), "a").config;
        assert!(serde_json::from_str::<serde_json::Value>(&config).unwrap().is_object());
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(read_all).unwrap().join().unwrap();
}

#[test]
fn a_recordings_labels_read_back_as_they_were_served() {
    let recorded = spec("sources.a.labels.cost = '$${PATH} $$$$'", "a");
    assert_eq!(recorded.rules.labels["cost"], "${PATH} $$");
    let lines = recorded.portable_settings(str::to_owned);
    let replayed = SourceSpec::from_portable("a", &lines, "{}".into()).unwrap();
    assert_eq!(replayed.rules.labels, recorded.rules.labels);
}
