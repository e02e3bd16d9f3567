//! A layout's text with its values left out.

use super::{end_line, write_header, write_series};
use crate::model::report::Report;
use crate::snapshot::View;

/// What a line takes as a rule, beyond its template.
const VALUE_BYTES: usize = 10;
/// What a header takes as a rule.
const HEADER_BYTES: usize = 160;

/// It is cut into pieces. A family has one for its header, and then one for each of its lines.
pub struct Template {
    bytes: Vec<u8>,
    /// Where each piece starts, and last where all end.
    cuts: Vec<usize>,
    /// For each family, which piece is its header.
    headers: Vec<usize>,
}

impl Template {
    /// Any report with the layout gives the same.
    pub fn new(report: &Report) -> Self {
        let (families, size) = (&report.layout.families, report.layout.size);
        let mut bytes = Vec::with_capacity(
            size.bytes + "{} ".len() * size.series + HEADER_BYTES * families.len(),
        );
        let mut cuts = Vec::with_capacity(size.series + families.len() + 1);
        let mut headers = Vec::with_capacity(families.len());
        cuts.push(0);
        for family in families {
            headers.push(cuts.len() - 1);
            write_header(&mut bytes, family);
            cuts.push(bytes.len());
            for sample in family.samples.clone() {
                write_series(&mut bytes, report, sample, |bytes, _| cuts.push(bytes.len()));
            }
        }
        Self { bytes, cuts, headers }
    }

    pub fn expected_bytes(&self) -> usize {
        self.bytes.len() + VALUE_BYTES * self.cuts.len()
    }

    pub fn header(&self, family: usize) -> &[u8] {
        self.piece(self.headers[family])
    }

    pub fn write_samples(&self, out: &mut Vec<u8>, view: &View, family: usize) {
        let mut piece = self.headers[family];
        for sample in view.layout().families[family].samples.clone() {
            let is_served = view.serves(sample);
            view.part.report.values[sample].for_each_series(|_, _, value| {
                piece += 1;
                if is_served {
                    out.extend_from_slice(self.piece(piece));
                    end_line(out, value);
                }
            });
        }
    }

    fn piece(&self, index: usize) -> &[u8] {
        &self.bytes[self.cuts[index]..self.cuts[index + 1]]
    }
}
