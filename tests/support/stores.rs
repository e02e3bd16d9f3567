//! Real Prometheus and real VictoriaMetrics.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::Value;

use super::remote_write::Sample;
use super::server::{client, own_address};
use super::{Labels, Machine, Server, tool, wait_for};

pub struct Store {
    server: Option<Server>,
    /// Where it runs, and where its config's relative paths start.
    pub machine: Machine,
    program: PathBuf,
    address: String,
}

impl Store {
    /// It takes remote write, and scrapes as `prometheus.yml` says once it is started.
    pub fn prometheus() -> Option<Self> {
        let store = Self::new(tool("prometheus")?);
        store.machine.write("prometheus.yml", "");
        Some(store)
    }

    pub fn victoria_metrics() -> Option<Self> {
        Some(Self::new(tool("victoria-metrics")?))
    }

    fn new(program: PathBuf) -> Self {
        Self { server: None, machine: Machine::bare(), program, address: own_address(19090) }
    }

    pub fn is_prometheus(&self) -> bool {
        self.program.ends_with("prometheus")
    }

    pub fn start(&mut self) {
        let mut command = self.machine.program(self.program.to_str().unwrap());
        let ready = if self.is_prometheus() {
            command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=store"]);
            command.args([
                "--web.enable-remote-write-receiver",
                "--web.listen-address",
                &self.address,
            ]);
            "ready to receive"
        } else {
            command.args([
                "-storageDataPath=store",
                "-search.latencyOffset=1s",
                "-search.disableCache",
            ]);
            command.args(["-httpListenAddr", &self.address]);
            "starting http server"
        };
        self.server = Some(Server::start_at(&mut command, &self.address, ready));
    }

    pub fn stop(&mut self) {
        self.server.take().unwrap().stop(Signal::TERM);
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn write_url(&self) -> String {
        format!("http://{}/api/v1/write", self.address)
    }

    /// A function that sends it the body of a write, and gives the status of its answer.
    pub fn writer(&self) -> impl Fn(&[u8]) -> String + Send + use<> {
        let url = self.write_url();
        let client = client();
        move |body| {
            let request = client.post(&url).content_type("application/x-protobuf");
            // The store may have stopped, at the end of a test.
            let reply = request.header("Content-Encoding", "snappy").send(body);
            reply.map_or("502 Bad Gateway".into(), |reply| reply.status().to_string())
        }
    }

    /// Waits until it has these samples of the job `gaugebox`, none of which it may have twice.
    #[track_caller]
    pub fn wait_for_samples(&self, expected: &[Sample]) {
        wait_for(|| {
            let mut stored = BTreeMap::new();
            for (labels, time, value) in self.raw_samples("{job='gaugebox'}") {
                let twin = stored.insert((labels.clone(), time), value);
                assert_eq!(twin, None, "{labels:?} at {time}");
            }
            // VictoriaMetrics keeps about twelve digits.
            let is_stored = |sample: &Sample| {
                let value = stored.get(&(sample.labels.clone(), sample.milliseconds));
                value.is_some_and(|value| (value - sample.value).abs() <= sample.value.abs() * 1e-9)
            };
            // No query shows a stale marker.
            let missing = expected.iter().find(|sample| !sample.is_stale() && !is_stored(sample));
            missing.map_or(Ok(()), |sample| Err(format!("no {sample:?}")))
        });
    }

    /// The `result` of an instant query.
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let path = with_parameter("/api/v1/query", "query", expression);
        serde_json::from_value(self.server().get(&path).json()["data"]["result"].take()).unwrap()
    }

    /// Waits until a query gives these values, in any order.
    #[track_caller]
    pub fn wait_for_values(&self, expression: &str, expected: &[f64]) {
        wait_for(|| {
            let result = self.query(expression);
            let mut values: Vec<_> =
                result.iter().map(|series| number(&series["value"][1])).collect();
            values.sort_by(f64::total_cmp);
            (values == expected).then_some(()).ok_or(format!("{expression}: {result:?}"))
        });
    }

    /// Each sample that it has stored, repeats too, as labels, milliseconds and value.
    pub fn raw_samples(&self, selector: &str) -> Vec<(Labels, i64, f64)> {
        let labels = |series: &Value| serde_json::from_value(series["metric"].clone()).unwrap();
        let list = |value: &Value| value.as_array().unwrap().clone();
        let mut samples = Vec::new();
        if self.is_prometheus() {
            for series in self.query(&format!("{selector}[1h]")) {
                let time = |pair: &Value| (number(&pair[0]) * 1000.0).round() as i64;
                let pairs = list(&series["values"]).into_iter();
                samples.extend(pairs.map(|pair| (labels(&series), time(&pair), number(&pair[1]))));
            }
            return samples;
        }
        self.server().get("/internal/force_flush");
        let export = self.server().get(&with_parameter("/api/v1/export", "match[]", selector));
        // Stale markers are among them, and JSON has no word for those.
        for line in export.text().replace("NaN", "null").lines() {
            let series: Value = serde_json::from_str(line).unwrap();
            let pairs = list(&series["timestamps"]).into_iter().zip(list(&series["values"]));
            samples.extend(pairs.filter_map(|(time, value)| {
                Some((labels(&series), time.as_i64()?, value.as_f64()?))
            }));
        }
        samples
    }
}

fn with_parameter(path: &str, name: &str, value: &str) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    format!("{path}?{}", query.append_pair(name, value).finish())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}
