//! The commands and buttons that look at a run or tell it something.

use chrono::Utc;
use teamgate_adapters::markdown::escape;

use super::{Asking, RECENT_RUNS, Reply};
use crate::{
    chat::{
        details, texts,
        view::{Press, receipt},
    },
    command::Verb,
    engine::OrderError,
    run::{Kind, Order, Response, RunId, Status, Summary, Usage, excerpt},
    store::{Result, Target},
    team::fold,
};

const LISTED_ENDED_RUNS: usize = 5;

impl Asking<'_> {
    pub(super) async fn control(&mut self, verb: Verb, words: &str) -> Result<()> {
        let (named, rest) = split_run(words);
        if named.is_none()
            && !rest.is_empty()
            && matches!(verb, Verb::Stop | Verb::Continue | Verb::Approve)
        {
            self.say(self.language.not_a_run(escape(&excerpt(rest, 40))));
            return Ok(());
        }
        let question = match self.replied {
            Some(Target::Question(run, question)) if named.is_none_or(|named| named == run) => {
                Some(question)
            }
            _ => None,
        };
        let order = match verb {
            Verb::Stop => Order::Stop,
            Verb::Continue => Order::Continue,
            Verb::Retry => Order::Retry {
                member: Some(rest.to_owned()).filter(|member| !member.is_empty()),
            },
            Verb::Approve => Order::Answer {
                question,
                response: Response::Approve,
            },
            _ => Order::Answer {
                question,
                response: Response::Deny {
                    comment: rest.into(),
                },
            },
        };
        let Some(id) = self.meant_run(named, |run| fitness(&order, run)).await? else {
            return Ok(());
        };
        let confirmation = match order {
            Order::Stop => Some(self.language.stopped(id)),
            Order::Continue | Order::Retry { .. } => Some(self.language.goes_on(id)),
            _ => None,
        };
        if self.order(id, order).await? {
            self.replies.extend(confirmation.map(|text| Reply {
                text,
                file: None,
                about: Some(id),
            }));
        }
        Ok(())
    }

    pub(super) async fn pressed(&mut self, data: &str) -> Result<()> {
        match Press::read(data) {
            Some(Press { run, order }) => drop(self.order(run, order).await?),
            None => tracing::info!("ignored: the button is not ours"),
        }
        Ok(())
    }

    /// Whether the order was obeyed. If not, the sender is told why.
    pub(super) async fn order(&mut self, id: RunId, order: Order) -> Result<bool> {
        let Some(run) = self.visible_run(id).await? else {
            return Ok(false);
        };
        let (language, steers) = (self.language, matches!(order, Order::Steer { .. }));
        let outcome = match self.origin.owner || run.person == self.origin.person {
            true => match self.engine.order(id, &self.origin, order, self.key()).await {
                Ok(_) => Ok(steers.then(|| language.steered(id))),
                Err(OrderError::Store(error)) => return Err(error),
                Err(OrderError::Refused(refusal)) => Err(texts::refusal(&refusal, id, language)),
                Err(OrderError::Allowance(spent)) => Err(texts::allowance(&spent, language)),
                Err(OrderError::NoSuchRun(_)) => Err(language.no_such_run(id)),
                Err(OrderError::Busy) => Err(language.busy()),
            },
            false => Err(language.not_yours(id)),
        };
        let obeyed = outcome.is_ok();
        let text = outcome.unwrap_or_else(Some);
        self.replies.extend(text.map(|text| Reply {
            text,
            file: None,
            about: Some(id),
        }));
        Ok(obeyed)
    }

    pub(super) async fn details(&mut self, words: &str) -> Result<()> {
        let (named, rest) = split_run(words);
        if named.is_none() && !rest.is_empty() {
            self.say(self.language.not_a_run(escape(&excerpt(rest, 40))));
            return Ok(());
        }
        let Some(id) = self
            .meant_run(named, |run| (run.kind == Kind::Team).into())
            .await?
        else {
            return Ok(());
        };
        if self.visible_run(id).await?.is_some()
            && let Some(watch) = self.engine.watch(id).await?
        {
            let run = watch.run();
            let mut records = self.engine.store.records(id, 0).await?;
            records.truncate(run.events);
            let file = Some((
                format!("{id}.md"),
                details(&run, &records, self.language).into(),
            ));
            self.replies.push(Reply {
                text: self.language.trace_of(id),
                file,
                about: Some(id),
            });
        }
        Ok(())
    }

    pub(super) async fn status(&self) -> Result<String> {
        let teams = self
            .recent_runs()
            .await?
            .into_iter()
            .filter(|run| run.kind == Kind::Team);
        let (ended, open): (Vec<_>, Vec<_>) = teams.partition(|run| run.status.has_ended());
        let line = |run: &Summary| {
            let (status, goal) = (
                texts::status(run.status, self.language),
                escape(&excerpt(&run.goal, 40)),
            );
            format!(
                "- {} **{}** · {status} · {goal}",
                run.id,
                escape(&excerpt(&run.team_name, 40))
            )
        };
        let lines: Vec<_> = open
            .iter()
            .chain(ended.iter().take(LISTED_ENDED_RUNS))
            .map(line)
            .collect();
        Ok(if lines.is_empty() {
            self.language.no_runs()
        } else {
            lines.join("\n")
        })
    }

    pub(super) async fn usage(&self) -> Result<String> {
        let tallies = self
            .engine
            .store
            .usage_of(&self.origin.person, Utc::now().date_naive())
            .await?;
        let (mut calls, mut usage, mut teams) = (0, Usage::default(), String::new());
        for tally in &tallies {
            calls += tally.calls;
            usage += tally.usage;
            teams += &format!(
                "\n- {}: {}",
                escape(&tally.team),
                receipt(tally.calls, &tally.usage, self.language)
            );
        }
        let left = self
            .engine
            .config
            .limits
            .daily_tokens
            .saturating_sub(usage.tokens());
        let allowance = if self.origin.owner {
            String::new()
        } else {
            self.language.allowance_left(left)
        };
        Ok(format!(
            "{}{teams}\n\n{allowance}",
            self.language
                .usage_today(receipt(calls, &usage, self.language))
        ))
    }

    /// The run that is named, else the one replied to, else the sender's latest among those that fit best.
    async fn meant_run(
        &mut self,
        named: Option<RunId>,
        fit: impl Fn(&Summary) -> u8,
    ) -> Result<Option<RunId>> {
        if let Some(id) = named.or(self.replied.map(Target::run)) {
            return Ok(Some(id));
        }
        let recent = self.recent_runs().await?;
        let own = recent.iter().filter(|run| run.person == self.origin.person);
        // Someone with no run of their own means the chat's, and is then told whether they may.
        let latest = own
            .max_by_key(|run| (fit(run), run.id))
            .or_else(|| recent.iter().max_by_key(|run| (fit(run), run.id)));
        if latest.is_none() {
            self.say(self.language.no_runs());
        }
        Ok(latest.map(|run| run.id))
    }

    /// A chat sees its own runs only. The operator's channels see all.
    async fn visible_run(&mut self, id: RunId) -> Result<Option<Summary>> {
        let sees_all = self.via.is_none_or(|(bot, _)| bot.is_local);
        let run = self
            .engine
            .store
            .summary(id)
            .await?
            .filter(|run| sees_all || run.room.as_deref() == self.origin.room());
        if run.is_none() {
            self.say(self.language.no_such_run(id));
        }
        Ok(run)
    }

    async fn recent_runs(&self) -> Result<Vec<Summary>> {
        match self.origin.room() {
            Some(room) => self.engine.store.runs_in(room, RECENT_RUNS).await,
            None => {
                self.engine
                    .store
                    .runs(None, RECENT_RUNS, |run| run.room.is_none())
                    .await
            }
        }
    }
}

/// The run's id, if the words start with one, and the rest.
fn split_run(words: &str) -> (Option<RunId>, &str) {
    let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
    match fold(first).trim_matches(['#', '`', ',', ':']).parse() {
        Ok(id) => (Some(id), rest.trim()),
        Err(_) => (None, words),
    }
}

/// How well a run suits an order that names none, so that a later run that has ended does not hide it.
fn fitness(order: &Order, run: &Summary) -> u8 {
    match order {
        // Of a session's turns, the one that is answering comes before those that wait behind it.
        Order::Stop if run.kind == Kind::Assistant && run.status == Status::Queued => 1,
        Order::Stop => 2 * u8::from(!run.status.has_ended()),
        Order::Continue => (run.status == Status::Paused).into(),
        Order::Retry { member } => {
            (run.kind == Kind::Team || member.is_none() && run.status != Status::Done).into()
        }
        _ => u8::from(!run.status.has_ended()) + u8::from(run.status == Status::Waiting),
    }
}
