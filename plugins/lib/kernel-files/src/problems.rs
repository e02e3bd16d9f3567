use gaugebox_sdk::Report;
use gaugebox_sdk::host::{Error, ErrorKind};

/// A missing permission fails a file of every container alike, so only a few are named.
const MOST_NAMED: usize = 5;

pub fn is_missing<T>(read: &Result<T, Error>) -> bool {
    read.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// The host errors of one call that deserve a warning. A file that this kernel lacks, or that went
/// with its process or cgroup, deserves none.
#[derive(Default)]
pub struct Problems {
    /// The problems whose cause is known, each as a whole warning.
    explained: Vec<String>,
    named: Vec<Error>,
    others: usize,
}

impl Problems {
    /// The value, if there is one.
    pub fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if self.named.len() < MOST_NAMED => self.named.push(error),
            Err(_) => self.others += 1,
        }
        None
    }

    /// Adds a warning that says more than a failed read could.
    pub fn add(&mut self, warning: String) {
        self.explained.push(warning);
    }

    pub fn count(&self) -> usize {
        self.explained.len() + self.named.len() + self.others
    }

    pub fn is_empty(&self) -> bool {
        self.explained.is_empty() && self.named.is_empty()
    }

    pub fn warn(self, report: &mut Report) {
        for warning in self.explained {
            report.warn(warning);
        }
        for error in self.named {
            report.warn(format_args!("cannot read {error}"));
        }
        if self.others > 0 {
            report.warn(format_args!("cannot read {} more files", self.others));
        }
    }
}
