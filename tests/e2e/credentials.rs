//! Credentials and TLS, which the host holds for a source.

use serde_json::json;

use support::certificates::{Authority, authority, demanding_server, issue};
use support::*;

const TOKEN: &str = "s3cr3t-t0k3n";

#[test]
fn a_credential_goes_only_to_its_url_and_shows_nowhere() {
    let web = Origin::http();
    let other = Origin::http();
    let a = &web.address;
    let b = &other.address;
    let echo = format!("GET http://{a}/api/echo|Range: bytes=0-9|Authorization: the plugin's own");
    let probes = json!([
        ["fetch", echo],
        ["fetch-headers", echo],
        ["fetch", format!("GET http://{a}/api/redirect?http://{b}/api/")],
        ["fetch", format!("GET http://{a}/api2/echo")],
        ["fetch", format!("GET http://{a}/api/../echo")],
        ["fetch", format!("GET http://localhost:{}/api/echo", web.port())],
        ["fetch", format!("GET http://{b}/api/echo")],
        ["read", "$HERE/token"],
        ["wasi-read", "$HERE/token"],
    ]);
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '50ms'\nconfig.probes = {probes}\nallow.read = ['/**']
         allow.http = ['http://{a}', 'http://{b}', 'http://localhost:{}']
         [[sources.puppet.credentials]]\nurl = 'http://{a}/api/'\nvalue-file = 'token'
         [sources.neighbour]\nplugin = 'puppet'\nallow.http = ['http://{a}']
         config.probes = [['fetch', 'GET http://{a}/api/neighbour']]",
        web.port()
    ));
    machine.write("token", format!("\u{feff}Bearer {TOKEN}\r\n"));
    let daemon = machine.start();

    machine.write("token", format!("Bearer {TOKEN}-rotated"));
    wait_for(|| {
        web.seen().concat().contains("-rotated").then_some(()).ok_or("the old token".into())
    });
    for request in web.seen().iter().chain(&other.seen()) {
        let is_its_url = request.contains(&format!("Host: {a}\r"))
            && (request.starts_with("GET /api/echo") || request.starts_with("GET /api/redirect"));
        let has_token = request.contains(&format!("\nAuthorization: Bearer {TOKEN}"));
        assert_eq!(
            (has_token, request.contains("plugin's own") || request.contains("Range")),
            (is_its_url, false),
            "{request}"
        );
    }

    let metrics = daemon.metrics();
    assert_contains(metrics.probe("fetch", &echo).unwrap(), "Authorization: ********");
    assert!(!metrics.probe("fetch-headers", &echo).unwrap().contains("session"));
    let routes =
        ["/metrics", "/v1/snapshot", "/v1/sources"].map(|path| daemon.get(path).text().into());
    let commands = [&["once"][..], &["check"], &["status", "puppet", "--listen", &daemon.address]]
        .map(|args| machine.run(args))
        .map(|ran| ran.stdout + &ran.stderr);
    for text in routes.into_iter().chain(commands).chain([daemon.log()]) {
        assert!(!text.contains(TOKEN), "{text}");
    }
}

#[test]
fn a_credential_that_cannot_be_read_sends_nothing_and_check_says_why() {
    let web = Origin::http();
    let request = format!("GET http://{}/", web.address);
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\nallow.http = ['{{config.log}}']\nconfig.probes = [['fetch', '{request}']]
         config.log = 'http://{}?x'
         credentials = [{{ url = '{{config.log}}', header = 'X-Key', value-prefix = 'k ', value-file = 'key' }}]",
        web.address
    ));
    for why in ["No such file", "as one line"] {
        assert_contains(machine.once(&[]).probe("fetch", &request).unwrap(), why);
        let ran = machine.run(&["check"]);
        assert_contains(&ran.stdout, why);
        assert_eq!((ran.code, ran.stdout.contains(TOKEN)), (Some(1), false));
        machine.write("key", format!("{TOKEN}\nX-Injected: 1"));
    }
    machine.write("key", TOKEN);
    machine.once(&[]);
    assert_eq!(web.seen().len(), 1);
    assert_contains(&web.seen()[0], &format!("X-Key: k {TOKEN}\r\n"));
}

