//! The roles of the starter teams in Chinese. A team's file has one role for each member, in English.

const IN_CHINESE: [(&str, &str); 25] = [
    ("Advocate", "支持方"),
    ("Analyst", "分析师"),
    ("Billing", "账务专员"),
    ("Coder", "程序员"),
    ("Correctness reviewer", "正确性审查"),
    ("Editor", "主编"),
    ("Fix list", "修复清单"),
    ("Front desk", "前台客服"),
    ("Outline architect", "大纲设计"),
    ("Planner", "规划师"),
    ("Polisher", "润色编辑"),
    ("Release manager", "发布经理"),
    ("Release notes", "发布说明"),
    ("Report writer", "报告撰写"),
    ("Research lead", "调研负责人"),
    ("Researcher", "调研员"),
    ("Reviewer", "评审员"),
    ("Risk analyst", "风险分析师"),
    ("Sceptic", "质疑方"),
    ("Security reviewer", "安全审查"),
    ("Technical expert", "技术专家"),
    ("Test analyst", "测试分析师"),
    ("Topic scout", "选题策划"),
    ("User's view", "用户视角"),
    ("Writer", "撰稿人"),
];

/// `None` for a role that no starter team has.
pub fn role_in_chinese(role: &str) -> Option<&'static str> {
    let found = IN_CHINESE.iter().find(|(english, _)| *english == role);
    found.map(|(_, chinese)| *chinese)
}

#[cfg(test)]
#[test]
fn every_role_of_a_starter_has_its_chinese() {
    for member in super::starters().iter().flat_map(|team| &team.agents) {
        assert!(role_in_chinese(&member.role).is_some(), "{}", member.role);
    }
}
