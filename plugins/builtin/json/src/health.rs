//! Tells a health page, which gives an error status when its service is ill, from an error page.

use serde_json::Value;

/// What Spring Boot, MicroProfile and ASP.NET put in `status`. An error page has a number there.
const WORDS_FOR_ILL: [&str; 3] = ["DOWN", "OUT_OF_SERVICE", "UNHEALTHY"];

/// Most use 503. Dropwizard uses 500, and Consul and Vault 429 too.
pub fn may_tell_of_ill_health(status: u16) -> bool {
    matches!(status, 429 | 500..=599)
}

/// Which of a page's values are data.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Everything,
    /// Booleans, and the words of a `map`. The numbers of an error page, such as `"status": 503` or
    /// `"count": 0`, measure nothing.
    StatesOnly,
}

impl Trust {
    pub fn of_failed_page(page: &Value) -> Self {
        let status = page["status"].as_str().unwrap_or_default();
        let is_health_page = WORDS_FOR_ILL.iter().any(|word| word.eq_ignore_ascii_case(status));
        if is_health_page { Self::Everything } else { Self::StatesOnly }
    }
}
