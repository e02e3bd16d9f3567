//! The messages of opentelemetry-proto 1.x, with only the fields that gaugebox uses. A member of a
//! `oneof` is an optional field here, which is the same on the wire.

use prost::Message;

/// The resource's attributes that stand for `job` and `instance`.
pub const RESOURCE_KEYS: [(&str, &str); 2] =
    [("job", "service.name"), ("instance", "service.instance.id")];

pub fn belongs_to_resource(label: &str) -> bool {
    RESOURCE_KEYS.iter().any(|&(known, _)| known == label)
}

/// The flag of a data point whose series has ended.
pub const NO_RECORDED_VALUE: u32 = 1;
/// The `temporality` of values that count from a fixed start.
pub const CUMULATIVE: i32 = 2;

#[derive(Message)]
pub struct ExportRequest {
    #[prost(message, repeated, tag = 1)]
    pub resources: Vec<ResourceMetrics>,
    /// No version of the message has this field, so a receiver passes over it.
    #[prost(string, tag = 15)]
    pub padding: String,
}

#[derive(Message)]
pub struct ResourceMetrics {
    #[prost(message, required, tag = 1)]
    pub resource: Resource,
    #[prost(message, repeated, tag = 2)]
    pub scopes: Vec<ScopeMetrics>,
}

#[derive(Message)]
pub struct Resource {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(message, required, tag = 2)]
    pub value: AnyValue,
}

#[derive(Message)]
pub struct AnyValue {
    #[prost(string, required, tag = 1)]
    pub text: String,
}

/// It names no scope. Stores make labels of one, and the series would then differ from those of
/// remote write and of a scrape.
#[derive(Message)]
pub struct ScopeMetrics {
    #[prost(message, repeated, tag = 2)]
    pub metrics: Vec<Metric>,
}

#[derive(Message)]
pub struct Metric {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub description: String,
    #[prost(message, optional, tag = 5)]
    pub gauge: Option<Gauge>,
    #[prost(message, optional, tag = 7)]
    pub sum: Option<Sum>,
    #[prost(message, optional, tag = 9)]
    pub histogram: Option<Histogram>,
    #[prost(message, optional, tag = 11)]
    pub summary: Option<Summary>,
    #[prost(message, repeated, tag = 12)]
    pub metadata: Vec<Attribute>,
}

#[derive(Message)]
pub struct Gauge {
    #[prost(message, repeated, tag = 1)]
    pub points: Vec<NumberPoint>,
}

#[derive(Message)]
pub struct Sum {
    #[prost(message, repeated, tag = 1)]
    pub points: Vec<NumberPoint>,
    #[prost(int32, tag = 2)]
    pub temporality: i32,
    #[prost(bool, tag = 3)]
    pub is_monotonic: bool,
}

#[derive(Message)]
pub struct Histogram {
    #[prost(message, repeated, tag = 1)]
    pub points: Vec<HistogramPoint>,
    #[prost(int32, tag = 2)]
    pub temporality: i32,
}

#[derive(Message)]
pub struct Summary {
    #[prost(message, repeated, tag = 1)]
    pub points: Vec<SummaryPoint>,
}

#[derive(Message)]
pub struct NumberPoint {
    #[prost(fixed64, tag = 3)]
    pub nanoseconds: u64,
    #[prost(double, required, tag = 4)]
    pub value: f64,
    #[prost(message, repeated, tag = 7)]
    pub attributes: Vec<Attribute>,
    #[prost(uint32, tag = 8)]
    pub flags: u32,
}

#[derive(Message)]
pub struct HistogramPoint {
    #[prost(fixed64, tag = 3)]
    pub nanoseconds: u64,
    #[prost(fixed64, tag = 4)]
    pub count: u64,
    #[prost(double, required, tag = 5)]
    pub sum: f64,
    /// Each bucket's own count. The last is of the values above every bound.
    #[prost(fixed64, repeated, tag = 6)]
    pub bucket_counts: Vec<u64>,
    #[prost(double, repeated, tag = 7)]
    pub bounds: Vec<f64>,
    #[prost(message, repeated, tag = 9)]
    pub attributes: Vec<Attribute>,
    #[prost(uint32, tag = 10)]
    pub flags: u32,
}

#[derive(Message)]
pub struct SummaryPoint {
    #[prost(fixed64, tag = 3)]
    pub nanoseconds: u64,
    #[prost(fixed64, tag = 4)]
    pub count: u64,
    #[prost(double, tag = 5)]
    pub sum: f64,
    #[prost(message, repeated, tag = 6)]
    pub quantiles: Vec<Quantile>,
    #[prost(message, repeated, tag = 7)]
    pub attributes: Vec<Attribute>,
    #[prost(uint32, tag = 8)]
    pub flags: u32,
}

#[derive(Message)]
pub struct Quantile {
    #[prost(double, tag = 1)]
    pub rank: f64,
    #[prost(double, tag = 2)]
    pub value: f64,
}

/// It is the only field of the reply to a request that was taken.
#[derive(Message)]
pub struct PartialSuccess {
    #[prost(int64, tag = 1)]
    pub rejected_points: i64,
    #[prost(bytes, tag = 2)]
    pub message: Vec<u8>,
}

/// `google.rpc.Status`, which is the reply to a request that failed.
#[derive(Message)]
pub struct Status {
    #[prost(bytes, tag = 2)]
    pub message: Vec<u8>,
}
