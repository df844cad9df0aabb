//! What stays in view under the messages: the runs at work, and the box to write in.

use maud::{Markup, html};

use super::files;
use crate::{
    chat,
    command::parse,
    console::{
        layout::icon,
        teams::{description, team_name},
        visit::Visit,
    },
    identity::SessionId,
    run::{Kind, Summary, excerpt},
    team::{Names, Team},
};

const DESCRIPTION_CHARS: usize = 120;

/// A run that has not ended, with its Stop.
pub fn at_work(visit: &Visit, run: &Summary, teams: &[Team]) -> Markup {
    let team = teams.iter().find(|team| team.name == run.team_name);
    let name = match run.kind {
        Kind::Assistant => visit.t("Assistant", "助手"),
        _ => team.map_or(run.team_name.as_str(), |team| {
            team_name(team, visit.language)
        }),
    };
    html! { form id={ "at-work-" (run.id) } method="post" action={ "/runs/" (run.id) } {
        (visit.status(run.status))
        span.hint.opening { strong { (name) } " · " (excerpt(&run.goal, DESCRIPTION_CHARS)) }
        button.danger name="do" value="stop" { (visit.t("Stop", "停止")) }
    } }
}

/// Every command and team, of which the script shows those that match. Each lists its names, one a line.
pub fn offers(visit: &Visit, teams: &[Team]) -> Markup {
    html! { ul #offers hidden {
        @for entry in chat::menu() {
            li role="option" data-command=(spellings(entry.command)) {
                strong { "/" (entry.command) } (visit.t(entry.english, entry.chinese))
            }
        }
        @for team in teams {
            @let name = team_name(team, visit.language);
            li role="option" data-team={ (name) @for other in team.names() { "\n" (other) } } {
                strong { "@" (name) } (excerpt(description(team, visit.language), DESCRIPTION_CHARS))
            }
        }
    } }
}

/// The command, and its first letter if the parser takes that for it.
fn spellings(command: &str) -> String {
    let meaning = |word: &str| parse(&format!("/{word}"), "", &Names::default());
    let letter = &command[..1];
    if meaning(letter) == meaning(command) {
        format!("{command}\n{letter}")
    } else {
        command.into()
    }
}

pub fn form(visit: &Visit, session: &SessionId) -> Markup {
    let send = visit.t("Send", "发送");
    let cancel = visit.t("Cancel the reply", "取消回复");
    let placeholder = visit.t("Write, or @ a team", "输入消息，或 @ 一个团队");
    html! { form #composer method="post" action={ "/chat/" (session) } autocomplete="off" data-session=(session) data-own {
        input #reply-to type="hidden" name="reply_to";
        #replying hidden {
            (icon("reply"))
            span {}
            button.quiet type="button" title=(cancel) aria-label=(cancel) { (icon("remove")) }
        }
        (files::list(visit))
        .box {
            (files::button(visit))
            ul #suggestions role="listbox" aria-label=(visit.t("Commands and teams", "命令与团队")) hidden {}
            textarea #text name="text" rows="1" autofocus aria-autocomplete="list" aria-controls="suggestions"
                aria-label=(visit.t("Message", "消息")) placeholder=(placeholder) {}
            button.primary #send type="button" title=(send) aria-label=(send) { (icon("up")) }
        }
        p.hint {
            (visit.t(
                "@ for teams · / for commands · Shift+Enter for a new line",
                "@ 调用团队 · / 查看命令 · Shift+Enter 换行",
            ))
        }
        script type="module" src="/assets/chat.js" {}
    } }
}
