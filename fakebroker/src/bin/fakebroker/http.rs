//! Serves the controls: `POST /name` with the arguments as a JSON object.

use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread;

use fakebroker::{Cluster, Error};
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use crate::Result;
use crate::control::Controls;

const MAX_BODY: usize = 64 << 20;

/// Starts serving, and returns the URL.
pub fn serve(cluster: Arc<Cluster>, address: SocketAddr) -> Result<String> {
    let server = Server::http(address).map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let url = format!("http://{}", server.server_addr());
    let controls = Arc::new(Controls::new(cluster));
    thread::spawn(move || {
        for request in server.incoming_requests() {
            // A thread each, so that a `wait` does not hold up the call that would end it.
            let controls = controls.clone();
            thread::spawn(move || respond(&controls, request, address.ip().is_loopback()));
        }
    });
    Ok(url)
}

fn respond(controls: &Controls, mut request: Request, is_local: bool) {
    let (status, body) = match admit(&request, is_local) {
        Err((status, cause)) => (status, json!({ "error": cause })),
        Ok(()) => match answer(controls, &mut request) {
            Ok(body) => (200, body),
            Err(error) => (status_of(&*error), json!({ "error": error.to_string() })),
        },
    };
    let content_type = Header::from_bytes("Content-Type", "application/json").expect("the header is ASCII");
    let _ = request.respond(
        Response::from_string(format!("{body}\n")).with_status_code(status).with_header(content_type),
    );
}

fn admit(request: &Request, is_local: bool) -> std::result::Result<(), (u16, &'static str)> {
    let header = |name| {
        request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
    };
    // A web page can reach loopback: directly, which sets Origin, or through a name of its own, which sets Host.
    if header("Origin").is_some() || (is_local && !header("Host").is_none_or(is_local_host)) {
        return Err((403, "the controls are not served to web pages; use the printed address"));
    }
    match request.method() {
        _ if request.body_length() > Some(MAX_BODY) => Err((413, "a request body may have 64 MiB at most")),
        Method::Post => Ok(()),
        Method::Get if name(request) == "cluster" => Ok(()),
        _ => Err((405, "use POST /name with a JSON body, or GET /cluster")),
    }
}

fn is_local_host(host: &str) -> bool {
    let host = host.rsplit_once(':').map_or(host, |(host, _)| host);
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn name(request: &Request) -> &str {
    request.url().trim_matches('/')
}

fn answer(controls: &Controls, request: &mut Request) -> Result<Value> {
    let mut body = Vec::new();
    request.as_reader().take(MAX_BODY as u64).read_to_end(&mut body)?;
    let arguments = if body.is_empty() { json!({}) } else { serde_json::from_slice(&body)? };
    controls.apply(serde_json::from_value(json!({ name(request): arguments }))?)
}

fn status_of(error: &(dyn std::error::Error + 'static)) -> u16 {
    match error.downcast_ref() {
        Some(Error::UnknownBroker(_) | Error::UnknownTopic(_) | Error::UnknownPartition { .. }) => 404,
        Some(Error::TimedOut(_)) => 504,
        _ => 400,
    }
}
