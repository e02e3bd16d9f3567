//! One poll of one daemon: a question at a time, each chosen by the answers so far.

use gaugebox_sdk::Report;
use gaugebox_sdk::host::{Error, ErrorKind};
use gaugebox_sdk::http::Response;
use gaugebox_sdk::tasks::Tasks;
use serde_json::Value;
use yarn::beans::Bean;
use yarn::{Failure, Visit};

use crate::daemon::Daemon;
use crate::question::{CLUSTER_INFO, FIRST, Question, RM_INFO};
use crate::reading::{Reading, shortened};

/// How many JSON values one daemon's replies may hold, which take about 100 bytes each once parsed.
/// A queue has about 70.
const MOST_VALUES: usize = 500_000;

pub struct Interview<'a> {
    visit: Visit<'a>,
    daemon: &'a mut Daemon,
    reading: Reading,
    asked: Vec<Question>,
    values: usize,
    /// The questions that got no useful answer, and why.
    failures: Vec<(Question, Failure)>,
    /// The host did not send a request, so the daemon may well be up.
    is_denied: bool,
    is_out_of_time: bool,
}

impl<'a> Interview<'a> {
    pub fn new(visit: Visit<'a>, daemon: &'a mut Daemon) -> Self {
        Self {
            visit,
            daemon,
            reading: Reading::default(),
            asked: Vec::new(),
            values: 0,
            failures: Vec::new(),
            is_denied: false,
            is_out_of_time: false,
        }
    }

    /// Asks the next question, in a task that gives this interview back. With none left, reports.
    pub fn proceed(mut self, tasks: &mut Tasks<'a, Self>, report: &mut Report) {
        let Some(question) = self.next_question() else { return self.report(report) };
        self.asked.push(question);
        self.visit.clone().start(&question.target(), tasks, move |response| {
            self.hear(question, response);
            self
        });
    }

    fn next_question(&self) -> Option<Question> {
        if self.asked.is_empty() {
            return Some(FIRST);
        }
        if self.is_out_of_time || (self.has_failed(FIRST) && !self.reading.is_redirecting) {
            return None;
        }
        Question::all_for(&self.reading).into_iter().find(|question| !self.asked.contains(question))
    }

    fn has_failed(&self, question: Question) -> bool {
        self.failures.iter().any(|(failed, _)| *failed == question)
    }

    fn hear(&mut self, question: Question, response: Result<Response, Error>) {
        let error = response.as_ref().err().map(Error::kind);
        self.is_denied = error == Some(ErrorKind::Denied);
        self.is_out_of_time = error == Some(ErrorKind::TimedOut);
        let Err(failure) = self.learn(question, response) else { return };

        let is_refusal = matches!(failure, Failure::Unusable(..));
        self.reading.is_redirecting |= question == FIRST && matches!(failure, Failure::Standby);
        if question == CLUSTER_INFO && is_refusal && self.has_no_rm_info() {
            // It is so old that as a standby it would have redirected `/jmx`.
            self.reading.rest_state = Some("active".into());
        }
        if !(question.is_optional() && is_refusal) {
            self.failures.push((question, failure));
        }
    }

    fn has_no_rm_info(&self) -> bool {
        let has_answered = self.asked.contains(&RM_INFO) && !self.has_failed(RM_INFO);
        has_answered && !self.reading.beans.contains_key("RMInfo")
    }

    fn learn(
        &mut self,
        question: Question,
        response: Result<Response, Error>,
    ) -> Result<(), Failure> {
        let values = response.as_ref().map_or(0, |response| count_values(response.body()));
        if self.values + values > MOST_VALUES {
            let why = format!("its replies hold over {MOST_VALUES} values; some are left out");
            return Err(Failure::Lacking(why));
        }
        self.values += values;
        let reply = self.visit.read(&question.target(), response, |_| true)?;

        if let Question::Rest(path, key) = question {
            let info = reply.get(key).ok_or_else(|| self.visit.unexpected(path, key))?;
            self.learn_from_rest(question, info);
            return Ok(());
        }
        for (keys, bean) in Bean::all_of(&self.visit, reply)? {
            // It is such as `3.4.1, r4d782530`.
            if let Some(version) = bean.text("Version").and_then(|text| text.split(',').next()) {
                self.reading.version = Some(shortened(version));
            }
            let name = keys.strip_prefix("name=").unwrap_or(&keys);
            self.reading.beans.entry(name.into()).or_insert(bean);
        }
        if question == FIRST {
            self.reading.version = self.daemon.version_unless_restarted(&self.reading);
        }
        Ok(())
    }

    fn learn_from_rest(&mut self, question: Question, info: &Value) {
        self.reading.version = info["hadoopVersion"].as_str().map(shortened);
        if question == CLUSTER_INFO {
            // One that gives no state is from before HA.
            let state = info["haState"].as_str().unwrap_or("active").to_ascii_lowercase();
            // The redirect was a standby's, and not some proxy's.
            if self.reading.is_redirecting && state != "active" {
                self.failures.clear();
            }
            self.reading.rest_state = Some(state);
        }
    }

    fn report(self, report: &mut Report) {
        let is_up = !self.has_failed(FIRST);
        match self.failures.into_iter().next() {
            Some((_, failure)) => report.warn(failure.explain(self.visit.url())),
            None if self.reading.kinds().is_empty() => report.warn(format!(
                "{}: /jmx has no beans of a Hadoop daemon; check `config.urls`",
                self.visit.url()
            )),
            None => {}
        }
        if is_up {
            self.daemon.report(&self.reading, report);
        } else if !self.is_denied {
            self.daemon.report_down(report);
        }
    }
}

/// An estimate that needs no parsing. An object takes the memory of several values.
fn count_values(json: &[u8]) -> usize {
    let weight = |byte: &u8| match byte {
        b'{' => 5,
        b'[' | b',' => 1,
        _ => 0,
    };
    json.iter().map(weight).sum()
}
