//! The OpenTelemetry collector's own OTLP receiver, as `tests/otlp` runs it.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::server::own_address;
use super::{Labels, Machine, Server, tool, wait_for};

const KINDS: [&str; 4] = ["gauge", "sum", "histogram", "summary"];

pub struct Collector {
    server: Option<Server>,
    /// Where it runs, and where its config's relative paths start.
    pub machine: Machine,
    program: PathBuf,
    pub address: String,
}

/// A data point that the collector took.
#[derive(Clone, Debug)]
pub struct Point {
    pub name: String,
    /// `gauge`, `sum`, `histogram` or `summary`.
    pub kind: &'static str,
    pub resource: Labels,
    pub attributes: Labels,
    pub milliseconds: i64,
    /// The point's other fields and its metric's, as the collector spells them in JSON.
    pub fields: Value,
}

impl Point {
    pub fn is_stale(&self) -> bool {
        self.fields["flags"] == 1
    }
}

impl Collector {
    pub fn new() -> Option<Self> {
        let program = tool("otlp-receiver")?;
        Some(Self { server: None, machine: Machine::bare(), program, address: own_address(14318) })
    }

    pub fn started() -> Option<Self> {
        let mut collector = Self::new()?;
        collector.start();
        Some(collector)
    }

    pub fn start(&mut self) {
        self.start_with(json!({}));
    }

    /// Takes keys of the receiver's `protocols.http`.
    pub fn start_with(&mut self, mut config: Value) {
        config["endpoint"] = self.address.clone().into();
        let mut command = self.machine.program(self.program.to_str().unwrap());
        command.args([&config.to_string(), "taken.jsonl"]);
        self.server = Some(Server::start_at(&mut command, &self.address, "ready"));
    }

    pub fn stop(&mut self) {
        self.server = None;
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1/metrics", self.address)
    }

    /// The points of each request that it has taken, oldest first.
    pub fn requests(&self) -> Vec<Vec<Point>> {
        let file = fs::read(self.machine.path("taken.jsonl")).unwrap_or_default();
        // The last line may be half written.
        let lines = file.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
        lines.map(|request| points_of(&request)).collect()
    }

    pub fn points(&self) -> Vec<Point> {
        self.requests().concat()
    }

    #[track_caller]
    pub fn wait_for_point(&self, holds: impl Fn(&Point) -> bool) -> Point {
        wait_for(|| self.points().into_iter().find(&holds).ok_or("no such point".into()))
    }
}

fn points_of(request: &Value) -> Vec<Point> {
    let mut points = Vec::new();
    for of_resource in items(&request["resourceMetrics"]) {
        let resource = labels(&of_resource["resource"]["attributes"]);
        let scopes = items(&of_resource["scopeMetrics"]).iter();
        for metric in scopes.flat_map(|scope| items(&scope["metrics"])) {
            let kind = KINDS.into_iter().find(|kind| metric.get(kind).is_some()).unwrap();
            for point in items(&metric[kind]["dataPoints"]) {
                let read_apart = ["name", kind, "dataPoints", "attributes", "timeUnixNano"];
                let fields = [metric, &metric[kind], point].map(|part| part.as_object().unwrap());
                let fields = fields.into_iter().flatten();
                let fields = fields.filter(|(key, _)| !read_apart.contains(&key.as_str()));
                let nanoseconds: i64 = point["timeUnixNano"].as_str().unwrap().parse().unwrap();
                points.push(Point {
                    name: metric["name"].as_str().unwrap().into(),
                    kind,
                    resource: resource.clone(),
                    attributes: labels(&point["attributes"]),
                    milliseconds: nanoseconds / 1_000_000,
                    fields: fields.map(|(key, value)| (key.clone(), value.clone())).collect(),
                });
            }
        }
    }
    points
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn labels(attributes: &Value) -> Labels {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let label = |pair: &Value| (text(&pair["key"]), text(&pair["value"]["stringValue"]));
    items(attributes).iter().map(label).collect()
}
