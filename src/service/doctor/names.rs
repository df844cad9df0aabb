//! Names in the settings and in teams that stand for nothing, and so would be passed over in silence.

use crate::{
    config::{Config, DRY_RUN},
    finding::Finding,
    run::excerpt,
    team::{Team, closest},
    tools::Toolbox,
};

const SHOWN_NAME_CHARS: usize = 80;

/// One finding for each pattern of `[tools] approve` that matches no tool.
pub async fn idle_approvals(config: &Config, toolbox: &Toolbox) -> Vec<Finding> {
    let patterns = &config.tools.approve;
    let known = toolbox.names_near(patterns).await;
    let idle = patterns
        .iter()
        .filter(|pattern| !known.may_need_approval(pattern));
    idle.map(|pattern| {
        Finding::new(
            format!("`{pattern}` in `[tools] approve` matches no tool, so it guards nothing"),
            how_to_mend(pattern, known.all()),
        )
    })
    .collect()
}

/// One finding for each tool and each provider that the team names, and that does not exist.
pub async fn unknown_in_team(team: &Team, config: &Config, toolbox: &Toolbox) -> Vec<Finding> {
    let patterns: Vec<_> = team
        .agents
        .iter()
        .flat_map(|member| member.tools.clone())
        .collect();
    let known = toolbox.names_near(&patterns).await;
    let mut findings = Vec::new();
    for member in &team.agents {
        let mut note = |kind: &str, name: &str, fix: String| {
            let name = excerpt(name, SHOWN_NAME_CHARS);
            let problem = format!(
                "the member `{}` names the {kind} `{name}`, which does not exist",
                member.id
            );
            findings.push(Finding::new(problem, fix));
        };
        for pattern in member
            .tools
            .iter()
            .filter(|pattern| !known.may_grant(pattern))
        {
            note("tool", pattern, how_to_mend(pattern, known.all()));
        }
        let provider = member
            .model
            .as_ref()
            .and_then(|model| model.provider.as_deref());
        if let Some(provider) = provider.map(str::trim)
            && !["", DRY_RUN].contains(&provider)
            && !config.providers.contains_key(provider)
        {
            let providers = config.providers.keys().map(String::as_str);
            note("provider", provider, how_to_mend(provider, providers));
        }
    }
    findings
}

fn how_to_mend<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match closest(name, known) {
        Some(nearest) => format!("correct it or remove it; the nearest is `{nearest}`"),
        None => "correct it or remove it".into(),
    }
}
