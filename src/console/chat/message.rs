//! One message of the web chat.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::{
    console::{
        layout::{icon, time},
        markdown::{approval, markdown},
        run::orders::retry_form,
        text,
        visit::{Problem, Visit},
    },
    identity::SessionId,
    run::{Status, Summary, excerpt},
    store::{Line, Target},
};

const QUOTED_CHARS: usize = 80;

pub struct Message<'a> {
    session: &'a SessionId,
    pub line: &'a Line,
    pub target: Option<Target>,
    quoted: Option<&'a Line>,
    /// The run whose failure it is the last to tell of.
    pub failed: Option<Summary>,
}

impl<'a> Message<'a> {
    pub async fn all(
        visit: &Visit,
        session: &'a SessionId,
        lines: &'a [Line],
    ) -> Result<Vec<Self>, Problem> {
        let mut messages = Vec::new();
        let mut told_of = BTreeSet::new();
        for line in lines.iter().rev() {
            let target = visit.console.web.target(line).await?;
            let mut failed = None;
            if let Some(Target::Other(run)) = target
                && told_of.insert(run)
            {
                let run = visit
                    .services()
                    .runs
                    .visible_to(&visit.origin(), run)
                    .await?;
                failed = run.filter(|run| run.status == Status::Failed);
            }
            let quoted = line.reply_to.filter(|_| line.by_user);
            messages.push(Self {
                session,
                line,
                target,
                quoted: quoted.and_then(|id| lines.iter().find(|other| other.id == id)),
                failed,
            });
        }
        messages.reverse();
        Ok(messages)
    }

    pub fn draw(&self, visit: &Visit) -> Markup {
        let line = self.line;
        let language = visit.language;
        let is_card = matches!(self.target, Some(Target::Card(_)));
        let is_question = matches!(self.target, Some(Target::Question(..)));
        let reply = match self.target {
            Some(Target::Card(_)) => visit.t("Steer", "补充说明"),
            Some(Target::Question(..)) => visit.t("Answer in words", "用文字回答"),
            _ => visit.t("Reply", "回复"),
        };
        html! { article.message.mine[line.by_user].run-card[is_card].asks[is_question && !line.buttons.is_empty()] {
            .body {
                @if let Some(quoted) = self.quoted { p.hint.quoted { (opening(quoted)) } }
                @if line.by_user { (text::verbatim(&line.text, language)) }
                @else if is_question { (approval(&line.text, language)) }
                @else { (markdown(&line.text, language)) }
                @if !line.buttons.is_empty() || line.file.is_some() || is_card { (self.actions(visit)) }
                @if let Some(run) = &self.failed { (retry_form(visit, run)) }
            }
            footer.hint {
                (time(line.at))
                @if !line.by_user {
                    button.quiet data-reply=(line.id) data-excerpt=(opening(line)) { (icon("reply")) (reply) }
                }
                @if !is_card { (text::copy_button(self.without_heading(), language)) }
            }
        } }
    }

    fn actions(&self, visit: &Visit) -> Markup {
        let address = format!("/chat/{}/lines/{}", self.session, self.line.id);
        html! { form.actions method="post" action=(address) {
            @for (label, data) in &self.line.buttons { button name="data" value=(data) { (label) } }
            @if let Some((name, _)) = &self.line.file {
                a.button href=(address) download=(name) { (icon("download")) (name) }
            }
            @if let Some(Target::Card(run)) = self.target {
                a.button href={ "/runs/" (run) } { (icon("runs")) (visit.t("Open the trace", "查看运行详情")) }
            }
        } }
    }

    /// A member's result stands under a line with its name and its run.
    fn without_heading(&self) -> &str {
        let text = &self.line.text;
        match (self.target, text.split_once('\n')) {
            (Some(Target::Result(run, _)), Some((heading, result)))
                if heading.contains(&format!("** · {run}")) =>
            {
                result.trim_start_matches('\n')
            }
            _ => text,
        }
    }
}

fn opening(line: &Line) -> String {
    let opening = excerpt(&line.text, QUOTED_CHARS);
    if line.by_user {
        opening
    } else {
        opening.replace(['*', '\\'], "")
    }
}
