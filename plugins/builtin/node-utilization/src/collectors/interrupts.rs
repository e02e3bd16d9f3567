//! How often each CPU has taken each interrupt, from rows such as these:
//!
//! ```text
//!            CPU0       CPU1
//!   24:       4821          0   PCI-MSI 512000-edge      ahci
//!  NMI:         11         12   Non-maskable interrupts
//! ```

use super::{Collector, MOST_SERIES, Scrape};

const PATH: &str = "/proc/interrupts";

pub struct Interrupts;

impl Collector for Interrupts {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let (header, rows) = scrape.files.text(PATH).split_once('\n').unwrap_or_default();
        // A CPU that is offline has no column.
        let cpus: Vec<&str> =
            header.split_ascii_whitespace().filter_map(|cpu| cpu.strip_prefix("CPU")).collect();
        // On a large machine each of a device's queues has an interrupt, which only one CPU takes.
        let keeps_zeros =
            cpus.len().saturating_mul(kernel_files::lines(rows).count()) <= MOST_SERIES;
        let mut room = MOST_SERIES;
        for (kind, rest) in kernel_files::lines(rows).filter_map(|row| row.split_once(':')) {
            let kind = kind.trim_ascii();
            let words: Vec<&str> = rest.split_ascii_whitespace().collect();
            // `ERR` and `MIS` have one count for the whole machine, and no description.
            let Some((counts, description @ [first, others @ ..])) =
                words.split_at_checked(cpus.len())
            else {
                continue;
            };
            let (info, devices) = match kernel_files::number(kind) {
                Some(_) => ((*first).to_owned(), others.join(" ")),
                None => (description.join(" "), String::new()),
            };
            for (cpu, count) in cpus.iter().zip(counts).filter(|pair| keeps_zeros || *pair.1 != "0")
            {
                if room == 0 {
                    let warning = format!("only {MOST_SERIES} counts of interrupts are served");
                    return scrape.problems.add(warning);
                }
                room -= 1;
                let labels =
                    [("cpu", *cpu), ("type", kind), ("info", &info), ("devices", &devices)];
                scrape.report.record(&labels).counter(
                    "node_interrupts_total",
                    "Times that a CPU took an interrupt.",
                    kernel_files::number(count),
                );
            }
        }
    }
}
