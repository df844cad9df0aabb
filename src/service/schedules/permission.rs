//! Who may set or change a schedule, and as whom it runs. It is asked anew at every start.

use chrono::{TimeDelta, Utc};

use super::{Schedules, calendar::Calendar, error::ScheduleError};
use crate::{
    identity::PersonId,
    run::{Address, Kind, Origin, Trigger},
    service::{AddressError, Standing, StartError, access::is_operators},
    store::{Job, Result, Schedule, Setter},
};

/// The least time between the reminders that someone who is no approver posts in a group.
const LEAST_GAP_IN_A_GROUP: TimeDelta = TimeDelta::hours(1);

/// `None` for the operator.
pub(super) fn setter_of(by: &Origin) -> Option<Setter> {
    Some(Setter {
        id: by.person.platform_id()?,
        name: by.name.clone(),
    })
}

impl Schedules {
    /// As whom the schedule runs at this moment, if its chat and its setter still allow it.
    pub(super) async fn authorise(&self, schedule: &Schedule) -> Result<Origin, ScheduleError> {
        let address = self.present_address(schedule).await?;
        let mut origin = Origin::operator(schedule.language);
        if let Some(setter) = &schedule.setter {
            let standing = self
                .access
                .standing(&address.channel, &address.place, &setter.id)
                .await?;
            if standing == Standing::Stranger {
                return Err(ScheduleError::SetterNotAdmitted);
            }
            origin.person = PersonId::new(&address.channel, &setter.id);
            origin.name = setter.name.clone();
            origin.owner = standing == Standing::Owner;
        }
        origin.address = Some(address);
        origin.trigger = Some(Trigger::Schedule {
            id: schedule.id,
            previous_answer: schedule.track.previous_answer.clone(),
        });

        if schedule.timing.repeats() && !self.rules.is_approver(&origin) {
            if schedule.job != Job::Reminder {
                return Err(ScheduleError::RepeatingWork);
            }
            if !self.rules.may_shape_chat(&origin) && is_frequent(&Calendar::of(schedule)?) {
                return Err(ScheduleError::TooOften);
            }
        }
        Ok(origin)
    }

    /// Refuses a job that the chat's rules would not let start. Caps and queues may have changed by
    /// the time it is due, so they are left to the start.
    pub(super) async fn check_job(&self, job: &Job, origin: &Origin) -> Result<(), StartError> {
        let name = match job {
            Job::Reminder => return Ok(()),
            Job::Assistant => return Ok(self.rules.check_run(origin, Kind::Assistant, None)?),
            Job::Team(name) => name,
        };
        self.runs.active_team(name.clone(), origin).await?;
        Ok(())
    }

    /// Whether the schedule's chat is still admitted.
    pub(super) async fn may_post(&self, schedule: &Schedule) -> Result<bool> {
        match self.present_address(schedule).await {
            Ok(_) => Ok(true),
            Err(AddressError::Store(error)) => Err(error),
            Err(_) => Ok(false),
        }
    }

    /// A schedule is its setter's, and its chat's owners' and approvers'.
    pub(super) fn check_may_change(
        &self,
        by: &Origin,
        schedule: &Schedule,
    ) -> Result<(), ScheduleError> {
        let is_setter = schedule.setter.as_ref().is_some_and(|setter| {
            PersonId::new(&schedule.address.channel, &setter.id) == by.person
        });
        if is_setter || self.rules.is_approver(by) {
            Ok(())
        } else {
            Err(ScheduleError::NotYours)
        }
    }

    /// Where its runs post. They reply to no message.
    async fn present_address(&self, schedule: &Schedule) -> Result<Address, AddressError> {
        let stored = &schedule.address;
        if is_operators(&stored.channel) {
            return Ok(Address {
                request: None,
                ..stored.clone()
            });
        }
        let topic = stored.place.topic.clone();
        self.chats
            .admitted_address(&schedule.address.chat(), topic)
            .await
    }
}

/// A line that names several minutes of an hour shows that within any three of its times.
fn is_frequent(calendar: &Calendar) -> bool {
    let times: Vec<_> = calendar.times_from(Utc::now()).skip(1).take(3).collect();
    times
        .windows(2)
        .any(|pair| pair[1] - pair[0] < LEAST_GAP_IN_A_GROUP)
}
