//! The chat, as schedules see it.

use super::{Chat, texts};
use crate::{
    assistant,
    run::{Address, Origin},
    service::{Report, ScheduleHost},
    store::Schedule,
    team::Team,
};

impl ScheduleHost for Chat {
    fn word(&self, schedule: &Schedule, report: Report) -> String {
        texts::schedules::report(schedule, report)
    }

    fn deliver(&self, address: &Address) {
        self.outbox.deliver(address);
    }

    fn assistant(&self, _origin: &Origin) -> Team {
        assistant::team(None)
    }
}
