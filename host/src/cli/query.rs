//! `gaugebox query`

mod column;
mod table;
mod units;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use super::connection::Connection;
use super::{Format, note};
use crate::export::formats::json::Metric;
use crate::export::formats::search::{Found, MAX_MATCHES, Match};
use crate::model::selector::Selector;
use crate::model::text::untrusted;

const WATCH_INTERVAL: Duration = Duration::from_secs(2);
const MOST_SUGGESTIONS: usize = 5;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  gaugebox query node_load1
  gaugebox query 'container_cpu_usage_seconds_total{name!=""}' --top 5
  gaugebox query '{__name__=~"node_network_.*_bytes_total",device="eth0"}' --watch"#)]
pub struct Args {
    /// A metric's name, or a Prometheus selector such as 'name{label=~"a.*"}'
    selector: String,

    /// Only the N largest: counters by rate, and others by value
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_MATCHES as i64))]
    top: Option<u16>,

    /// Ask again every 2 seconds, until Ctrl-C
    #[arg(long)]
    watch: bool,

    /// How to print the result; the JSON is that of /v1/search, and under --watch takes one line
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.selector.parse::<Selector>().map_err(anyhow::Error::msg)?;
    let found = args.ask()?;
    if args.watch {
        return watch(args, found).map(|()| ExitCode::SUCCESS);
    }
    match args.format {
        Format::Json => super::print_json(&found)?,
        Format::Table => {
            super::print(table::render(&found.matches, Screen::now().width).as_bytes())?
        }
    }
    args.remark(&found).iter().for_each(|remark| note(remark));
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn ask(&self) -> anyhow::Result<Found> {
        // Without braces the daemon would take a name for a word, which longer names hold too.
        let braces = if self.selector.contains('{') { "" } else { "{}" };
        let selector = format!("{}{braces}", self.selector);
        match self.top {
            Some(top) => self.search(&selector, &format!("sort=rate&limit={top}")),
            None => self.search(&selector, &format!("limit={MAX_MATCHES}")),
        }
    }

    fn search(&self, question: &str, order_and_limit: &str) -> anyhow::Result<Found> {
        let question: String = url::form_urlencoded::byte_serialize(question.as_bytes()).collect();
        self.connection.get(&format!("/v1/search?q={question}&{order_and_limit}"), "matches")
    }

    /// What the matches do not tell by themselves.
    fn remark(&self, found: &Found) -> Option<String> {
        let Found { total, matches } = found;
        if *total == 0 {
            return Some(format!("no series matches; {}", self.suggestion()));
        }
        let lacks_rate = |found: &Match| {
            !found.finished && matches!(found.metric, Metric::Counter { rate: None, .. })
        };
        if self.top.is_some() && matches.iter().all(lacks_rate) {
            return Some("no rate is known yet, so these are the largest totals; ask again".into());
        }
        let is_cut = self.top.is_none() && matches.len() < *total;
        is_cut.then(|| format!("these are {} of {total}; add a label, or --top", matches.len()))
    }

    fn suggestion(&self) -> String {
        let name = self.selector.split('{').next().unwrap_or_default().trim();
        let matches = |question: &str| {
            let found = (!name.is_empty()).then(|| self.search(question, "limit=1000").ok());
            found.flatten().map(|found| found.matches).unwrap_or_default()
        };
        if !matches(&format!("{name}{{}}")).is_empty() {
            return format!("`gaugebox query {name}` shows its labels");
        }
        let alike: BTreeSet<_> = matches(name).into_iter().map(|found| found.name).collect();
        if alike.is_empty() {
            return "`gaugebox status` shows whether its source has reported".into();
        }
        format!("try {}", Vec::from_iter(alike.into_iter().take(MOST_SUGGESTIONS)).join(", "))
    }
}

/// Returns once nobody reads its output. It outlasts a restart of the daemon.
fn watch(args: &Args, first: Found) -> anyhow::Result<()> {
    let mut answer = Ok(first);
    loop {
        let remark = match &answer {
            Ok(found) => args.remark(found),
            Err(error) => Some(format!("{error:#}")),
        };
        let matches = answer.as_ref().map_or(&[][..], |found| &found.matches);
        let text = match (args.format, &answer) {
            (Format::Json, Ok(found)) => {
                untrusted::escape_in_quotes(&serde_json::to_string(found)?) + "\n"
            }
            (Format::Json, Err(_)) => String::new(),
            (Format::Table, _) => Screen::now().frame(matches),
        };
        if !super::print_to_reader(text.as_bytes())? {
            return Ok(());
        }
        remark.iter().for_each(|remark| note(remark));
        std::thread::sleep(WATCH_INTERVAL);
        answer = args.ask();
    }
}

/// How many columns and lines the output may take.
struct Screen {
    width: usize,
    height: usize,
}

impl Screen {
    /// A pipe has no bounds, unless `COLUMNS` gives it a width.
    fn now() -> Self {
        let size = rustix::termios::tcgetwinsize(io::stdout()).ok();
        let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let bound = |cells: Option<u16>| cells.filter(|&n| n > 0).map_or(usize::MAX, usize::from);
        Self {
            width: bound(given.or(size.map(|size| size.ws_col))),
            height: bound(size.map(|size| size.ws_row)),
        }
    }

    /// One of the tables of `--watch`. On a terminal it replaces the one before.
    fn frame(&self, matches: &[Match]) -> String {
        let table = table::render(matches, self.width);
        if !io::stdout().is_terminal() {
            return table + "\n";
        }
        // What follows takes a line, a remark may take another, and the cursor takes the last.
        let mut lines = table.split_inclusive('\n');
        let shown: String = lines.by_ref().take(self.height.saturating_sub(3).max(3)).collect();
        match lines.count() {
            0 => format!("{CLEAR_SCREEN}{shown}"),
            more => format!("{CLEAR_SCREEN}{shown}and {more} more lines\n"),
        }
    }
}
