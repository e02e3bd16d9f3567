//! It knows nothing of gaugebox's WIT. It takes the puppet's `probes`, and reports as the puppet does.

use std::io::{self, Read};

use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, IncomingResponse, Method, OutgoingBody,
    OutgoingRequest, Scheme,
};

#[derive(serde::Deserialize)]
struct Config {
    probes: Vec<(String, String)>,
}

fn main() {
    let config: Config = serde_json::from_reader(io::stdin()).unwrap();
    for (operation, request) in &config.probes {
        let result = match operation.as_str() {
            "hoard" => Ok(hoard(request)),
            _ => start(request).and_then(finish).map(|response| read(operation, &response)),
        };
        let result = result.unwrap_or_else(|error| match error {
            ErrorCode::HttpRequestDenied => "denied".into(),
            ErrorCode::HttpResponseBodySize(_) => "too-large".into(),
            ErrorCode::HttpResponseTimeout => "timed-out".into(),
            other => format!("{other:?}"),
        });
        let [path, result] = [request, &result]
            .map(|text| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', "\\n"));
        println!(r#"probe{{operation="{operation}",path="{path}",result="{result}"}} 1"#);
    }
}

/// `METHOD URL`, then any number of `|name: value`, or `|` and a body. The URL is split and not
/// parsed, so that its spelling reaches the host. What the bindings refuse counts as denied.
fn start(text: &str) -> Result<FutureIncomingResponse, ErrorCode> {
    let denied = |()| ErrorCode::HttpRequestDenied;
    let mut parts = text.split('|');
    let (method, url) = parts.next().unwrap().split_once(' ').unwrap();
    let (scheme, rest) = url.split_once("://").unwrap();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers = Fields::new();
    let mut content = "";
    for part in parts {
        match part.split_once(": ") {
            Some((name, value)) => headers.append(name, value.as_bytes()).unwrap(),
            None => content = part,
        }
    }

    let request = OutgoingRequest::new(headers);
    request.set_method(&Method::Other(method.into())).map_err(denied)?;
    request.set_scheme(Some(&Scheme::Other(scheme.into()))).map_err(denied)?;
    request.set_authority(Some(authority)).map_err(denied)?;
    request.set_path_with_query(Some(path)).map_err(denied)?;
    let body = request.body().unwrap();
    let response = handle(request, None).map_err(|_| ErrorCode::HttpRequestDenied)?;
    // The request may have been refused already, which its response will say.
    let _ = body.write().unwrap().blocking_write_and_flush(content.as_bytes());
    let _ = OutgoingBody::finish(body, None);
    Ok(response)
}

fn finish(response: FutureIncomingResponse) -> Result<IncomingResponse, ErrorCode> {
    response.subscribe().block();
    response.get().unwrap().unwrap()
}

fn read(operation: &str, response: &IncomingResponse) -> String {
    let body = response.consume().unwrap();
    let mut text = String::new();
    body.stream().unwrap().read_to_string(&mut text).unwrap();
    let shown = if operation == "fetch-size" { text.len().to_string() } else { text };
    format!("{} {shown}", response.status())
}

/// Starts a hundred requests at once and reads no reply. Says how many it got to hold.
fn hoard(request: &str) -> String {
    let started: Vec<_> = (0..100).flat_map(|_| start(request)).collect();
    let held: Vec<_> = started.into_iter().flat_map(finish).collect();
    held.len().to_string()
}
