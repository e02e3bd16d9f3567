//! What gaugebox costs, beside its peers in the same run: `cargo bench --bench peers [PART...]`.

mod access_log;
mod blackbox;
mod cadvisor;
mod cgroups;
mod containers;
mod cpu;
mod default;
mod logs;
mod node;
mod scale;
mod scrape;
mod serving;
mod table;

use std::process::ExitCode;

use table::Table;

/// Gives `None` if it had to skip, and has said why.
type Part = fn(&mut Table) -> Option<()>;

const PARTS: [(&str, Part); 15] = [
    ("default", default::scrapes),
    ("node", node::scrapes),
    ("start", node::start),
    ("requests", serving::requests),
    ("latency", serving::latency),
    ("containers", containers::beside_pread),
    ("cadvisor", cadvisor::beside),
    ("more-containers", containers::tenfold),
    ("series", scale::series),
    ("filtered", scale::filtered),
    ("sources", scale::sources),
    ("logs", logs::gigabyte),
    ("scrape", scrape::series),
    ("blackbox", blackbox::with_hanging_targets),
    ("access-log", access_log::lines),
];

fn main() -> ExitCode {
    let asked: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = asked.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no part `{unknown}`; there are {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let mut table = Table::start();
    let mut is_whole = true;
    for (name, part) in PARTS {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            is_whole &= part(&mut table).is_some();
        }
    }
    if is_whole && table.all_hold() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
