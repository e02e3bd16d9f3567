use super::*;
use crate::export::push::remote_write::RemoteWrite;
use crate::model::Rank;
use crate::model::report::testing::raw;
use crate::model::report::{Kind, Value};
use crate::snapshot::testing::{merged, source};

fn snapshot(records: &[(&str, &str)]) -> Snapshot {
    merged([source("s", Rank::DroppedIn, raw(records))])
}

/// The only request of a round, and its series.
fn push(protocol: &dyn Protocol, snapshot: &Snapshot, earlier: &SeriesList) -> (Bytes, SeriesList) {
    let round = Round { snapshot: Some(snapshot), earlier, instance: "here", milliseconds: 7 };
    let mut bodies = Vec::new();
    let series = protocol.encode(&round, &mut |request| bodies.push(request.body));
    assert_eq!(bodies.len(), 1);
    (bodies.remove(0), series)
}

/// The points of the metrics that these tests make, whose names begin with `x`.
fn own_points(batch: Option<Batch>) -> Vec<Point> {
    batch.unwrap().points.into_iter().filter(|point| point.name.starts_with('x')).collect()
}

fn sent(metrics: &str) -> Value {
    let (body, _) = push(&Otlp, &snapshot(&[("", metrics)]), &SeriesList::default());
    own_points(body::read(&body)).remove(0).value
}

#[test]
fn fractional_counts_are_rounded_so_that_the_buckets_add_up() {
    let Value::Histogram(histogram) = sent("histogram x 1.6 9 1 0.4 2 0.8 3 1.2") else { panic!() };
    assert_eq!(
        (histogram.count, histogram.points),
        (2.0, vec![(1.0, 0.0), (2.0, 1.0), (3.0, 1.0)])
    );
    let Value::Histogram(huge) = sent("histogram x 1e30 9 1 1e25") else { panic!() };
    assert_eq!(huge.count, u64::MAX as f64);
}

#[test]
fn ranks_are_sent_rising() {
    let Value::Summary(summary) = sent("summary x 2 9 1 8 0 1 0.5 4") else { panic!() };
    assert_eq!(summary.points, [(0.0, 1.0), (0.5, 4.0), (1.0, 8.0)]);
}

#[test]
fn a_series_is_not_ended_by_a_marker_that_would_collide_with_its_successor() {
    let before = snapshot(&[("", "gauge xa 1; histogram xb 1 1 5 1; gauge xc 1")]);
    let after = snapshot(&[("", "counter xa 1; histogram xb 1 1 6 1; summary xc 1 1")]);
    let (_, earlier) = push(&Otlp, &before, &SeriesList::default());
    let mut points = own_points(body::read(&push(&Otlp, &after, &earlier).0));
    points.retain(|point| point.is_stale);
    let ended: Vec<_> = points.iter().map(|point| (&*point.name, point.value.kind())).collect();
    assert_eq!(ended, [("xc", Kind::Gauge)]);
}

#[test]
fn a_conversion_gives_what_the_other_protocol_would_have_sent() {
    let metrics = "counter xa 1; gauge x_count NaN; histogram xb 3 1 0.0000001 1 5 2; \
                   summary xc 2 9 0.5 4; histogram xd 0 0; summary xe 0 0";
    let before = snapshot(&[("a=1", metrics), ("a=2 job=own", metrics)]);
    let after = snapshot(&[("a=1", metrics), ("a=3", metrics)]);
    let second_round = |protocol: &dyn Protocol| {
        push(protocol, &after, &push(protocol, &before, &SeriesList::default()).1).0
    };
    let protocols: [&dyn Protocol; 2] = [&RemoteWrite, &Otlp];
    for [from, to] in [protocols, [protocols[1], protocols[0]]] {
        let batch = from.to_batch(&second_round(from), &after).unwrap();
        let converted = to.encode_batch(&batch).unwrap().body;
        let [converted, direct] = [converted, second_round(to)].map(|body| {
            let points = own_points(to.to_batch(&body, &after));
            points.iter().map(|point| format!("{point:?}")).collect::<HashSet<_>>()
        });
        assert_eq!((converted.len(), converted), (18, direct));
    }
}

#[test]
fn what_is_left_of_a_histogram_is_converted_without_loss() {
    let snapshot = snapshot(&[("", "histogram x 3 9 1 1 2 2")]);
    let whole =
        RemoteWrite.unpack(push(&RemoteWrite, &snapshot, &SeriesList::default()).0).unwrap();
    for missing in 0..whole.samples() {
        let rest: Vec<_> = (0..whole.samples()).filter(|&index| index != missing).collect();
        let batch = RemoteWrite.to_batch(&whole.part(&rest).body, &snapshot).unwrap();
        let series = batch.points.iter().map(|point| point.value.series());
        assert!(series.clone().all(|count| [1, 5].contains(&count)), "it has other buckets");
        assert_eq!(series.sum::<usize>(), rest.len());
    }
}

#[test]
fn a_probe_holds_no_value_and_is_about_as_large_as_asked() {
    let request = Otlp.unpack(push(&Otlp, &snapshot(&[]), &SeriesList::default()).0).unwrap();
    for bytes in [200, 1000, 100_000] {
        let probe = request.probe(bytes);
        assert!(probe.len().abs_diff(bytes) < 32, "{} for {bytes}", probe.len());
        let points = body::read(&probe).unwrap().points;
        assert!(matches!(&points[..], [Point { is_stale: true, .. }]), "{points:?}");
    }
}

#[test]
fn a_count_of_rejected_points_is_read_from_a_reply_that_is_cut_short() {
    let rejected = |body: &[u8]| Otlp.read_reply(true, body.into()).rejected;
    assert_eq!(rejected(b"\n\xff\x7f\x08\x05\x12\xf0\x7fa long story"), Some(5));
    for plain in [&b""[..], b"\n\0", b"{}", b"\n<html><body>Log in</body></html>"] {
        assert_eq!(rejected(plain), None);
    }
}
