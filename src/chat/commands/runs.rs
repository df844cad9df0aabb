//! The commands and buttons that look at a run or tell it something.

use teamgate_adapters::markdown::escape;

use super::context::{CommandContext, Reply};
use crate::{
    chat::{details, texts, view::Press},
    command::Verb,
    run::{Attachment, Kind, Order, Response, RunId, Status, Summary, excerpt},
    service::OrderError,
    store::{Result, Target},
    team::comparable,
};

const LISTED_ENDED_RUNS: usize = 5;

/// Among whose runs a command that names none looks first.
#[derive(PartialEq)]
enum Whose {
    Own,
    Anyones,
}

impl CommandContext<'_> {
    /// `/stop`, `/retry`, `/continue`, `/approve` and `/deny`.
    pub(super) async fn control(&mut self, verb: Verb, words: &str) -> Result<()> {
        let (named, rest) = split_run(words);
        if named.is_none()
            && !rest.is_empty()
            && matches!(verb, Verb::Stop | Verb::Continue | Verb::Approve)
        {
            self.refuse(self.language.not_a_run(escape(&excerpt(rest, 40))));
            return Ok(());
        }
        let question = match self.replied {
            Some(Target::Question(run, question)) if named.is_none_or(|named| named == run) => {
                Some(question)
            }
            _ => None,
        };
        let mut order = match verb {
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
        let is_a_ruling = matches!(order, Order::Answer { .. } | Order::Continue);
        let whose = if is_a_ruling && self.services.rules.is_approver(&self.origin) {
            Whose::Anyones
        } else {
            Whose::Own
        };
        let Some(id) = self
            .meant_run(named, whose, |run| fitness(&order, run))
            .await?
        else {
            return Ok(());
        };
        if matches!(order, Order::Retry { member: Some(_) })
            && let Some(watch) = self.services.runs.watch(id).await?
        {
            order = watch.run().retry_meant(rest);
        }
        let confirmation = match order {
            Order::Stop => Some(self.language.stopped(id)),
            Order::Continue | Order::Retry { .. } | Order::Redo { .. } => {
                Some(self.language.goes_on(id))
            }
            _ => None,
        };
        if self.order(id, order).await?
            && let Some(text) = confirmation
        {
            self.say_about(id, text);
        }
        Ok(())
    }

    /// A button, which names its run and its order.
    pub(super) async fn pressed(&mut self, data: &str) -> Result<()> {
        if let Some(Press { run, order }) = Press::read(data) {
            self.order(run, order).await?;
        } else {
            tracing::info!("ignored: the button is not ours");
        }
        Ok(())
    }

    /// Whether the order was obeyed. If not, the sender is told why.
    pub(super) async fn order(&mut self, id: RunId, order: Order) -> Result<bool> {
        self.order_with(id, order, Vec::new()).await
    }

    /// The same for an order that comes with files.
    pub(super) async fn order_with(
        &mut self,
        id: RunId,
        order: Order,
        attachments: Vec<Attachment>,
    ) -> Result<bool> {
        let language = self.language;
        let steers = matches!(order, Order::Steer { .. });
        let Err(error) = self
            .services
            .runs
            .order_with(id, &self.origin, order, attachments, self.key())
            .await
        else {
            if steers {
                self.say_about(id, language.steered(id));
            }
            return Ok(true);
        };
        match error {
            OrderError::Store(error) => return Err(error),
            OrderError::NoSuchRun(_) => self.refuse(language.no_such_run(id)),
            OrderError::NotYours => self.refuse_about(id, language.not_yours(id)),
            OrderError::Refused(refusal) => {
                self.refuse_about(id, texts::refusal(&refusal, id, language))
            }
            OrderError::NeedsApprover => self.refuse_about(id, self.whom_to_ask().await?),
            OrderError::NotAllowed(rule) => {
                self.refuse_about(id, texts::rules::not_allowed(&rule, language))
            }
            OrderError::Cap(cap) => {
                self.refuse_about(id, texts::money::cap_reached(&cap, language))
            }
            OrderError::Busy => self.refuse_about(id, language.busy()),
        }
        Ok(false)
    }

    /// `/details`: a run's trace, as a file.
    pub(super) async fn details(&mut self, words: &str) -> Result<()> {
        let (named, rest) = split_run(words);
        if named.is_none() && !rest.is_empty() {
            self.refuse(self.language.not_a_run(escape(&excerpt(rest, 40))));
            return Ok(());
        }
        let Some(id) = self
            .meant_run(named, Whose::Own, |run| (run.kind == Kind::Team).into())
            .await?
        else {
            return Ok(());
        };
        let runs = &self.services.runs;
        if runs.visible_to(&self.origin, id).await?.is_some()
            && let Some(watch) = runs.watch(id).await?
        {
            let run = watch.run();
            let mut records = runs.records(id, 0).await?;
            records.truncate(run.events);
            let trace = details(&run, &records, self.language);
            self.replies.push(Reply {
                text: self.language.trace_of(id),
                file: Some((format!("{id}.md"), trace.into())),
                about: Some(id),
                is_refusal: false,
            });
        } else {
            self.refuse(self.language.no_such_run(id));
        }
        Ok(())
    }

    /// `/status`: the chat's open runs, and the latest that have ended.
    pub(super) async fn status(&self) -> Result<String> {
        let teams = self
            .recent_runs()
            .await?
            .into_iter()
            .filter(|run| run.kind == Kind::Team);
        let (ended, open): (Vec<_>, Vec<_>) = teams.partition(|run| run.status.has_ended());
        let line = |run: &Summary| {
            let status = texts::status(run.status, self.language);
            let goal = escape(&excerpt(&run.goal, 40));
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

    /// The run that is named, else the one replied to, else the sender's latest among those that fit best.
    /// A replay means the run that it meant the first time.
    async fn meant_run(
        &mut self,
        named: Option<RunId>,
        whose: Whose,
        fit: impl Fn(&Summary) -> u8,
    ) -> Result<Option<RunId>> {
        if let Some(id) = self.ordered.or(named).or(self.replied.map(Target::run)) {
            return Ok(Some(id));
        }
        let recent = self.recent_runs().await?;
        // Someone with no run of their own means the chat's, and is then told whether they may.
        let latest = recent.iter().max_by_key(|run| {
            let is_own = run.person == self.origin.person;
            (is_own && whose == Whose::Own, fit(run), is_own, run.id)
        });
        if latest.is_none() {
            self.refuse(self.language.no_runs());
        }
        Ok(latest.map(|run| run.id))
    }
}

/// The run's id, if the words start with one, and the rest.
fn split_run(words: &str) -> (Option<RunId>, &str) {
    let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
    match comparable(first).trim_matches(['#', '`', ',', ':']).parse() {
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
