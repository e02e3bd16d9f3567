//! Kerberos against a real KDC. `tests/hadoop/kerberos.rs` has a real server take the tokens.

use support::remote_write::FaultyStore;
use support::*;

struct Realm {
    kdc: Kdc,
    web: Origin,
    machine: Machine,
}

impl Realm {
    fn start() -> Option<Self> {
        let realm =
            Self { kdc: Kdc::start()?, web: Origin::http(), machine: Machine::with_puppet("") };
        realm.machine.write("keytab", realm.kdc.client_keytab());
        realm.configure("localhost", Kdc::KEYS);
        Some(realm)
    }

    fn configure(&self, host: &str, keys: &str) {
        let url = format!("http://{host}:{}", self.web.port());
        self.machine.configure(&format!(
            "[sources.puppet]\ninterval = '100ms'\ntimeout = '20s'\nallow.read = ['/**']
             allow.http = ['{url}']\ncredentials = [{{ url = '{url}', {keys} }}]
             config.probes = [['fetch', 'GET {url}/echo'], ['read', '$HERE/keytab']]"
        ));
    }

    fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.kdc.command(&self.machine, args))
    }

    fn once(&self) -> String {
        self.run(&["once", "--format=prometheus"]).success()
    }

    fn tokens(&self) -> Vec<String> {
        self.web.seen().iter().map(|request| token_in(request)).collect()
    }
}

fn token_in(request: &str) -> String {
    request.split("uthorization: Negotiate ").nth(1).unwrap().lines().next().unwrap().into()
}

#[test]
fn each_request_has_a_new_token_which_shows_nowhere() {
    let Some(realm) = Realm::start() else { return };
    let ran = realm.run(&["once", "--calls=3", "--record=recording", "--format=prometheus"]);
    let seen = [&*ran.stdout, &ran.stderr, &realm.machine.read("recording")].concat();
    assert_contains(&ran.stdout, "Authorization: ********");
    let keytab = realm.machine.expand("$HERE/keytab");
    assert_contains(Exposition::parse(&ran.stdout).probe("read", &keytab).unwrap(), "denied");

    let mut tokens = realm.tokens();
    tokens.dedup();
    assert_eq!((tokens.len(), realm.kdc.logins()), (3, 1));
    for token in tokens {
        // This is SPNEGO's identifier, where it falls in the Base64.
        assert_eq!(&token[6..16], "YGKwYBBQUC");
        assert!(!seen.contains(&token[token.len() - 40..][..30]), "{seen}");
    }
}

#[test]
fn check_logs_in_and_finds_what_is_wrong_with_a_keytab() {
    let Some(realm) = Realm::start() else { return };
    realm.run(&["check"]).success();
    realm.machine.write("text", "gaugebox:password\n");
    for (keys, why) in [
        ("keytab-file = 'keytab', principal = 'nobody'", "set `principal` to one that `klist -k"),
        ("keytab-file = 'text'", "text is no keytab"),
        ("keytab-file = 'missing'", "No such file"),
    ] {
        realm.configure("localhost", keys);
        let ran = realm.run(&["check"]);
        assert_contains(&ran.stdout, why);
        assert_eq!(ran.code, Some(1));
    }
}

#[test]
fn a_machine_without_the_library_is_told_what_to_install() {
    let Some(realm) = Realm::start() else { return };
    realm.machine.write("lib/libgssapi_krb5.so.2", "");
    for command in ["check", "once"] {
        let mut command = realm.kdc.command(&realm.machine, &[command]);
        let ran = Ran::of(command.env("LD_LIBRARY_PATH", realm.machine.path("lib")));
        assert_contains(&ran.stdout, "install the package libgssapi-krb5-2");
    }
    assert_eq!(realm.web.seen(), [""; 0]);
}

#[test]
fn each_failure_of_a_login_names_its_cause_and_sends_nothing() {
    let Some(mut realm) = Realm::start() else { return };
    realm.configure("127.0.0.1", "keytab-file = 'keytab'");
    assert_contains(&realm.once(), "no ticket for HTTP/127.0.0.1: Server HTTP/127.0.0.1@");
    assert_contains(&realm.once(), "the URL must have the host's name");

    realm.configure("localhost", Kdc::KEYS);
    realm.kdc.configure("kdc_timesync = 0");
    realm.kdc.restart_an_hour_ahead();
    assert_contains(&realm.once(), "Clock skew too great; set both clocks right");
    realm.kdc.stop();
    assert_contains(&realm.once(), "Cannot contact any KDC");
    assert_contains(&realm.once(), "check that the KDC runs");

    realm.kdc.restart();
    realm.kdc.admin("cpw -randkey gaugebox");
    assert_contains(&realm.once(), "so export the keytab again");
    realm.kdc.admin("delprinc -force gaugebox");
    assert_contains(&realm.once(), "the KDC has no such principal");
    assert_eq!(realm.web.seen(), [""; 0]);
}

#[test]
fn a_host_that_waits_for_a_silent_kdc_holds_up_none_that_has_its_ticket() {
    let Some(mut realm) = Realm::start() else { return };
    realm.kdc.let_tickets_last_a_day();
    // The KDC knows no service at the first, and so is asked for it at each call.
    let port = realm.web.port();
    let urls = ["127.0.0.1", "localhost"].map(|host| format!("http://{host}:{port}/"));
    realm.machine.configure(&format!(
        "[sources.blackbox]\ninterval = '100ms'\nconfig.targets = {urls:?}
         credentials = [{{ url = '{{config.targets}}', {} }}]",
        Kdc::KEYS
    ));
    let daemon = realm.kdc.launch(&realm.machine);
    let is_up =
        |metrics: &Exposition| metrics.get("probe_success", &[("target", &urls[1])]) == Some(1.0);
    daemon.wait_for_metrics(is_up);
    let _silent = realm.kdc.fall_silent();
    daemon.wait_for_source("blackbox", |source| {
        source["warnings"].to_string().contains("answered in time")
    });
    assert!(is_up(&daemon.metrics()));
}

#[test]
fn a_push_gets_a_token_too_and_says_when_that_is_refused() {
    let Some(realm) = Realm::start() else { return };
    let store = FaultyStore::new("401 Unauthorized");
    realm.machine.configure(&format!(
        "[[push]]
url = '{}'
interval = '100ms'
credentials = [{{ {} }}]",
        store.url.replace("127.0.0.1", "localhost"),
        Kdc::KEYS
    ));
    let daemon = realm.kdc.launch(&realm.machine);
    daemon.wait_for_log("the server refused the ticket with status 401");
    store.answer(FaultyStore::OK);
    let requests = store.next_requests(2);
    assert_ne!(token_in(&requests[0].head), token_in(&requests[1].head));
}
