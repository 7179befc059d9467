//! Which steps of a long job are recorded.

use profiler_model::config::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Nothing is recorded.
    Wait,
    /// Calls are recorded, and kept apart.
    WarmUp,
    Active,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Schedule {
    wait: u64,
    warmup: u64,
    /// 0 for no end.
    active: u64,
    /// 0 for no end.
    cycles: u64,
}

impl Schedule {
    pub fn of(settings: &Settings) -> Self {
        Self {
            wait: settings.wait_steps,
            warmup: settings.warmup_steps,
            active: settings.active_steps,
            cycles: settings.cycles,
        }
    }

    pub fn stage_after(self, steps: u64) -> Stage {
        let active_from = self.wait.saturating_add(self.warmup);
        let period = if self.active == 0 { u64::MAX } else { active_from.saturating_add(self.active) };
        match steps % period {
            _ if self.cycles != 0 && steps / period >= self.cycles => Stage::Wait,
            position if position < self.wait => Stage::Wait,
            position if position < active_from => Stage::WarmUp,
            _ => Stage::Active,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stages(schedule: Schedule) -> String {
        (0..12).map(|steps| ['.', 'w', 'A'][schedule.stage_after(steps) as usize]).collect()
    }

    #[test]
    fn a_cycle_repeats_as_often_as_it_is_told() {
        assert_eq!(stages(Schedule { wait: 0, warmup: 0, active: 0, cycles: 0 }), "AAAAAAAAAAAA");
        assert_eq!(stages(Schedule { wait: 1, warmup: 2, active: 0, cycles: 1 }), ".wwAAAAAAAAA");
        assert_eq!(stages(Schedule { wait: 1, warmup: 1, active: 2, cycles: 0 }), ".wAA.wAA.wAA");
        assert_eq!(stages(Schedule { wait: 1, warmup: 1, active: 2, cycles: 2 }), ".wAA.wAA....");
    }
}
