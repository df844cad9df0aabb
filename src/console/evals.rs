//! The evals that `teamgate eval` has made, and each one's answers side by side.

use axum::extract::Path;
use maud::{Markup, html};

use super::{
    layout::{Section, empty, heading_under, time},
    markdown::markdown,
    visit::{Answer, Visit},
    words,
};
use crate::eval::{Attempt, Eval, Expense, Outcome, Score, Trial};

pub async fn list(visit: Visit) -> Answer {
    let evals = visit.services().evals.list().await?;
    let title = visit.t("Evals", "评测");
    let about = visit.t(
        "Whether a team beats one call, or another team.",
        "团队是否胜过单次调用，或胜过另一个团队。",
    );
    let advice = visit.t(
        "Put some tasks in a file, one a line, and run: teamgate eval TEAM FILE",
        "把任务写进文件，每行一个，然后运行：teamgate eval 团队名 文件",
    );
    let content = html! { .page {
        (heading_under(("/teams", visit.t("Teams", "团队")), title, about))
        @if evals.is_empty() {
            (empty("usage", visit.t("No evals yet", "还没有评测"), advice, html! {}))
        } @else {
            ol.card.rows { @for eval in &evals {
                li { a.run href={ "/evals/" (eval.id) } {
                    div { strong { (title_of(&visit, eval)) } span.hint { (time(eval.created_at)) } }
                } }
            } }
        }
    } };
    visit.page(Section::Teams, title, content)
}

pub async fn page(visit: Visit, Path(id): Path<String>) -> Answer {
    let evals = &visit.services().evals;
    let eval = evals.list().await?.into_iter().find(|eval| eval.id == id);
    let eval = eval.ok_or_else(|| visit.missing())?;
    let trials = evals.trials(&eval).await?;
    let score = Score::of(&trials);
    let title = title_of(&visit, &eval);
    let rival = rival_name(&visit, &eval);
    let content = html! { .page {
        (heading_under(("/evals", visit.t("Evals", "评测")), &title, &score.in_words(visit.language).join(" ")))
        section.card {
            p { strong { (eval.team.name) } " " (expense(&visit, score.team)) }
            p { strong { (rival) } " " (expense(&visit, score.rival)) }
            @if score.judge.calls > 0 {
                p { strong { (visit.t("Judge", "评判")) } " " (expense(&visit, score.judge)) }
            }
        }
        @for trial in &trials {
            section.card {
                header { h2 { (trial.number) ". " (outcome(&visit, trial)) } }
                (markdown(&trial.task.task, visit.language))
                @if let Some(expect) = &trial.task.expect {
                    p.hint { (visit.t("Expected: ", "期望：")) code { (expect) } }
                }
                @if let Some(error) = &trial.error { p.error { (visit.worded(error)) } }
                @if trial.outcome.is_some() {
                    .columns.even { (side(&visit, &eval.team.name, &trial.team)) (side(&visit, rival, &trial.rival)) }
                }
            }
        }
    } };
    visit.page(Section::Teams, &title, content)
}

fn title_of(visit: &Visit, eval: &Eval) -> String {
    format!(
        "{} {} {}",
        eval.team.name,
        visit.t("against", "对比"),
        rival_name(visit, eval)
    )
}

fn rival_name<'a>(visit: &Visit, eval: &'a Eval) -> &'a str {
    eval.rival
        .as_ref()
        .map_or(visit.t("one call", "单次调用"), |rival| &rival.name)
}

fn outcome(visit: &Visit, trial: &Trial) -> Markup {
    let word = match trial.outcome {
        None => visit.t("Not tried yet", "尚未评测"),
        Some(Outcome::Win) => visit.t("Win", "胜"),
        Some(Outcome::Tie) => visit.t("Tie", "平"),
        Some(Outcome::Loss) => visit.t("Loss", "负"),
        Some(Outcome::Error) => visit.t("Error", "出错"),
    };
    html! {
        (word)
        @if trial.is_settled() && trial.task.expect.is_none() { (visit.t(" (model-judged)", "（模型评判）")) }
    }
}

fn side(visit: &Visit, name: &str, attempt: &Attempt) -> Markup {
    html! { div.attempt {
        h3 {
            (name)
            @if let Some(is_right) = attempt.is_right {
                " · " (if is_right { visit.t("right", "正确") } else { visit.t("wrong", "错误") })
            }
        }
        (expense(visit, attempt.expense))
        @if let Some(answer) = &attempt.answer { (markdown(answer, visit.language)) }
    } }
}

fn expense(visit: &Visit, expense: Expense) -> Markup {
    let time = std::time::Duration::try_from_secs_f64(expense.seconds).unwrap_or_default();
    html! { span.hint {
        (visit.t("calls: ", "调用：")) (expense.calls) " · "
        (words::number(expense.tokens)) " " (visit.t("tokens", "token")) " · "
        @if expense.cost.is_some() { (words::cost(expense.cost)) " · " }
        (words::duration(time, visit.language))
    } }
}
