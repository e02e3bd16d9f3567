//! How a reply is kept in a recording.

use crate::model::text::redactor::{REDACTED, Redactor};
use crate::model::text::secret_names::is_secret_name;
use crate::sandbox::bindings::host::{Header, HttpRequest, HttpResponse};
use crate::sandbox::recording::{Answer, AnswerLog, Answers, Blob, Reply};

/// What a recording calls a request.
pub fn name(request: &HttpRequest) -> String {
    format!("{} {}", request.method, request.url)
}

impl Answer for HttpResponse {
    type Kept = Reply;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Reply> {
        &mut answers.send_request
    }

    fn keep(&self, redactor: &Redactor) -> Reply {
        let header = |Header { name, value }: &Header| match is_secret_name(name) {
            true => (name.clone(), REDACTED.into()),
            false => (name.clone(), redactor.redact(value)),
        };
        let headers = self.headers.iter().map(header).collect();
        Reply { status: self.status, headers, body: Blob::new(&self.body, redactor) }
    }

    fn restore(Reply { status, headers, body }: Reply) -> Self {
        let headers = headers.into_iter().map(|(name, value)| Header { name, value }).collect();
        Self { status, headers, body: body.into_bytes() }
    }

    fn bytes(&self) -> usize {
        self.body.len()
            + self
                .headers
                .iter()
                .map(|header| header.name.len() + header.value.len())
                .sum::<usize>()
    }
}
