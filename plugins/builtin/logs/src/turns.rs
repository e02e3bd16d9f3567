//! Shares a call's time among the readers, a batch at a time.

use std::collections::{BTreeMap, VecDeque};

use gaugebox_sdk::{Report, host};

use crate::owners::Place;
use crate::reader::Reader;
use crate::survey::Survey;
use crate::tally::Tally;
use crate::totals::Totals;

/// What a call learnt of the logs with one `path` label. One that is gone has none.
#[derive(Clone, Copy)]
pub enum Progress {
    Read {
        unread_bytes: f64,
    },
    /// Its turn did not come.
    Waiting,
    Failed,
}

pub struct Turns<'a> {
    pub survey: &'a Survey,
    pub tally: Tally<'a>,
    pub totals: &'a mut BTreeMap<String, Totals>,
    pub deadline: f64,
    pub now: f64,
}

impl Turns<'_> {
    /// Gives the progress for each label. Readers whose turn did not come move to the front.
    pub fn read(
        mut self,
        readers: &mut [Reader],
        places: &[Place],
        report: &mut Report,
    ) -> BTreeMap<String, Progress> {
        let mut progress = vec![None; readers.len()];
        let mut queue = VecDeque::new();
        for (index, (reader, place)) in readers.iter_mut().zip(places).enumerate() {
            let is_there = matches!(place, Place::ItsFile | Place::Unreadable);
            reader.idle_since = reader.idle_since.or(Some(self.now)).filter(|_| !is_there);
            let so_far =
                if *place == Place::ItsFile { Progress::Waiting } else { Progress::Failed };
            progress[index] = is_there.then_some(so_far);
            if *place == Place::ItsFile || (*place == Place::Nothing && reader.lingers(self.now)) {
                queue.push_back(index);
            }
        }

        let mut next_first = None;
        while let Some(index) = queue.pop_front_if(|_| host::monotonic_seconds() <= self.deadline) {
            let reader = &mut readers[index];
            let label = reader.label.clone();
            let is_outdated = reader.is_in_archive;
            let totals = self.totals.entry(label.clone()).or_default();
            let lines_before = totals.lines;
            let count = |line: &[u8]| self.tally.count(line, &label, is_outdated, totals);
            match reader.take_turn(self.survey.files.get(&reader.path), self.deadline, count) {
                Ok(turn) => {
                    if totals.lines > lines_before {
                        reader.idle_since = None;
                    }
                    if reader.idle_since.is_none() {
                        progress[index] = Some(Progress::Read { unread_bytes: turn.unread_bytes });
                    }
                    next_first = turn.is_cut_short.then_some(index + 1);
                    queue.extend(turn.has_more.then_some(index));
                }
                Err(error) => {
                    progress[index] = progress[index].and(Some(Progress::Failed));
                    report.warn(error);
                }
            }
        }
        let next_first = queue.front().copied().or(next_first);
        if next_first.is_some() {
            report.warn("some lines are left for the next call; if that lasts, raise `timeout`");
        }
        self.tally.warn(report);

        let by_label = by_label(readers, progress);
        readers.rotate_left(next_first.unwrap_or(0));
        by_label
    }
}

fn by_label(readers: &[Reader], progress: Vec<Option<Progress>>) -> BTreeMap<String, Progress> {
    let mut all = BTreeMap::new();
    for (reader, progress) in readers.iter().zip(progress) {
        let Some(progress) = progress else { continue };
        let sum = match (all.get(&reader.label), progress) {
            (Some(&Progress::Read { unread_bytes: sum }), Progress::Read { unread_bytes }) => {
                Progress::Read { unread_bytes: sum + unread_bytes }
            }
            (Some(Progress::Failed), _) => Progress::Failed,
            (Some(&earlier), Progress::Waiting) => earlier,
            _ => progress,
        };
        all.insert(reader.label.clone(), sum);
    }
    all
}
