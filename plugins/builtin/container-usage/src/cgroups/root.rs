//! Reads the root group. On a machine without containers that is all of a call's work, so as a rule
//! it takes one batch.

use gaugebox_sdk::host;
use kernel_files::Problems;

use super::files::{self, File};
use super::layout::{Hierarchy, Layout};
use super::memory_stat;
use super::read::{self, DISKSTATS, Reading};
use crate::network;
use crate::usage::{Metric, Usage};

/// Calico's and Cilium's ends of pods' links, whose traffic the pods have.
const POD_LINKS: [&str; 2] = ["cali", "lxc"];

/// The files that the last reading turned out to need, and which the next asks for at once.
#[derive(Default)]
pub struct RootGroup {
    follow_ups: Vec<String>,
}

impl RootGroup {
    pub fn read(&mut self, layout: &Layout, problems: &mut Problems) -> Usage {
        let path =
            |hierarchy, file: &File| Some([layout.mount(hierarchy)?, "/", file.name].concat());
        let all = files::of(layout, |hierarchy| layout.mount(hierarchy).is_some());
        let (files, mut paths): (Vec<&File>, Vec<String>) = all
            .filter(|&(hierarchy, file)| is_of_use(hierarchy, file))
            .filter_map(|(hierarchy, file)| Some((file, path(hierarchy, file)?)))
            .unzip();
        paths.push(network::MACHINES_FILE.into());
        paths.extend_from_slice(&self.follow_ups);
        let mut texts = host::read_many(&paths).into_iter();

        let mut root = Reading::default();
        for (file, text) in files.into_iter().zip(&mut texts) {
            if let Some(text) = problems.note(text) {
                (file.parse)(&text, &mut root);
            }
        }
        if root.usage.is_empty() {
            return root.usage;
        }
        // Where `hidepid` hides it, `node-utilization` says so.
        let interfaces = texts.next().and_then(Result::ok).unwrap_or_default();
        network::add_interfaces(&interfaces, &POD_LINKS, &mut root.usage);

        let counts = root.follow_up.and_then(|file| path(Hierarchy::Blkio, file));
        let diskstats = (!root.usage.devices.is_empty()).then(|| DISKSTATS.into());
        let needed: Vec<String> = counts.into_iter().chain(diskstats).collect();
        if needed != self.follow_ups {
            texts = host::read_many(&needed).into_iter();
            self.follow_ups = needed;
        }
        let mut texts = texts.map(|text| problems.note(text).unwrap_or_default());
        if let Some(file) = root.follow_up {
            (file.parse)(&texts.next().unwrap_or_default(), &mut root);
        }
        read::name_devices_by(&texts.next().unwrap_or_default(), std::slice::from_mut(&mut root));

        // On v2 it has no `memory.current`.
        if let [None, Some(rss), Some(cache)] =
            [Metric::Memory, Metric::Rss, Metric::Cache].map(|metric| root.usage.get(metric))
        {
            root.usage.set(Metric::Memory, Some(rss + cache));
            memory_stat::set_working_set(&mut root);
        }
        root.usage
    }
}

/// The root has no limits, which are all that v1's CPU controller tells of. Its own processes are the
/// kernel's.
fn is_of_use(hierarchy: Hierarchy, file: &File) -> bool {
    let ends = ["memory.usage_in_bytes", ".stat", ".usage", ".pressure"];
    hierarchy != Hierarchy::Cpu
        && (file.name.starts_with("blkio.") || ends.iter().any(|end| file.name.ends_with(end)))
}
