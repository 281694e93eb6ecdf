//! The mirror's HTTP endpoint: Prometheus metrics and a health check.

use std::fmt;
use std::net::SocketAddr;

use cutover_migrator::mirror::{Monitor, Reading};
use cutover_migrator::{Error, Result};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use tiny_http::{Header, Response, Server};

const OPEN_METRICS: &str = "Content-Type: application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves from a thread of its own, until the process ends. A link's name has only characters that a label takes.
pub fn serve(address: SocketAddr, link: &str, monitor: Monitor) -> Result<()> {
    let server = Server::http(address)
        .map_err(|cause| Error::Input(format!("--metrics: cannot listen on {address}: {cause}")))?;
    tracing::info!("serving /metrics and /health on {}", server.server_addr());
    let labels = [("link".into(), link.to_owned().into())];
    let mut registry = Registry::with_prefix_and_labels("cutover_mirror", labels.into_iter());
    registry.register_collector(Box::new(Figures(monitor.clone())));
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let response = match request.url().split('?').next() {
                Some("/metrics") => {
                    let mut body = String::new();
                    text::encode(&mut body, &registry).expect("writing to a string does not fail");
                    Response::from_string(body)
                        .with_header(OPEN_METRICS.parse::<Header>().expect("it is fixed"))
                }
                Some("/health") => {
                    let (status, body) = health(&monitor.read());
                    Response::from_string(body).with_status_code(status)
                }
                _ => Response::from_string("try /metrics or /health\n").with_status_code(404),
            };
            // A client that hung up is its own concern.
            let _ = request.respond(response);
        }
    });
    Ok(())
}

fn health(reading: &Reading) -> (u16, String) {
    match (reading.leased, reading.failures.first()) {
        (false, _) => (503, "waiting for the lease\n".to_owned()),
        (true, Some(failure)) => (503, format!("{failure}\n")),
        (true, None) => (200, "ok\n".to_owned()),
    }
}

#[derive(Debug)]
struct Figures(Monitor);

impl Collector for Figures {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let reading = self.0.read();
        let metrics: [(_, _, &dyn EncodeMetric); _] = [
            ("records", "Records written to the target", &ConstCounter::new(reading.records)),
            ("bytes", "Their size as stored", &ConstCounter::new(reading.bytes)),
            ("padding_offsets", "Offsets of filler and markers written", &ConstCounter::new(reading.padding)),
            ("lag_offsets", "Source offsets not copied yet", &ConstGauge::new(reading.lag)),
            ("partitions", "Partitions that this worker writes", &ConstGauge::new(reading.partitions as i64)),
            ("failed_partitions", "Those that have failed", &ConstGauge::new(reading.failures.len() as i64)),
            ("leased", "1 while it holds its lease", &ConstGauge::new(i64::from(reading.leased))),
        ];
        for (name, help, metric) in metrics {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)?;
        }
        Ok(())
    }
}
