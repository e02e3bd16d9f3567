//! Installing from registries and URLs. Mocks stand in for the faults that a real registry lacks,
//! and for a token service.

use serde_json::json;
use support::*;

/// `me` with `the-password`, as a registry and as Docker's config hold it.
const HTPASSWD: &str = "me:$2b$04$ueV90mddMWWeYC6H/wNwkOUGVWX2UE3PJ.wqnOOL4ZrssqaeNlaYi";
const LOGIN: &str = "bWU6dGhlLXBhc3N3b3Jk";

fn plugin() -> Vec<u8> {
    with_manifest(&bare::printing("app_up 1\n"), "name = 'app'")
}

fn manifest_of(layers: &[&[u8]]) -> Vec<u8> {
    let describe =
        |bytes: &&[u8]| json!({"digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len()});
    json!({"layers": layers.iter().map(describe).collect::<Vec<_>>()}).to_string().into()
}

fn answer(head: &str, body: impl Into<Vec<u8>>) -> Option<(String, Vec<u8>)> {
    Some((head.into(), body.into()))
}

fn path_of(request: &str) -> &str {
    request.split(' ').nth(1).unwrap()
}

fn log_in(machine: &Machine, hosts: &[&str]) {
    let auths: serde_json::Map<_, _> =
        hosts.iter().map(|&host| (host.into(), json!({"auth": LOGIN}))).collect();
    machine.write("docker/config.json", json!({"auths": auths}).to_string());
}

#[test]
fn a_private_registry_with_tls_takes_the_login_that_oras_stores() {
    let machine = Machine::new("");
    let authority = certificates::authority("registry");
    machine.write("ca.pem", authority.pem());
    machine.write("tls.pem", certificates::identity(&authority, "127.0.0.1"));
    machine.write("htpasswd", HTPASSWD);
    machine.write("app.wasm", plugin());
    let tls = "tls: {certificate: tls.pem, key: tls.pem}";
    let auth = "auth: {htpasswd: {realm: test, path: htpasswd}}";
    let Some(registry) = Registry::start(&machine, tls, auth) else { return };
    let tagged = registry.at("team/app:1");
    let login = ["--ca-file=ca.pem", "--username=me", "--password=the-password"];
    registry.oras(&[&["push", &tagged, "app.wasm"], &login[..]].concat());

    let place = format!("oci://{tagged}");
    machine.assert_refused(&["install", &place, "--yes"], "name its authority in $SSL_CERT_FILE");
    let install = |place: &str| {
        Ran::of(machine.command(["install", place, "--yes"]).env("SSL_CERT_FILE", "ca.pem"))
    };
    assert_contains(&install(&place).stderr, "has none for it; run `oras login");
    machine.write(
        "docker/config.json",
        json!({"auths": {&registry.server.address: {"auth": "bWU6bm8="}}}).to_string(),
    );
    assert_contains(&install(&place).stderr, "it refuses the login");
    registry.oras(&[&["login", &registry.server.address], &login[..]].concat());
    assert_contains(
        &install(&format!("{place}.1")).stderr,
        "check the repository's name, and the tag",
    );
    install(&place).success();
    assert_eq!(machine.once(&["app"]).get("app_up", &[]), Some(1.0));

    machine.succeed(&["uninstall", "app"]);
    let blob = registry.at(&format!("v2/team/app/blobs/sha256:{}", sha256(plugin())));
    assert!(
        !install(&format!("https://me:the-password@{blob}")).success().contains("the-password")
    );
    assert_eq!(machine.installed()["app.wasm"], sha256(plugin()));
}

#[test]
fn a_login_goes_to_no_token_service_or_storage_on_another_host() {
    let machine = Machine::new("");
    let elsewhere = Origin::answering(|request| match path_of(request) {
        "/blob" => answer("200 OK", plugin()),
        _ if request.contains(LOGIN) => answer("200 OK", r#"{"token": "private"}"#),
        _ => answer("200 OK", r#"{"access_token": "anonymous"}"#),
    });
    let other = elsewhere.address.clone();
    let registry = Origin::answering(move |request| {
        let path = path_of(request);
        let token = if path.contains("/public/") { "Bearer anonymous" } else { "Bearer private" };
        let challenge =
            format!("WWW-Authenticate: Bearer realm=\"http://{other}/token\",service=\"s\"");
        match request.contains(token) {
            false => answer(&format!("401 Unauthorized\r\n{challenge}"), ""),
            true if path.contains("/manifests/") => answer("200 OK", manifest_of(&[&plugin()])),
            true => answer(&format!("307 Moved\r\nLocation: http://{other}/blob"), ""),
        }
    });
    let place = |repository| format!("oci://{}/{repository}/app", registry.address);
    log_in(&machine, &[&registry.address]);
    machine
        .assert_refused(&["install", &place("private"), "--yes"], "which does not get its login");
    machine.succeed(&["install", &place("public"), "--yes"]);
    assert_eq!(
        elsewhere.targets()[1..],
        ["GET /token?service=s&scope=repository%3Apublic%2Fapp%3Apull", "GET /blob"]
    );
    assert!(!elsewhere.seen().concat().to_lowercase().contains("authorization"));

    log_in(&machine, &[&registry.address, &elsewhere.address]);
    machine.succeed(&["install", &place("private"), "--yes"]);
    assert!(!elsewhere.seen().last().unwrap().to_lowercase().contains("authorization"));
}

#[test]
fn a_server_that_misbehaves_gets_one_line_and_installs_nothing() {
    let machine = Machine::new("defaults.max-plugin-size = '1MiB'");
    let server = Origin::answering(|request| {
        let path = path_of(request);
        let redirect = |to: &str| answer(&format!("302 Found\r\nLocation: {to}"), "");
        let is_blob = path.contains("/blobs/");
        match path.trim_start_matches("/v2").split('/').nth(1).unwrap() {
            "hangs" => None,
            // The body is less than its stated length, and the rest never comes.
            "stalls" => answer("200 OK\r\nTransfer-Encoding: chunked", "9\r\nabc"),
            "loops" => redirect(path),
            "leaves" => redirect("file:///etc/hostname"),
            "floods" => answer(
                "200 OK\r\nTransfer-Encoding: chunked",
                format!("ffffffff\r\n{}", "a".repeat(2 << 20)),
            ),
            "page" => answer("200 OK", "<html>\u{1b}[2J"),
            "fails" => answer("503 Busy", ""),
            "index" => answer("200 OK", r#"{"manifests": []}"#),
            "image" => answer("200 OK", manifest_of(&[b"a", b"b"])),
            "large" => answer("200 OK", manifest_of(&[&vec![0; 2 << 20]])),
            "overruns" if is_blob => answer("200 OK", plugin().repeat(2)),
            "climbs" => answer("200 OK", r#"{"layers": [{"digest": "../../a", "size": 1}]}"#),
            _ => answer("200 OK", manifest_of(&[&plugin()])),
        }
    });
    let by_digest = format!("app@sha256:{}", sha256("another"));
    let cases = [
        ("oci", "hangs", "has sent nothing for 15s"),
        ("http", "stalls", "has sent nothing for 15s"),
        ("oci", "loops", "redirects more than 5 times"),
        ("oci", "leaves", "is not HTTPS"),
        ("oci", "floods", "over the limit of 1.0 MiB"),
        ("http", "floods", "raise `max-plugin-size`"),
        ("oci", "page", "no OCI manifest"),
        ("http", "page", "is not WebAssembly"),
        ("oci", "fails", "503 Service Unavailable; try again later"),
        ("oci", "index", "an index of several artifacts"),
        ("oci", "image", "it has 2 layers"),
        ("oci", "large", "raise `max-plugin-size`"),
        ("oci", "overruns", "the size in its manifest"),
        ("oci", "climbs", "no OCI manifest"),
        ("oci", &by_digest, "does not match its digest"),
    ];
    std::thread::scope(|scope| {
        for (scheme, name, cause) in cases {
            let place = format!("{scheme}://{}/{name}", server.address);
            let machine = &machine;
            scope.spawn(move || machine.assert_refused(&["install", &place, "--yes"], cause));
        }
    });
}

#[test]
fn a_file_or_a_url_is_checked_against_the_signature_beside_it() {
    let machine = Machine::new("");
    let Some(registry) = Registry::start(&machine, "", "") else { return };
    machine.write("app.wasm", plugin());
    registry.make_key("ours");
    registry.make_key("theirs");
    let folder = machine.path("");
    let server = Origin::answering(move |request| {
        match std::fs::read(folder.join(&path_of(request)[1..])) {
            Ok(bytes) => answer("200 OK", bytes),
            Err(_) => answer("404 Not Found", ""),
        }
    });
    let url = format!("http://{}/app.wasm", server.address);
    let refuse = |key: &str, cause: &str| {
        for place in ["app.wasm", &url] {
            machine.assert_refused(&["install", place, "--yes", "--key", key], cause);
        }
    };
    refuse("ours.pub", "its signature");
    machine.write("app.wasm.sigstore.json", "{}");
    refuse("ours.pub", "not a bundle");
    registry.sign_file("app.wasm", "ours.key");
    refuse("theirs.pub", "does not match the key theirs.pub");
    refuse("ours.key", "give the cosign.pub");
    machine.write("app.wasm", with_manifest(&bare::printing("app_up 0\n"), "name = 'app'"));
    refuse("ours.pub", "does not match the key ours.pub");

    machine.write("app.wasm", plugin());
    assert_contains(
        &machine.succeed(&["install", "app.wasm", "--yes", "--key=ours.pub"]),
        "verified with ours.pub",
    );
    machine.succeed(&["uninstall", "app"]);
    let Some(script) = tool("script") else { return };
    let line = format!("\"$PROGRAM\" install {url} --yes --key ours.pub");
    let mut command = machine.program(script.to_str().unwrap());
    let shown =
        Ran::of(command.args(["-qec", &line, "/dev/null"]).env("PROGRAM", gaugebox_program()))
            .success();
    assert_contains(&shown, &format!("downloading: {0} B of {0} B", plugin().len()));
}

/// Debian's registry lacks that route, so a front answers it with the index that cosign has pushed.
#[test]
fn a_signature_is_found_through_the_route_for_referrers() {
    let machine = Machine::new("");
    let Some(registry) = Registry::start(&machine, "", "") else { return };
    machine.write("app.wasm", plugin());
    registry.oras(&["push", "--plain-http", &registry.at("app:1"), "app.wasm"]);
    registry.make_key("ours");
    registry.sign(&registry.at("app:1"), "ours.key");

    let behind = registry.server.address.clone();
    let front = Origin::answering(move |request| {
        let path = path_of(request).replace("referrers/sha256:", "manifests/sha256-");
        let accept = request.lines().find_map(|line| line.strip_prefix("accept: ")).unwrap();
        let reply = client().get(format!("http://{behind}{path}")).header("accept", accept).call();
        answer("200 OK", reply.unwrap().body_mut().read_to_vec().unwrap())
    });
    machine.succeed(&[
        "install",
        &format!("oci://{}/app:1", front.address),
        "--key=ours.pub",
        "-y",
    ]);
    let asked = front.targets().concat();
    assert!(asked.contains("/referrers/") && !asked.contains("/sha256-"), "{asked}");
}
