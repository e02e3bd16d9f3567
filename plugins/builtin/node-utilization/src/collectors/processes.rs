//! How many processes and threads there are, and in which states. It reads a file for each.

use gaugebox_sdk::host;
use kernel_files::{Hidepid, Problems, number};

use super::{Collector, Scrape};

const MOST_PIDS: &str = "/proc/sys/kernel/pid_max";
const MOST_THREADS: &str = "/proc/sys/kernel/threads-max";

const BATCH_SIZE: usize = 1024;
/// Past this the count is given up, so that the rest of the report is not lost with it.
const MOST_SECONDS: f64 = 2.0;

pub struct Processes;

impl Collector for Processes {
    fn paths(&self) -> &'static [&'static str] {
        &[MOST_PIDS, MOST_THREADS]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let [pids, threads] = [MOST_PIDS, MOST_THREADS].map(|path| number(scrape.files.text(path)));
        let mut record = scrape.report.record(&[]);
        record.gauge("node_processes_max_processes", "The limit on process ids.", pids);
        record.gauge("node_processes_max_threads", "The limit on threads.", threads);

        if host::read("/proc/1/stat").is_err()
            && let Some(hidepid) = Hidepid::find()
        {
            return scrape.problems.add(hidepid.warning("processes cannot be counted"));
        }
        let deadline = host::monotonic_seconds() + MOST_SECONDS;
        let mut census = Census { problems: scrape.problems, deadline };
        let Some(processes) = census.processes().filter(|all| !all.is_empty()) else { return };
        let threads = census.threads(&processes);

        let thread_count: f64 = processes.iter().map(|process| process.threads).sum();
        let mut record = scrape.report.record(&[]);
        record.gauge("node_processes_pids", "Processes.", processes.len() as f64);
        record.gauge("node_processes_threads", "Threads.", thread_count);
        let process_states = processes.iter().map(|process| process.state).collect();
        for (states, label, name, help) in [
            (Some(process_states), "state", "node_processes_state", "Processes in a state."),
            (threads, "thread_state", "node_processes_threads_state", "Threads in a state."),
        ] {
            let mut counts = [0.0; 256];
            states.into_iter().flatten().for_each(|state: u8| counts[usize::from(state)] += 1.0);
            for (state, count) in ('\0'..).zip(counts).filter(|&(_, count)| count > 0.0) {
                scrape.report.record(&[(label, &state.to_string())]).gauge(name, help, count);
            }
        }
    }
}

/// A process or a thread.
#[derive(Debug, PartialEq)]
struct Task {
    id: u32,
    /// A letter, such as `R`.
    state: u8,
    /// How many its process has.
    threads: f64,
}

impl Task {
    /// Reads `ID (NAME) STATE …`, where the name may hold anything.
    fn parse(stat: &str) -> Option<Self> {
        let mut fields = stat.rsplit_once(')')?.1.split_ascii_whitespace();
        Some(Self {
            id: stat.split_once(' ')?.0.parse().ok()?,
            state: fields.next()?.bytes().next()?,
            threads: number(fields.nth(16)?)?,
        })
    }
}

/// Its counts are `None` if they would be too low, as after a failed read.
struct Census<'a> {
    problems: &'a mut Problems,
    deadline: f64,
}

impl Census<'_> {
    fn processes(&mut self) -> Option<Vec<Task>> {
        let paths = self.stat_paths("/proc")?;
        self.read(&paths)
    }

    /// The state of each thread.
    fn threads(&mut self, processes: &[Task]) -> Option<Vec<u8>> {
        let mut states = Vec::new();
        let mut paths = Vec::new();
        for process in processes {
            if process.threads > 1.0 {
                paths.extend(self.stat_paths(&format!("/proc/{}/task", process.id))?);
            } else {
                states.push(process.state);
            }
        }
        states.extend(self.read(&paths)?.iter().map(|thread| thread.state));
        Some(states)
    }

    fn stat_paths(&mut self, directory: &str) -> Option<Vec<String>> {
        self.check_time()?;
        let entries = self.unless_gone(host::list_dir(directory))?.into_iter();
        let ids = entries.filter(|entry| number(&entry.name).is_some());
        Some(ids.map(|entry| [directory, &entry.name, "stat"].join("/")).collect())
    }

    fn read(&mut self, paths: &[String]) -> Option<Vec<Task>> {
        let mut tasks = Vec::new();
        for batch in paths.chunks(BATCH_SIZE) {
            self.check_time()?;
            for read in host::read_many(batch) {
                tasks.extend(Task::parse(&self.unless_gone(read)?));
            }
        }
        Some(tasks)
    }

    /// What has ended since it was listed gives an empty value.
    fn unless_gone<T: Default>(&mut self, read: Result<T, host::Error>) -> Option<T> {
        if kernel_files::is_missing(&read) { Some(T::default()) } else { self.problems.note(read) }
    }

    fn check_time(&mut self) -> Option<()> {
        if host::monotonic_seconds() > self.deadline {
            let warning = format!("there are more tasks than can be counted in {MOST_SECONDS} s");
            self.problems.add(warning);
            return None;
        }
        Some(())
    }
}

#[test]
fn a_tasks_name_can_look_like_its_other_fields() {
    let stat = format!("71 (a) R 1 (é) D {}5 0 9\n", "0 ".repeat(16));
    assert_eq!(Task::parse(&stat), Some(Task { id: 71, state: b'D', threads: 5.0 }));
    assert_eq!(Task::parse("71 (a) S 1 2"), None);
}
