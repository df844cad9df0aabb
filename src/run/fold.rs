//! How each event changes a run.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};

use super::{
    About, Agent, AgentId, Answer, Attachment, Brief, Event, History, Kind, Limit, Mail, MailKind,
    Party, Phase, Purpose, Question, Record, Reply, Run, RunId, RunModels, Seat, Spec, Spent,
    State, ToolRef, ToolState, Turn,
    agent::{Call, Said},
    state::Halt,
};

impl Run {
    /// `None` unless the records start with `Created` and each fits the ones before it.
    pub fn fold<'a>(id: RunId, records: impl IntoIterator<Item = &'a Record>) -> Option<Self> {
        let mut records = records.into_iter();
        let Record {
            at,
            event: Event::Created(spec),
            ..
        } = records.next()?
        else {
            return None;
        };
        let mut run = Self::new(id, spec.clone(), *at);
        records.try_for_each(|record| run.apply(record))?;
        Some(run)
    }

    /// The run after its `Created` event.
    pub fn new(id: RunId, spec: Arc<Spec>, at: DateTime<Utc>) -> Self {
        Self {
            id,
            files: spec.files.clone(),
            attachments: spec.attachments.clone(),
            spec,
            phase: Phase::Queued,
            created_at: at,
            updated_at: at,
            events: 1,
            agents: Vec::new(),
            questions: Vec::new(),
            notes: Vec::new(),
            answer: Vec::new(),
            failure: None,
            halts: Vec::new(),
            spent: Spent::default(),
            granted_at: Spent::default(),
            continued_at: None,
            history: None,
            withheld: Default::default(),
            is_talk_withheld: false,
            summarised_through: None,
            seated: BTreeMap::new(),
            roster: None,
            mail_sent: 0,
            rounds: BTreeMap::new(),
            crashes: 0,
            obeyed: Default::default(),
            providers_heard: Default::default(),
        }
    }

    /// `None` if the event names something that the run does not have, as only a damaged record does.
    pub fn apply(&mut self, record: &Record) -> Option<()> {
        if record.event != (Event::Interrupted { crashed: true }) {
            self.spent.time = self.worked(record.at);
        }
        self.updated_at = record.at;
        self.events += 1;
        self.spent.usage += record.event.usage();
        self.obeyed.extend(record.request.clone());

        match &record.event {
            Event::Created(_) => return None,
            Event::Queued => self.phase = Phase::Queued,
            Event::Started => self.phase = Phase::Running,
            Event::HistoryRead { extent, history } => {
                self.history = Some(history.padded_to(*extent))
            }
            Event::Recalled { summary, messages } => {
                self.history = Some(History {
                    summary: summary.clone(),
                    messages: messages.clone(),
                });
            }
            Event::Withheld { agent, scope } => self.leave_out(*agent, *scope)?,
            Event::TalkWithheld { agent } => {
                let agent = self.agents.get_mut(*agent)?;
                agent.state = State::Working;
                agent.has_lost_the_talk = true;
                self.is_talk_withheld = true;
            }
            Event::Attached(files) => self.attachments.extend(files.iter().cloned()),
            Event::ReadingStarted {
                file,
                step,
                reserved,
            } => {
                self.attachments.get_mut(*file)?.in_flight = Some((*step, *reserved));
                self.spent.calls += u64::from(step.is_call());
            }
            Event::Read { file, reading, .. } => {
                self.attachments.get_mut(*file)?.take(reading.clone());
                self.crashes = 0;
            }
            Event::Blinded { agent } => {
                let agent = self.agents.get_mut(*agent)?;
                agent.state = State::Working;
                agent.is_blind = true;
            }
            Event::Amended { words, .. } => {
                let spec = Arc::make_mut(&mut self.spec);
                spec.goal = format!("{}\n\n{words}", spec.goal).trim().into();
                self.void_what_is_in_flight();
            }
            Event::Spawned {
                name,
                seat,
                by,
                brief,
            } => {
                self.spawn(name.clone(), *seat, *by, brief.clone())?;
            }
            Event::Briefed { agent, brief } => {
                let agent = self.agents.get_mut(*agent)?;
                agent.transcript.push(Turn::Brief(brief.clone()));
                agent.state = State::Working;
                agent.turns = 0;
            }
            Event::Skipped { member } => self.pass_over(*member, State::Skipped)?,
            Event::Blocked { member } => self.pass_over(*member, State::Blocked)?,
            Event::Delayed { agent, delay } => self.agents.get_mut(*agent)?.delay = delay.clone(),
            Event::Refitted {
                agent,
                context_tokens,
            } => {
                let agent = self.agents.get_mut(*agent)?;
                agent.state = State::Working;
                agent.context_tokens = Some(*context_tokens);
                agent.refits += 1;
            }
            Event::Called {
                agent,
                purpose,
                reserved,
                date,
            } => {
                if let Some(date) = date {
                    self.tell_date(*agent, date.clone())?;
                }
                self.begin_call(
                    *agent,
                    Call {
                        purpose: *purpose,
                        reserved: *reserved,
                    },
                )?;
            }
            Event::Replied { agent, reply, .. } => {
                if let Some((provider, _)) = reply.model.split_once('/') {
                    self.providers_heard.insert(provider.into());
                }
                let purpose = self.agents.get(*agent)?.call?.purpose;
                self.end_call(*agent)?;
                self.take_reply(*agent, purpose, reply)?;
            }
            Event::Failed { agent, failure, .. } => {
                self.end_call(*agent)?;
                self.agents[*agent].state = State::Failed(failure.clone());
            }
            Event::Finished { agent, shown } => {
                let agent = self.agents.get_mut(*agent)?;
                let said = agent.said.last_mut()?;
                said.is_result = true;
                said.shown |= shown;
                agent.state = State::Idle;
                agent.wrote = false;
            }
            Event::ToolStarted(tool) => {
                let state = self.tool_mut(*tool)?;
                let ToolState::Due {
                    approved,
                    interrupted,
                } = *state
                else {
                    return None;
                };
                *state = ToolState::Running {
                    approved,
                    interrupted,
                };
            }
            Event::ToolWaits { tool, on } => *self.tool_mut(*tool)? = ToolState::Waiting(*on),
            Event::ToolReturned { tool, result } => {
                *self.tool_mut(*tool)? = ToolState::Done(result.clone())
            }
            Event::FileWritten { path, content, .. } => {
                self.files.insert(path.clone(), content.clone());
            }
            Event::RosterOpened { name } => self.roster = Some(name.clone()),
            Event::RosterClosed => self.roster = None,
            Event::Mailed(mail) => self.deliver(mail.clone())?,
            Event::Dismissed { agent } => {
                let agent = self.agents.get_mut(*agent)?;
                let replying = agent.call.is_some_and(|call| call.purpose == Purpose::Turn);
                agent.last_reply = Some(agent.said.len() + usize::from(replying));
            }
            Event::Closed { agent } => self.agents.get_mut(*agent)?.closed = true,
            Event::Asked(question) => self.ask(question)?,
            Event::Answered {
                question, answer, ..
            } => self.take_answer(*question, answer)?,
            Event::Steered { note, .. } => self.notes.push(note.clone()),
            Event::Paused(limit) => self.pause(*limit),
            Event::Continued { .. } => {
                if self.phase == Phase::Paused(Limit::UnreadFile) {
                    for file in &mut self.attachments {
                        file.is_waived |= file.unread.is_some();
                    }
                } else if !self.is_paused_at_a_cap() {
                    self.granted_at = self.spent;
                    self.continued_at = Some(record.at);
                }
                self.phase = Phase::Running;
            }
            Event::Interrupted { crashed } => {
                self.crashes += u32::from(*crashed);
                self.void_what_is_in_flight();
            }
            Event::Retried {
                revived, replaced, ..
            } => self.retry(revived, replaced)?,
            Event::ModelsChanged(models) => {
                Arc::make_mut(&mut self.spec).set_models(RunModels::clone(models));
            }
            Event::Stopped { .. } => self.halt(Phase::Stopped),
            Event::Ended {
                answer,
                failed,
                failure,
            } => {
                for source in answer {
                    self.agents
                        .get_mut(source.agent)?
                        .said
                        .get_mut(source.reply)?
                        .shown = true;
                }
                self.answer = answer.clone();
                self.failure = failure.clone();
                self.halt(if *failed { Phase::Failed } else { Phase::Done });
            }
        }
        Some(())
    }

    fn spawn(
        &mut self,
        name: String,
        seat: Seat,
        by: Option<AgentId>,
        brief: Arc<Brief>,
    ) -> Option<AgentId> {
        let id = self.agents.len();
        if let Seat::Member(index) = seat {
            self.seated
                .insert(self.spec.team.agents.get(index)?.id.clone(), id);
        }
        let mut agent = Agent::new(id, name, seat, by, brief);
        agent.begin_with(self.history.clone().unwrap_or_else(|| History {
            summary: None,
            messages: self.spec.history.clone(),
        }));
        self.agents.push(agent);
        Some(id)
    }

    fn pass_over(&mut self, member: usize, state: State) -> Option<()> {
        let name = self.team().agents.get(member)?.id.clone();
        let id = self.spawn(name, Seat::Member(member), None, Arc::default())?;
        self.agents[id].state = state;
        Some(())
    }

    fn tell_date(&mut self, id: AgentId, date: Arc<str>) -> Option<()> {
        let agent = self.agents.get_mut(id)?;
        if agent.said.is_empty() {
            agent.first_date = Some(date);
        } else {
            agent.transcript.push(Turn::NewDay(date));
        }
        Some(())
    }

    fn begin_call(&mut self, id: AgentId, call: Call) -> Option<()> {
        let agent = self.agents.get_mut(id)?;
        self.spent.calls += 1;
        agent.call = Some(call);
        agent.state = State::Working;
        if call.purpose == Purpose::Turn {
            if agent
                .unread
                .iter()
                .any(|mail| mail.kind == MailKind::ShutdownRequest)
            {
                agent.last_reply = Some(agent.said.len() + 1);
            }
            agent.transcript.extend(
                self.notes[agent.notes_read..]
                    .iter()
                    .cloned()
                    .map(Turn::Note),
            );
            agent
                .transcript
                .extend(agent.unread.drain(..).map(Turn::Mail));
            agent.notes_read = self.notes.len();
            agent.mail_seen = self.mail_sent;
        }
        Some(())
    }

    fn end_call(&mut self, agent: AgentId) -> Option<()> {
        self.crashes = 0;
        let agent = self.agents.get_mut(agent)?;
        agent.delay = None;
        agent.call = None;
        Some(())
    }

    fn take_reply(&mut self, id: AgentId, purpose: Purpose, reply: &Arc<Reply>) -> Option<()> {
        let agent = &mut self.agents[id];
        if let Purpose::Summary(turns) = purpose {
            let older = agent.transcript.get(..turns)?;
            let last_earlier = older.iter().rev().find_map(|turn| match turn {
                Turn::Earlier(message) => Some(message.id),
                _ => None,
            });
            self.summarised_through = last_earlier.or(self.summarised_through);
            agent
                .transcript
                .extract_if(..turns, |turn| !turn.is_pinned())
                .for_each(drop);
            agent.summary = Some(reply.text.clone());
            return Some(());
        }
        let tools = vec![
            ToolState::Due {
                approved: false,
                interrupted: false
            };
            reply.calls.len()
        ];
        if tools.is_empty() {
            agent.state = State::Replied { approved: false };
        }
        agent.turns += 1;
        agent.refits = 0;
        agent.transcript.push(Turn::Reply(agent.said.len()));
        // What an assistant says on its way to a tool is part of the conversation.
        let shown = self.spec.kind == Kind::Assistant;
        agent.said.push(Said {
            reply: reply.clone(),
            tools,
            event: self.events,
            questions: Vec::new(),
            is_result: false,
            shown,
        });
        Some(())
    }

    fn deliver(&mut self, mail: Mail) -> Option<()> {
        self.mail_sent += 1;
        if let Party::Agent(from) = mail.from {
            let sender = self.agents.get_mut(from)?;
            sender.wrote = sender.state == State::Working;
            *self.rounds.entry((from, mail.to)).or_default() += 1;
        }
        let recipient = self.agents.get_mut(mail.to)?;
        recipient.planning &= mail.kind != MailKind::PlanApproved;
        if mail.from == Party::User {
            recipient.turns = 0;
        }
        recipient.unread.push(mail);
        Some(())
    }

    fn ask(&mut self, question: &Question) -> Option<()> {
        let agent = self.agents.get_mut(question.agent)?;
        // Nobody can answer without reading what led to the question.
        let said = agent.said.last_mut()?;
        said.shown = true;
        said.questions.push(self.questions.len());
        match question.about {
            About::Result => agent.state = State::UnderReview,
            About::Tool { tool, .. } | About::Choice(tool) => {
                *self.tool_mut(tool)? = ToolState::AwaitsAnswer
            }
        }
        self.questions.push((question.clone(), None));
        Some(())
    }

    fn take_answer(&mut self, id: usize, answer: &Answer) -> Option<()> {
        let (question, slot) = self.questions.get_mut(id)?;
        *slot = Some(answer.clone());
        let agent = question.agent;
        let comment = if answer.text.is_empty() {
            "They gave no comment."
        } else {
            &answer.text
        };
        match question.about {
            About::Result if answer.approved => {
                self.agents[agent].state = State::Replied { approved: true }
            }
            About::Result => {
                self.agents[agent].state = State::Working;
                let text = format!(
                    "The user rejected your result. Do your step again, in full.\n\n{comment}"
                );
                self.deliver(Mail::new(Party::User, agent, MailKind::Message, text))?;
            }
            About::Tool { tool, .. } if answer.approved => {
                *self.tool_mut(tool)? = ToolState::Due {
                    approved: true,
                    interrupted: false,
                };
            }
            About::Tool { tool, .. } => {
                let text = format!("The user denied this call, so it did not run.\n\n{comment}");
                *self.tool_mut(tool)? = ToolState::Done(text.into());
            }
            About::Choice(tool) => *self.tool_mut(tool)? = ToolState::Done(answer.text.clone()),
        }
        Some(())
    }

    /// A pause shows every result so far, so that the person can judge whether to go on.
    fn pause(&mut self, limit: Limit) {
        let results: Vec<_> = self.current().filter_map(Agent::result).collect();
        for result in results {
            self.agents[result.agent].said[result.reply].shown = true;
        }
        self.halt(Phase::Paused(limit));
    }

    fn retry(&mut self, revived: &[AgentId], replaced: &[AgentId]) -> Option<()> {
        for &id in replaced {
            self.agents.get_mut(id)?.replaced = true;
        }
        for &id in revived {
            let agent = self.agents.get_mut(id)?;
            agent.state = State::Working;
            agent.turns = 0;
            // It may have another model now.
            agent.context_tokens = None;
            agent.refits = 0;
            agent.is_blind = false;
            self.restore_history(id);
        }
        self.attachments.iter_mut().for_each(Attachment::try_again);
        self.phase = Phase::Running;
        self.failure = None;
        self.crashes = 0;
        self.answer.clear();
        Some(())
    }

    fn halt(&mut self, phase: Phase) {
        self.phase = phase;
        self.void_what_is_in_flight();
        let mut failed = Vec::new();
        if let Some(failure) = &self.failure {
            failed.push((None, failure.clone()));
        }
        for agent in self.current() {
            if let Some(failure) = agent.failure() {
                failed.push((Some(agent.id), failure.clone()));
            }
        }
        let is_at_a_limit = matches!(phase, Phase::Paused(limit) if limit.is_budget());
        self.halts.push(Halt {
            phase,
            is_at_shared_limit: is_at_a_limit && self.limit_met().is_none(),
            event: self.events,
            failed,
            unread: self.unread_files(),
            files: self.files_since_last_halt(),
        });
    }

    fn files_since_last_halt(&self) -> Vec<(String, Arc<str>)> {
        let mut handed_over = self.spec.files.clone();
        for halt in &self.halts {
            handed_over.extend(halt.files.iter().cloned());
        }
        let mut files = self.files.clone();
        files.retain(|path, content| handed_over.get(path) != Some(content));
        files.into_iter().collect()
    }

    fn void_what_is_in_flight(&mut self) {
        for file in &mut self.attachments {
            file.in_flight = None;
        }
        for agent in &mut self.agents {
            agent.call = None;
            agent.delay = None;
            for state in agent
                .said
                .last_mut()
                .into_iter()
                .flat_map(|said| &mut said.tools)
            {
                if let ToolState::Running { approved, .. } = *state {
                    *state = ToolState::Due {
                        approved,
                        interrupted: true,
                    };
                }
            }
        }
    }

    fn tool_mut(&mut self, tool: ToolRef) -> Option<&mut ToolState> {
        self.agents
            .get_mut(tool.agent)?
            .said
            .get_mut(tool.reply)?
            .tools
            .get_mut(tool.call)
    }
}
