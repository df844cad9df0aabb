//! The frame around every page, and the small parts that pages share.

use axum::response::{Html, IntoResponse, Response};
use chrono::{DateTime, Utc};
use maud::{DOCTYPE, Markup, html};

use super::{
    visit::{Answer, Problem, Visit, cookie},
    words,
};
use crate::run::Status;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Chat,
    Teams,
    Runs,
    Chats,
    Schedules,
    Channels,
    Usage,
    Settings,
}

/// On a phone, the sections after these stand in a menu.
const SECTIONS_IN_THE_BAR: usize = 4;

impl Visit {
    pub fn document(&self, title: &str, body: Markup) -> Response {
        let theme = cookie(&self.headers, "teamgate_theme");
        let offline = self.t(
            "The gateway cannot be reached. Check that it is running; this page will catch up by itself.",
            "暂时连不上网关。请确认它正在运行，恢复后本页会自动更新。",
        );
        let page = html! {
            (DOCTYPE)
            html lang=(self.t("en", "zh-Hans")) data-theme=[theme] {
                head {
                    meta charset="utf-8";
                    meta name="viewport"
                        content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                    title { (title) " · teamgate" }
                    link rel="icon" href="/assets/logo.svg";
                    link rel="stylesheet" href="/assets/console.css";
                    script type="module" src="/assets/main.js" {}
                }
                body {
                    (body)
                    .toasts {
                        noscript {
                            p.toast { (self.t("The console needs JavaScript.", "控制台需要启用 JavaScript。")) }
                        }
                        p.toast #offline role="status" hidden { (offline) }
                        p.toast.bad #problem role="alert" hidden {}
                    }
                }
            }
        };
        Html(page.into_string()).into_response()
    }

    pub fn page(&self, section: Section, title: &str, content: Markup) -> Answer {
        Ok(self.document(title, self.frame(Some(section), content)))
    }

    pub fn problem_page(&self, Problem(status, why): &Problem) -> Response {
        let title = self.t("This page cannot be shown", "无法显示此页");
        let home = html! { a.button href="/" { (self.t("Back to the chat", "返回对话")) } };
        (
            *status,
            self.document(
                title,
                self.frame(None, html! { .page { (empty("alert", title, why, home)) } }),
            ),
        )
            .into_response()
    }

    fn frame(&self, current: Option<Section>, content: Markup) -> Markup {
        let sections = [
            (Section::Chat, "/", "chat", self.t("Chat", "对话")),
            (Section::Teams, "/teams", "teams", self.t("Teams", "团队")),
            (Section::Runs, "/runs", "runs", self.t("Runs", "运行")),
            (
                Section::Chats,
                "/chats",
                "chats",
                self.t("Chats", "聊天与用户"),
            ),
            (
                Section::Schedules,
                "/schedules",
                "schedules",
                self.t("Schedules", "定时任务"),
            ),
            (
                Section::Channels,
                "/channels",
                "channels",
                self.t("Channels", "渠道"),
            ),
            (Section::Usage, "/usage", "usage", self.t("Usage", "用量")),
            (
                Section::Settings,
                "/settings",
                "settings",
                self.t("Settings", "设置"),
            ),
        ];
        let links = sections.map(|(section, path, symbol, name)| html! {
            a href=(path) aria-current=[(current == Some(section)).then_some("page")] { (icon(symbol)) (name) }
        });
        let (first, further) = links.split_at(SECTIONS_IN_THE_BAR);
        let unsaved = self.t(
            "This page has edits that are not saved. Sign out and lose them?",
            "此页有尚未保存的修改，退出登录会丢失它们。仍要退出吗？",
        );
        let theme = self.t("Light or dark", "浅色或深色");
        let sign_out = self.t("Sign out", "退出登录");
        html! { .app {
            a.skip href="#main" { (self.t("Skip to the content", "跳到正文")) }
            header.bar {
                a.brand href="/" aria-label="teamgate" {
                    img src="/assets/logo.svg" alt="" width="26" height="26";
                    span { "teamgate" }
                }
                nav {
                    @for link in first { (link) }
                    button.quiet popovertarget="more" { (icon("more")) (self.t("More", "更多")) }
                    #more popover { @for link in further { (link) } }
                }
                .tools {
                    @if self.is_dry_run() {
                        a.badge data-state="waiting" href="/setup" { (self.t("Dry run", "演练模式")) }
                    }
                    (self.language_switch())
                    button.quiet #theme title=(theme) aria-label=(theme) { (icon("theme")) }
                    form #sign-out method="post" action="/sign-out" data-unsaved=(unsaved) {
                        button.quiet title=(sign_out) aria-label=(sign_out) { (icon("leave")) }
                    }
                }
            }
            main #main tabindex="-1" { (content) }
        } }
    }

    pub fn language_switch(&self) -> Markup {
        let other = self.t("zh", "en");
        html! { button.quiet #language value=(other) lang=(other) { (self.t("中文", "English")) } }
    }

    pub fn is_dry_run(&self) -> bool {
        self.services().models.is_dry_run()
    }

    pub fn status(&self, status: Status) -> Markup {
        html! { span.badge data-state=(status) { (words::status(status, self.language)) } }
    }
}

/// One of the symbols in `icons.svg`.
pub fn icon(name: &str) -> Markup {
    html! { svg.icon aria-hidden="true" { use href={ "/assets/icons.svg#" (name) } {} } }
}

/// The browser rewrites it in its own time zone.
pub fn time(at: DateTime<Utc>) -> Markup {
    html! { time datetime=(at.to_rfc3339()) { (at.format("%Y-%m-%d %H:%M UTC")) } }
}

pub fn heading(title: &str, about: &str, actions: Markup) -> Markup {
    html! { header.heading { div { h1 { (title) } p.muted { (about) } } .actions { (actions) } } }
}

/// The heading of a page that lies under the one at `parent`, which is its path and its name.
pub fn heading_under(parent: (&str, &str), title: &str, about: &str) -> Markup {
    html! { header.heading { div {
        a.back href=(parent.0) { (icon("back")) (parent.1) }
        h1 { (title) }
        p.muted { (about) }
    } } }
}

pub fn empty(symbol: &str, title: &str, advice: &str, action: Markup) -> Markup {
    html! { .empty { (icon(symbol)) h2 { (title) } p.muted { (advice) } (action) } }
}

pub fn figure(name: &str, value: &str) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}
