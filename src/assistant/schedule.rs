//! `schedule`: reminders and standing work, asked for in words. The requester confirms each one.

use async_trait::async_trait;
use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, Utc};
use chrono_tz::Tz;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    run::{Arguments, ToolSpec, typed_arguments},
    service::{
        Calendar, ScheduleDraft, ScheduleError, Services, moment_of, time_in_words, time_zone,
    },
    store::{Job, Receipt, Schedule, Timing},
    tools::{Context, Tool, ToolResult, schema_of},
};

const NAME: &str = "schedule";
const DESCRIPTION: &str = "Sets a reminder, or has work done in this chat later or repeatedly. Give one of `cron`, \
    `at` and `in_minutes`. The user is shown the next times and confirms, so do not ask beforehand. The user lists, \
    pauses and deletes schedules with /schedules.";
const SAVED: &str = "Saved. /schedules lists it, and pauses or deletes it.";
const TIMES_SHOWN: usize = 3;

/// The `schedule` tool, for a turn that a person has asked for in a chat.
pub struct ScheduleTool {
    services: Services,
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    /// A reminder's words, or else the whole task: the work does not see this conversation
    goal: String,
    /// Repeats. Five fields: minute hour day month weekday, such as `0 9 * * 1-5`
    cron: Option<String>,
    /// Once, at this local time, such as 2030-01-31T15:00
    at: Option<String>,
    /// Once, so many minutes from now
    in_minutes: Option<u32>,
    /// An IANA name, only if the user names a zone
    timezone: Option<String>,
    /// true posts the goal's words as they are
    remind: Option<bool>,
    /// The stored team that does the work. Without it you do
    team_name: Option<String>,
}

#[async_trait]
impl Tool for ScheduleTool {
    fn name(&self) -> &str {
        NAME
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: NAME.into(),
            description: DESCRIPTION.into(),
            parameters: schema_of::<Asked>(),
        }
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn confirmation(
        &self,
        context: Context<'_>,
        arguments: &Arguments,
    ) -> Result<Option<String>, String> {
        let draft = self.draft(context, arguments.clone())?;
        let previewing = self.services.schedules.preview(context.origin(), draft);
        let described = previewing.await.and_then(|schedule| describe(&schedule));
        described.map(Some).map_err(|error| error.to_string())
    }

    async fn call(&self, context: Context<'_>, arguments: Arguments) -> ToolResult {
        let draft = self.draft(context, arguments)?;
        self.save(context, draft)
            .await
            .map_err(|error| error.to_string())?;
        Ok(SAVED.into())
    }
}

impl ScheduleTool {
    pub fn new(services: Services) -> Self {
        Self { services }
    }

    /// It counts from the person's message, so what is saved is what they were shown.
    fn draft(&self, context: Context<'_>, arguments: Arguments) -> Result<ScheduleDraft, String> {
        let asked: Asked = typed_arguments(arguments)?;
        let asked_at = context.run.created_at;
        let zone = match &asked.timezone {
            Some(name) => time_zone(name).map_err(|error| error.to_string())?,
            None => self.services.config().timezone,
        };
        let timing = asked.timing(asked_at, zone)?;
        let team_name = asked
            .team_name
            .map(|name| name.trim_start_matches(['@', '＠']).to_owned());
        let job = Job::named(team_name, asked.remind == Some(true));
        let address = context.origin().address.clone();
        Ok(ScheduleDraft {
            timing,
            timezone: asked.timezone,
            job: job.map_err(|error| error.to_string())?,
            goal: asked.goal,
            address: address.ok_or("a schedule needs a chat to post in")?,
            is_topic_a_number: false,
            asked_at,
        })
    }

    /// A call that is made again after a restart saves nothing more.
    async fn save(&self, context: Context<'_>, draft: ScheduleDraft) -> Result<(), ScheduleError> {
        let schedules = &self.services.schedules;
        let request = context.request();
        if !schedules.was_created_for(&request).await? {
            let receipt = Receipt {
                request,
                reply: SAVED.into(),
            };
            schedules
                .create(context.origin(), draft, Some(receipt))
                .await?;
        }
        Ok(())
    }
}

impl Asked {
    fn timing(&self, asked_at: DateTime<Utc>, zone: Tz) -> Result<Timing, String> {
        // Some models fill in every number that they mean to leave out.
        let in_minutes = self.in_minutes.filter(|&minutes| minutes > 0);
        let moment = match (&self.cron, &self.at, in_minutes) {
            (Some(line), None, None) => return Ok(Timing::Cron(line.clone())),
            (None, Some(text), None) => {
                read_moment(text.trim(), zone).ok_or("`at` looks like 2030-01-31T15:00")?
            }
            (None, None, Some(minutes)) => {
                asked_at.trunc_subsecs(0) + TimeDelta::minutes(minutes.into())
            }
            _ => return Err("give exactly one of `cron`, `at` and `in_minutes`".into()),
        };
        Ok(Timing::At(moment.with_timezone(&zone).fixed_offset()))
    }
}

/// A time without an offset is on the zone's clock. Its seconds may be left out.
fn read_moment(text: &str, zone: Tz) -> Option<DateTime<Utc>> {
    let text = text.replacen(' ', "T", 1);
    // A longer year could lie beyond what a time zone can work out.
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    for format in ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"] {
        if let Ok(moment) = DateTime::parse_from_str(&text, &format!("{format}%#z")) {
            return Some(moment.to_utc());
        }
        if let Ok(wall_time) = NaiveDateTime::parse_from_str(&text, format) {
            return Some(moment_of(wall_time, zone));
        }
    }
    None
}

/// What the requester confirms: who does what, and the next times in words.
fn describe(schedule: &Schedule) -> Result<String, ScheduleError> {
    let language = schedule.language;
    let calendar = Calendar::of(schedule)?;
    let zone = calendar.zone();
    let job = match &schedule.job {
        Job::Team(name) => language.pick(
            format!("For the team {name}:"),
            format!("交给团队 {name}："),
        ),
        Job::Assistant => language.pick("For the assistant:", "交给助手：").into(),
        Job::Reminder => language.pick("A reminder:", "提醒：").into(),
    };
    let when = if schedule.timing.repeats() {
        language.pick(
            format!("It repeats. The next times ({zone}):"),
            format!("重复执行，接下来的时间（{zone}）："),
        )
    } else {
        language.pick(format!("Once ({zone}):"), format!("仅一次（{zone}）："))
    };
    let mut lines = vec![when];
    let times = schedule
        .next_at
        .into_iter()
        .flat_map(|first| calendar.times_from(first));
    lines.extend(
        times
            .take(TIMES_SHOWN)
            .map(|time| format!("- {}", time_in_words(time, zone, language))),
    );
    Ok(format!("{}\n\n{job}\n{}", lines.join("\n"), schedule.goal))
}

#[cfg(test)]
#[test]
fn a_moment_is_read_as_models_write_it() {
    let read = |text| read_moment(text, Tz::Asia__Shanghai);
    for text in [
        "2030-01-31T15:00",
        "2030-01-31 15:00:00",
        "2030-01-31T15:00+08:00",
        "2030-01-31T07:00:00Z",
        "2030-01-31T08:00:00.000+01:00",
    ] {
        assert_eq!(read(text), "2030-01-31T07:00:00Z".parse().ok(), "{text}");
    }
    for text in ["tomorrow", "2030-02-30T15:00", "-262143-01-01T00:00"] {
        assert_eq!(read(text), None, "{text}");
    }
}
