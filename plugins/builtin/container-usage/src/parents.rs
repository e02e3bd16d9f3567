//! OOM kills counted by the cgroups above containers. On cgroup v2 those still hold a kill that went
//! with a container's own group.

use foldhash::HashMap;
use gaugebox_sdk::Report;
use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;

use crate::cgroups::Layout;
use crate::container::Container;
use crate::known::Known;

/// What each parent had counted at the last call, by its `id`.
#[derive(Default)]
pub struct Parents(HashMap<String, Tally>);

struct Tally {
    kills: f64,
    /// It had counted a kill that no container had. A container may count that at the next call,
    /// which would then cancel out one that was lost.
    had_stray_kills: bool,
}

impl Parents {
    /// Reports each cgroup that has held a container, for as long as it lasts, and settles the kills of
    /// the containers that have just ended.
    pub fn report(
        &mut self,
        known: &mut Known,
        layout: &Layout,
        report: &mut Report,
        problems: &mut Problems,
    ) {
        let mut parents = std::mem::take(&mut known.parents);
        let mut new_kills = Vec::new();
        let mut has_doubts = false;
        for (id, container) in known.live_and_ended() {
            if let Some(parent) = parent_of(id).filter(|parent| !parents.contains(*parent)) {
                parents.insert(parent.into());
            }
            has_doubts |= container.may_have_lost_a_kill();
            let kills = std::mem::take(&mut container.new_kills);
            new_kills.extend((kills != 0.0).then(|| (id.to_owned(), kills)));
        }
        let can_settle = has_doubts && counts_kills_below(layout);

        let paths: Vec<String> = parents.iter().filter_map(|id| layout.oom_file(id)).collect();
        let mut files = host::read_many(&paths).into_iter();
        let mut earlier = std::mem::take(&mut self.0);
        parents.retain(|id| {
            let Some(file) = files.next() else { return !layout.is_known() };
            let is_gone = file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            let text = problems.note(file).unwrap_or_default();
            let [Some(kills)] = kernel_files::pick(&text, ["oom_kill"]) else { return !is_gone };
            report.record(&[("id", if id.is_empty() { "/" } else { id })]).counter(
                "container_parent_oom_events_total",
                "Processes killed for lack of memory, as counted by a cgroup that holds containers.",
                kills,
            );
            let before = earlier.remove(id);
            let mut stray = kills - before.as_ref().map_or(0.0, |tally| tally.kills);
            stray -= sum_below(id, &new_kills);
            // With no earlier count, a stray kill may be of any age.
            if can_settle && before.map_or(stray == 0.0, |tally| !tally.had_stray_kills) {
                stray = settle(id, stray, known, layout);
            }
            self.0.insert(id.clone(), Tally { kills, had_stray_kills: stray > 0.0 });
            true
        });
        known.parents = parents;
    }
}

fn parent_of(id: &str) -> Option<&str> {
    id.rsplit_once('/').map(|(parent, _)| parent)
}

fn is_below(id: &str, above: &str) -> bool {
    id.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'))
}

/// The kills of a container in a service are among the service's too.
fn sum_below(parent: &str, kills: &[(String, f64)]) -> f64 {
    let below = || kills.iter().filter(|(id, _)| is_below(id, parent));
    let is_outermost = |(id, _): &&(String, f64)| !below().any(|(other, _)| is_below(id, other));
    below().filter(is_outermost).map(|(_, kills)| kills).sum()
}

fn counts_kills_below(layout: &Layout) -> bool {
    let is_local = |mounts: String| mounts.contains("memory_localevents");
    layout.has_v2_memory() && host::read("/proc/self/mountinfo").is_ok_and(|text| !is_local(text))
}

/// `stray` is how many of a parent's kills no container has counted. If there are none, those that
/// have just ended had no more than were read. Otherwise they can be told only of one that ended
/// alone. Returns how many are left.
fn settle(parent: &str, stray: f64, known: &mut Known, layout: &Layout) -> f64 {
    let below = known.live_and_ended().filter(|(id, _)| is_below(id, parent));
    let (mut suspects, others): (Vec<_>, Vec<_>) =
        below.partition(|(_, container)| container.may_have_lost_a_kill());
    // A service was as a rule read when it emptied, so a kill that it lacks is another's.
    let has_one_owner = matches!(&suspects[..], [(_, only)] if !only.identity.is_service());
    if stray != 0.0 && !(stray > 0.0 && has_one_owner && !has_later_kills(&others, layout)) {
        return stray;
    }
    // One that lies deeper is settled by its own parent.
    suspects.retain(|(id, _)| parent_of(id) == Some(parent));
    suspects.iter_mut().for_each(|(_, container)| container.settle_kills(stray));
    if suspects.is_empty() { stray } else { 0.0 }
}

/// Whether any of these has had a kill since this call read it, which the parent may have counted.
fn has_later_kills(containers: &[(&str, &mut Container)], layout: &Layout) -> bool {
    let paths: Vec<String> = containers.iter().filter_map(|(id, _)| layout.oom_file(id)).collect();
    containers.iter().zip(host::read_many(&paths)).any(|((_, container), file)| {
        kernel_files::pick(&file.unwrap_or_default(), ["oom_kill"])[0] > Some(container.kills())
    })
}
