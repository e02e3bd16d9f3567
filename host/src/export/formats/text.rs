//! Prometheus's text format, version 0.0.4. All the series of one name stand together under one
//! header, whichever sources they come from.

mod template;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use template::Template;

use crate::model::report::{Family, Report, Size};
use crate::model::text::number::write_number;
use crate::snapshot::{Filter, Member, Snapshot};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// What a line takes as a rule, beside its name and labels.
const LINE_BYTES: usize = 14;

pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    if !filter.is_empty() {
        return render_selection(snapshot, filter);
    }
    let mut out = Vec::new();
    Writer::new(snapshot).write_groups(&mut out, 0..snapshot.arrangement.groups.len());
    out
}

/// Writes any of a snapshot's groups whole.
pub struct Writer<'a> {
    snapshot: &'a Snapshot,
    /// There is one for each view, which its layout keeps.
    templates: Vec<Arc<OnceLock<Template>>>,
}

impl<'a> Writer<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let templates = snapshot.views.iter().map(|view| view.layout().renderings.get()).collect();
        Self { snapshot, templates }
    }

    /// About how long the text of all groups is.
    pub fn expected_bytes(&self) -> usize {
        (0..self.templates.len()).map(|view| self.template(view).expected_bytes()).sum()
    }

    pub fn write_groups(&self, out: &mut Vec<u8>, groups: Range<usize>) {
        for members in &self.snapshot.arrangement.groups[groups] {
            let start = out.len();
            let described = described(self.snapshot, members);
            out.extend_from_slice(self.template(described.view).header(described.family));
            let header_end = out.len();
            for &Member { view, family } in members {
                self.template(view).write_samples(out, &self.snapshot.views[view], family);
            }
            if out.len() == header_end {
                out.truncate(start);
            }
        }
    }

    fn template(&self, view: usize) -> &Template {
        self.templates[view].get_or_init(|| Template::new(&self.snapshot.views[view].part.report))
    }
}

/// It uses no template, as making one would cost more than a selection that finds little.
fn render_selection(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let mut selections: Vec<_> =
        snapshot.views.iter().map(|view| filter.select(snapshot, view)).collect();
    let mut runs = Vec::new();
    for (view, samples) in snapshot.views.iter().zip(&mut selections) {
        samples.retain(|&sample| view.serves(sample));
        let family_of = |sample: &usize| view.layout().samples[*sample].family;
        for run in samples.chunk_by(|one, other| family_of(one) == family_of(other)) {
            let group = view.placement.groups[family_of(&run[0])];
            runs.extend(group.map(|group| (group, &view.part.report, run)));
        }
    }
    runs.sort_by_key(|&(group, ..)| group);

    // A buffer that grew by doubling would leave as much again to the allocator, for each reader.
    let bytes_of = |&(_, report, run): &(usize, &Report, &[usize])| -> usize {
        let sizes = run.iter().map(|&sample| {
            let (name, labels) = report.layout.series(sample);
            Size::of(name, labels, &report.values[sample])
        });
        sizes.map(|size| size.bytes + size.series * LINE_BYTES).sum()
    };
    let mut out = Vec::with_capacity(runs.iter().map(bytes_of).sum());
    for of_group in runs.chunk_by(|one, other| one.0 == other.0) {
        let members = &snapshot.arrangement.groups[of_group[0].0];
        write_header(&mut out, snapshot.family(described(snapshot, members)));
        for &(_, report, run) in of_group {
            run.iter().for_each(|&sample| write_sample(&mut out, report, sample));
        }
    }
    out
}

/// The member of a group that gives its header.
fn described(snapshot: &Snapshot, members: &[Member]) -> Member {
    let with_help = members.iter().find(|&&member| snapshot.family(member).help.is_some());
    *with_help.unwrap_or(&members[0])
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

pub fn write_sample(out: &mut Vec<u8>, report: &Report, sample: usize) {
    write_series(out, report, sample, end_line);
}

/// Writes each line of a sample up to its value, and leaves the rest to `finish`.
fn write_series(
    out: &mut Vec<u8>,
    Report { layout, values }: &Report,
    sample: usize,
    mut finish: impl FnMut(&mut Vec<u8>, f64),
) {
    let labels = layout.labels_of(sample).as_text();
    values[sample].for_each_series(|suffix, point, value| {
        write_all(out, [&layout.family_of(sample).name, suffix]);
        if let Some((label, number)) = point {
            write_all(out, ["{", labels, if labels.is_empty() { "" } else { "," }, label, "=\""]);
            write_number(out, number);
            out.extend_from_slice(b"\"}");
        } else if !labels.is_empty() {
            write_all(out, ["{", labels, "}"]);
        }
        out.push(b' ');
        finish(out, value);
    });
}

fn end_line(out: &mut Vec<u8>, value: f64) {
    write_number(out, value);
    out.push(b'\n');
}

fn write_all<const N: usize>(out: &mut Vec<u8>, texts: [&str; N]) {
    for text in texts {
        out.extend_from_slice(text.as_bytes());
    }
}
