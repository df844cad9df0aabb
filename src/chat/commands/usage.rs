//! `/usage`.

use teamgate_adapters::markdown::escape;

use super::context::CommandContext;
use crate::{
    chat::view::receipt,
    engine::first_of_month,
    service::{Grouping, UsageRow},
    store::Result,
};

impl CommandContext<'_> {
    /// What the sender has used today. An owner also gets the chat's and the gateway's totals.
    pub(super) async fn usage(&self) -> Result<String> {
        let teams = self.services.usage.today(&self.origin).await?;
        let mut reply = self
            .language
            .usage_today(self.spent(&UsageRow::total(&teams), None));
        for team in &teams {
            reply += &format!("\n- {}: {}", escape(&team.key), self.spent(team, None));
        }
        let rest = match self.services.usage.tokens_left(&self.origin).await? {
            Some(left) => self.language.allowance_left(left),
            None => self.totals().await?,
        };
        Ok(format!("{reply}\n\n{rest}"))
    }

    async fn totals(&self) -> Result<String> {
        let config = self.services.config();
        let usage = &self.services.usage;
        let today = config.today();
        let chats = usage.rows(today, today, Grouping::Chat).await?;
        let days = usage
            .rows(first_of_month(today), today, Grouping::Day)
            .await?;

        let mut lines = Vec::new();
        if let Some(room) = self.origin.room() {
            let here = UsageRow::total(chats.iter().filter(|chat| chat.key == room.to_string()));
            let cap = self.origin.rules(&config).daily_cost;
            lines.push(self.language.chat_today(self.spent(&here, cap)));
        }
        let limits = &config.limits;
        lines.push(
            self.language
                .gateway_today(self.spent(&UsageRow::total(&chats), limits.daily_cost)),
        );
        lines.push(
            self.language
                .gateway_this_month(self.spent(&UsageRow::total(&days), limits.monthly_cost)),
        );
        Ok(lines.join("\n"))
    }

    fn spent(&self, row: &UsageRow, cap: Option<f64>) -> String {
        let against_cap = cap.map(|cap| {
            self.language
                .against_cap(format!("{:.4}", row.usage.charge()), cap)
        });
        receipt(row.calls, &row.usage, self.language) + &against_cap.unwrap_or_default()
    }
}
