//! Ticks that wait for a `refresh` source's readers.

use super::Behaviour::{FailsCall, KeepsTicks, Takes, Works};
use super::*;
use crate::collect::Dispatcher;
use crate::model::Reason;
use crate::snapshot::Filter;

const REFRESH: &str = "refresh = true";
const MINUTE: Duration = Duration::from_mins(1);

impl Rig {
    /// Reads at these seconds of each minute. Gives the calls that were made meanwhile.
    async fn read_each_minute(&self, seconds: &[u32], minutes: u32) -> Vec<Call> {
        let dispatcher = Dispatcher::new(self.registry.clone());
        dispatcher.add("it", self.inbox.clone());
        self.host.take_calls();
        let start = Instant::now();
        for minute in 0..minutes {
            for &second in seconds {
                sleep_until(start + minute * MINUTE + second * SECOND).await;
                dispatcher.refresh(&Filter::default()).await;
            }
        }
        sleep_until(start + minutes * MINUTE - SECOND / 2).await;
        let calls = self.host.take_calls();
        sleep_until(start + minutes * MINUTE).await;
        self.host.take_calls();
        calls
    }

    /// The same for three minutes, after two in which the source gets to know its readers.
    async fn calls_when_read_at(&self, seconds: &[u32]) -> Vec<Call> {
        self.read_each_minute(seconds, 2).await;
        self.read_each_minute(seconds, 3).await
    }
}

fn every(seconds: usize) -> Vec<u32> {
    (0..60).step_by(seconds).collect()
}

/// The different numbers of seconds that passed between scheduled calls, in order.
fn gaps(calls: &[Call]) -> Vec<u64> {
    let ticks: Vec<_> = calls.iter().filter(|call| call.scheduled).collect();
    let gap = |pair: &[&Call]| (pair[1].at - pair[0].at).as_secs_f64().round() as u64;
    BTreeSet::from_iter(ticks.windows(2).map(gap)).into_iter().collect()
}

#[tokio::test(start_paused = true)]
async fn a_scrape_every_15_seconds_makes_the_only_calls_wherever_it_falls_among_the_ticks() {
    for half_seconds in 0..20 {
        let rig = Rig::start(REFRESH).await;
        sleep(half_seconds * SECOND / 2).await;
        let calls = rig.calls_when_read_at(&every(15)).await;
        assert_eq!((calls.len(), gaps(&calls)), (12, vec![15]), "{half_seconds}");
        assert!(calls.iter().all(|call| call.scheduled));
        assert_eq!(rig.state().cost.missed_ticks, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn more_readers_make_no_window_much_shorter_than_the_interval() {
    let pair = vec![0, 3, 15, 18, 30, 33, 45, 48];
    for (seconds, gap) in [(every(10), 10), (every(5), 10), (every(3), 9), (pair, 15)] {
        let calls = Rig::start(REFRESH).await.calls_when_read_at(&seconds).await;
        assert!(calls.len() <= 3 * seconds.len());
        assert!(gaps(&calls).iter().all(|found| (9..=gap).contains(found)), "{seconds:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn readers_that_come_seldom_or_in_bursts_leave_the_schedule_alone() {
    for seconds in [every(20), every(30), every(60), vec![0, 12, 24, 36]] {
        let calls = Rig::start(REFRESH).await.calls_when_read_at(&seconds).await;
        assert_eq!(gaps(&calls), [10], "{seconds:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn once_the_readers_stop_one_tick_is_an_interval_late_and_none_is_missed() {
    let rig = Rig::start(REFRESH).await;
    let mut calls = rig.calls_when_read_at(&every(15)).await.split_off(11);
    calls.extend(rig.read_each_minute(&[], 1).await);
    assert_eq!((gaps(&calls[..2]), gaps(&calls[1..])), (vec![20], vec![10]));
    assert_eq!(rig.state().cost.missed_ticks, 0);
}

#[tokio::test(start_paused = true)]
async fn an_interval_that_is_set_is_kept() {
    for seconds in [2, 10, 30] {
        let rig = Rig::start(&format!("{REFRESH}\ninterval = '{seconds}s'")).await;
        assert_eq!(gaps(&rig.calls_when_read_at(&every(15)).await), [seconds]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugin_keeps_its_ticks_while_it_asks_to_or_is_too_slow_for_a_reader() {
    for behaviour in [KeepsTicks, Takes(SECOND * 3 / 2)] {
        let rig = Rig::start(REFRESH).await;
        rig.host.set("1", behaviour);
        let calls = rig.calls_when_read_at(&every(15)).await;
        assert!(calls.iter().filter(|call| call.scheduled).count() >= 17);
        rig.host.set("1", Works);
        assert_eq!(gaps(&rig.calls_when_read_at(&every(15)).await), [15]);
        assert_eq!(rig.state().cost.missed_ticks, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_trap_in_a_readers_call_is_followed_by_a_restart_that_waits_for_nobody() {
    let rig = Rig::start(REFRESH).await;
    rig.calls_when_read_at(&every(15)).await;
    rig.host.set("1", FailsCall(Reason::Trap));
    assert_eq!(gaps(&rig.read_each_minute(&[0], 1).await), [10, 20]);
}
