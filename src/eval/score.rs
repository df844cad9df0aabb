//! What all the trials come to, and how sure that is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Expense, Outcome, Trial};
use crate::config::Language;

/// The normal distribution holds 95% within this many standard deviations.
const Z: f64 = 1.96;

/// The sum of an eval's trials.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
    pub errors: usize,
    /// The tasks that have not been tried.
    pub pending: usize,
    /// How many of the wins, ties and losses are a model's preference, and no match of `expect`.
    pub model_judged: usize,
    /// The 95% Wilson interval of the team's share of the wins and losses. Null if there are none.
    pub interval: Option<[f64; 2]>,
    pub conclusion: Conclusion,
    pub team: Expense,
    pub rival: Expense,
    pub judge: Expense,
}

/// Whether the interval lies on one side of an even share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    TeamIsBetter,
    RivalIsBetter,
    TooFewToTell,
}

impl Score {
    pub fn of(trials: &[Trial]) -> Self {
        let count = |outcome| {
            trials
                .iter()
                .filter(|trial| trial.outcome == outcome)
                .count()
        };
        let wins = count(Some(Outcome::Win));
        let losses = count(Some(Outcome::Loss));
        let interval = wilson_interval(wins, losses);
        Self {
            wins,
            ties: count(Some(Outcome::Tie)),
            losses,
            errors: count(Some(Outcome::Error)),
            pending: count(None),
            model_judged: trials
                .iter()
                .filter(|trial| trial.is_settled() && trial.task.expect.is_none())
                .count(),
            interval,
            conclusion: match interval {
                Some([low, _]) if low > 0.5 => Conclusion::TeamIsBetter,
                Some([_, high]) if high < 0.5 => Conclusion::RivalIsBetter,
                _ => Conclusion::TooFewToTell,
            },
            team: Expense::total(trials.iter().map(|trial| trial.team.expense)),
            rival: Expense::total(trials.iter().map(|trial| trial.rival.expense)),
            judge: Expense::total(trials.iter().map(|trial| trial.judge)),
        }
    }

    /// Of both sides and the judge, in US dollars.
    pub fn cost(&self) -> Option<f64> {
        Expense::total([self.team, self.rival, self.judge]).cost
    }

    /// The counts, the interval and the conclusion, a sentence each.
    pub fn in_words(&self, language: Language) -> Vec<String> {
        let Self {
            wins,
            ties,
            losses,
            errors,
            model_judged,
            ..
        } = self;
        let mut sentences = vec![language.pick(
            format!("Wins: {wins}, ties: {ties}, losses: {losses}, errors: {errors}."),
            format!("胜 {wins}，平 {ties}，负 {losses}，出错 {errors}。"),
        )];
        if *model_judged > 0 {
            sentences.push(language.pick(
                format!("Model-judged: {model_judged} of them."),
                format!("其中 {model_judged} 项由模型评判。"),
            ));
        }
        if let Some(interval) = self.interval {
            let [low, high] = interval.map(|share| 100.0 * share);
            sentences.push(language.pick(
                format!("Where the two differ, the team wins {low:.0}% to {high:.0}% of the time (95% confidence)."),
                format!("在分出胜负的任务中，团队的胜率为 {low:.0}% 至 {high:.0}%（置信度 95%）。"),
            ));
        }
        let conclusion = match self.conclusion {
            Conclusion::TeamIsBetter => language.pick(
                "On such tasks the team is better.",
                "在这类任务上，团队更好。",
            ),
            Conclusion::RivalIsBetter => language.pick(
                "On such tasks the rival is better.",
                "在这类任务上，对手更好。",
            ),
            Conclusion::TooFewToTell => language.pick(
                "The tasks are too few to tell which is better.",
                "任务太少，还无法判断哪一方更好。",
            ),
        };
        sentences.push(conclusion.into());
        sentences
    }
}

fn wilson_interval(wins: usize, losses: usize) -> Option<[f64; 2]> {
    if wins + losses == 0 {
        return None;
    }
    let decided = (wins + losses) as f64;
    let centre = wins as f64 + Z * Z / 2.0;
    let reach = Z * (wins as f64 * losses as f64 / decided + Z * Z / 4.0).sqrt();
    Some([centre - reach, centre + reach].map(|bound| (bound / (decided + Z * Z)).clamp(0.0, 1.0)))
}

#[cfg(test)]
#[test]
fn a_few_wins_tell_nothing_and_many_do() {
    for (wins, losses, percent, conclusion) in [
        (0, 0, None, Conclusion::TooFewToTell),
        (3, 0, Some([44.0, 100.0]), Conclusion::TooFewToTell),
        (15, 5, Some([53.0, 89.0]), Conclusion::TeamIsBetter),
        (1, 9, Some([2.0, 40.0]), Conclusion::RivalIsBetter),
    ] {
        let trial = |outcome| Trial {
            outcome: Some(outcome),
            ..Trial::default()
        };
        let others = vec![trial(Outcome::Tie), trial(Outcome::Error)];
        let score = Score::of(
            &[
                vec![trial(Outcome::Win); wins],
                vec![trial(Outcome::Loss); losses],
                others,
            ]
            .concat(),
        );
        assert_eq!(
            score
                .interval
                .map(|bounds| bounds.map(|share| (100.0 * share).round())),
            percent
        );
        assert_eq!(score.conclusion, conclusion);
    }
}