#[test]
fn a_user_and_password_open_real_prometheus_to_a_source_and_a_push() {
    let Some(prometheus) = tool("prometheus") else { return };
    let (machine, address) = (Machine::with_puppet(""), free_address());
    // This is the bcrypt hash of "prometheus", a password that the replies hold by right.
    machine.write(
        "web.yml",
        "basic_auth_users: { me: $2b$04$jqyUiMklsLk2X1lBSaBUbuT.3htocJdhw7SXlweQmzTAyF3hAvLGS }",
    );
    machine.write("prometheus.yml", "");
    let mut command = machine.program(prometheus.to_str().unwrap());
    command.args(["--config.file=prometheus.yml", "--web.config.file=web.yml"]);
    command.args(["--storage.tsdb.path=store", "--web.enable-remote-write-receiver"]);
    let _store = Server::start_at(
        command.args(["--web.listen-address", &address]),
        &address,
        "ready to receive",
    );

    let query = format!("GET http://{address}/api/v1/label/job/values");
    let keys = "user = 'me', password-file = 'password'";
    machine.configure(&format!(
        "labels.job = 'prometheus'
         push = [{{ url = 'http://{address}/api/v1/write', interval = '100ms', credentials = [{{ {keys} }}] }}]
         [sources.puppet]\ninterval = '100ms'\nconfig.probes = [['fetch', '{query}']]
         allow.http = ['http://{address}']\ncredentials = [{{ url = 'http://{address}', {keys} }}]"
    ));
    machine.write("password", "wrong");
    let daemon = machine.start();
    assert!(daemon.metrics().probe("fetch", &query).unwrap().starts_with("401"));
    machine.write("password", "\u{feff}prometheus\r\n");
    daemon.wait_for_metrics(|metrics| {
        metrics.probe("fetch", &query).unwrap().contains("[\"prometheus\"]")
    });
}

fn serve_tls(authority: &Authority) -> Origin {
    Origin::https(demanding_server(authority))
}

#[test]
fn tls_checks_the_server_and_shows_a_client_certificate_as_the_files_are_now() {
    let right = authority("right");
    let wrong = authority("wrong");
    let web = serve_tls(&right);
    let [by_name, by_address] =
        ["localhost", "127.0.0.1"].map(|host| format!("https://{host}:{}", web.port()));
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '50ms'\nallow.http = ['{by_name}', '{by_address}']
         config.probes = [['fetch', 'GET {by_name}/a'], ['fetch', 'GET {by_name}/b'], ['fetch', 'GET {by_address}']]
         credentials = [
             {{ url = '{by_name}', ca-file = 'ca.pem' }},
             {{ url = '{by_name}/a', cert-file = 'client.pem', key-file = 'client.pem' }},
             {{ url = '{by_address}', ca-file = 'ca.pem' }},
         ]"
    ));
    let (certificate, key) = issue(&right, "client");
    machine.write("client.pem", certificate.pem() + &key.serialize_pem());
    machine.write("ca.pem", wrong.pem());
    let daemon = machine.start();
    let wait_for_result = |url: String, part: &str| {
        daemon.wait_for_metrics(|metrics| {
            metrics.probe("fetch", &format!("GET {url}")).unwrap().contains(part)
        });
    };
    wait_for_result(format!("{by_name}/a"), "name its authority in a `ca-file`");
    assert_eq!(web.seen(), [""; 0]);

    machine.write("ca.pem", format!("\u{feff}{}", right.pem().replace('\n', "\r\n")));
    wait_for_result(format!("{by_name}/a"), "200 hello");
    wait_for_result(by_address, "not valid for name");
    assert!(web.targets().iter().all(|target| target == "GET /a"), "{:?}", web.targets());
}

#[test]
fn without_a_ca_file_the_systems_authorities_are_trusted() {
    let authority = authority("system");
    let web = serve_tls(&authority);
    let url = format!("https://localhost:{}", web.port());
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\nallow.http = ['{url}']\nconfig.probes = [['fetch', 'GET {url}/unsized']]
         credentials = [{{ url = '{url}', cert-file = 'client.crt', key-file = 'client.key' }}]"
    ));
    let (certificate, key) = issue(&authority, "client");
    machine.write("client.crt", certificate.pem());
    machine.write("client.key", key.serialize_pem());
    machine.write("system.pem", authority.pem());
    assert_contains(&machine.once(&[]).text, "UnknownIssuer");
    let output = machine.command(["once"]).env("SSL_CERT_FILE", "system.pem").output().unwrap();
    assert_contains(str::from_utf8(&output.stdout).unwrap(), "200 to the end");
}
