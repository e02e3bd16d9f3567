//! Prometheus's text format, version 0.0.4.

use crate::report::{Family, Report, Value};
use crate::snapshot::{Filter, Part, Snapshot, Text};
use crate::text::number::write_number;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Each report is rendered once. A reply is cut from those texts, so that all the series of one
/// name stand together under one header.
pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let wanted: Vec<_> =
        snapshot.views.iter().map(|view| filter.wanted_records(snapshot, view)).collect();
    let mut out = Vec::new();
    if filter.is_empty() {
        out.reserve_exact(snapshot.views.iter().map(|view| text_of(&view.part).bytes.len()).sum());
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
        out.extend_from_slice(pieces(&snapshot.views[view].part, family, 0..1));
        let header_end = out.len();

        for member @ &(index, family) in members {
            let (view, samples) = (&snapshot.views[index], &family_of(member).samples);
            if wanted[index].is_none() && view.hidden.is_empty() {
                out.extend_from_slice(pieces(&view.part, family, 1..samples.len() + 1));
                continue;
            }
            for (piece, sample) in (1..).zip(samples) {
                let is_wanted = wanted[index].as_ref().is_none_or(|wanted| wanted[sample.record]);
                if is_wanted && !view.hidden.contains(&(family, sample.record)) {
                    out.extend_from_slice(pieces(&view.part, family, piece..piece + 1));
                }
            }
        }
        if out.len() == header_end {
            out.truncate(start);
        }
    }
    out
}

/// Of a family, piece 0 is the header and the others are its samples.
fn pieces(part: &Part, family: usize, range: std::ops::Range<usize>) -> &[u8] {
    let text = text_of(part);
    let cuts = &text.cuts[text.headers[family]..];
    &text.bytes[cuts[range.start]..cuts[range.end]]
}

fn text_of(part: &Part) -> &Text {
    part.text.get_or_init(|| render_report(&part.report))
}

fn render_report(report: &Report) -> Text {
    let (size, families) = (report.size, report.families.len());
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

pub(super) fn write_sample(out: &mut Vec<u8>, name: &str, labels: &str, value: &Value) {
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
