//! When the next message may go: a few in quick order, then one a minute.

use std::time::{Duration, Instant};

use sigilo_core::Severity;

/// Slack takes one message a second.
const LEAST_GAP: Duration = Duration::from_millis(1100);
const STEADY_GAP: Duration = Duration::from_secs(60);
const BURST: u32 = 5;

pub(super) struct Pace {
    next_try: Instant,
    /// When the whole burst is allowed again.
    rested_at: Instant,
    /// The gravest message since it was last rested.
    gravest: Severity,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { next_try: now, rested_at: now, gravest: Severity::Low }
    }

    /// A flood of lesser alerts does not hold up a graver one.
    pub fn wait(&self, severity: Severity, now: Instant) -> Option<Duration> {
        let owed =
            self.rested_at.saturating_duration_since(now).saturating_sub(STEADY_GAP * (BURST - 1));
        let owed = if severity > self.gravest { Duration::ZERO } else { owed };
        Some(owed.max(self.next_try.saturating_duration_since(now))).filter(|wait| !wait.is_zero())
    }

    pub fn tried(&mut self, now: Instant) {
        self.next_try = now + LEAST_GAP;
    }

    pub fn sent(&mut self, severity: Severity, now: Instant) {
        self.gravest = if self.rested_at <= now { severity } else { severity.max(self.gravest) };
        self.rested_at = (self.rested_at.max(now) + STEADY_GAP).min(now + STEADY_GAP * BURST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_slows_to_one_a_minute_and_a_graver_alert_passes() {
        let start = Instant::now();
        let (mut pace, mut now) = (Pace::new(start), start);
        let mut send = |severity, idle| {
            now += Duration::from_secs(idle);
            now += pace.wait(severity, now).unwrap_or_default();
            pace.tried(now);
            pace.sent(severity, now);
            (now - start).as_secs()
        };
        assert_eq!([(); 7].map(|()| send(Severity::Medium, 0)), [0, 1, 2, 3, 4, 60, 120]);
        assert_eq!([(); 2].map(|()| send(Severity::High, 0)), [121, 181]);
        assert_eq!([600, 0].map(|idle| send(Severity::Low, idle)), [781, 782]);
    }
}
