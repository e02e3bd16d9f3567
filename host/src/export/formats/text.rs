//! Prometheus's text format, version 0.0.4.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::model::report::{Family, Report, Value};
use crate::model::text::number::write_number;
use crate::snapshot::{Filter, Snapshot};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A report in the text format, with the offsets at which it can be cut.
struct Text {
    bytes: Vec<u8>,
    /// For each family, where its header and then each of its samples start. Last comes the end.
    cuts: Vec<usize>,
    /// For each family, its header's index in `cuts`.
    headers: Vec<usize>,
}

/// Each report is rendered once. A reply is cut from those texts, so that all the series of one
/// name stand together under one header.
pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let wanted: Vec<_> =
        snapshot.views.iter().map(|view| filter.wanted_records(snapshot, view)).collect();
    let texts: Vec<Arc<OnceLock<Text>>> =
        snapshot.views.iter().map(|view| view.part.renderings.get()).collect();
    let text_of =
        |view: usize| texts[view].get_or_init(|| render_report(&snapshot.views[view].part.report));
    let mut out = Vec::new();
    if filter.is_empty() {
        out.reserve_exact((0..texts.len()).map(|view| text_of(view).bytes.len()).sum());
    }
    for members in &snapshot.families {
        let family_of =
            |&(view, family): &(usize, usize)| &snapshot.views[view].part.report.families[family];
        let with_help = members.iter().find(|member| family_of(member).help.is_some());
        let Some(first @ &(view, family)) = with_help.or(members.first()) else { continue };
        if !filter.wants_metric(&family_of(first).name) {
            continue;
        }
        let start = out.len();
        out.extend_from_slice(text_of(view).pieces(family, 0..1));
        let header_end = out.len();

        for member @ &(index, family) in members {
            let view = &snapshot.views[index];
            let samples = &family_of(member).samples;
            if wanted[index].is_none() && view.hidden.is_empty() {
                out.extend_from_slice(text_of(index).pieces(family, 1..samples.len() + 1));
                continue;
            }
            for (piece, sample) in (1..).zip(samples) {
                let is_wanted = wanted[index].as_ref().is_none_or(|wanted| wanted[sample.record]);
                if is_wanted && !view.hidden.contains(&(family, sample.record)) {
                    out.extend_from_slice(text_of(index).pieces(family, piece..piece + 1));
                }
            }
        }
        if out.len() == header_end {
            out.truncate(start);
        }
    }
    out
}

impl Text {
    /// Of a family, piece 0 is the header and the others are its samples.
    fn pieces(&self, family: usize, range: Range<usize>) -> &[u8] {
        let cuts = &self.cuts[self.headers[family]..];
        &self.bytes[cuts[range.start]..cuts[range.end]]
    }
}

fn render_report(report: &Report) -> Text {
    let size = report.size;
    let families = report.families.len();
    let mut bytes = Vec::with_capacity(size.bytes + 24 * size.series + 160 * families);
    let mut cuts = Vec::with_capacity(size.series + families + 1);
    let mut headers = Vec::with_capacity(families);
    for family in &report.families {
        headers.push(cuts.len());
        cuts.push(bytes.len());
        write_header(&mut bytes, family);
        for sample in &family.samples {
            cuts.push(bytes.len());
            write_sample(
                &mut bytes,
                &family.name,
                report.records[sample.record].as_text(),
                &sample.value,
            );
        }
    }
    cuts.push(bytes.len());
    Text { bytes, cuts, headers }
}

fn write_header(out: &mut Vec<u8>, family: &Family) {
    if let Some(help) = &family.help {
        write_all(out, ["# HELP ", &family.name, " "]);
        match memchr::memchr2(b'\\', b'\n', help.as_bytes()).is_some() {
            true => write_all(out, [&help.replace('\\', r"\\").replace('\n', r"\n"), "\n"]),
            false => write_all(out, [help, "\n"]),
        }
    }
    write_all(out, ["# TYPE ", &family.name, " ", family.kind.name(), "\n"]);
}

pub fn write_sample(out: &mut Vec<u8>, name: &str, labels: &str, value: &Value) {
    value.for_each_series(|suffix, point, value| {
        write_all(out, [name, suffix]);
        if let Some((label, number)) = point {
            write_all(out, ["{", labels, if labels.is_empty() { "" } else { "," }, label, "=\""]);
            write_number(out, number);
            out.extend_from_slice(b"\"}");
        } else if !labels.is_empty() {
            write_all(out, ["{", labels, "}"]);
        }
        out.push(b' ');
        write_number(out, value);
        out.push(b'\n');
    });
}

fn write_all<const N: usize>(out: &mut Vec<u8>, texts: [&str; N]) {
    for text in texts {
        out.extend_from_slice(text.as_bytes());
    }
}
