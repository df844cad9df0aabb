//! `teamgate chat`: the terminal's channel, read and written through the gateway that holds the store.

mod scroll;

use std::{
    io::{IsTerminal, Write},
    time::Duration,
};

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, BufReader};

use self::scroll::Scroll;
use super::{
    client::Client,
    output::{self, Output},
    signals::Signals,
};
use crate::{
    config::Language,
    console::terminal::{Screen, Turn},
};

const LOOK_WHILE_BUSY: Duration = Duration::from_millis(60);
const LOOK_AT_REST: Duration = Duration::from_secs(1);

/// Goes on until the input has ended and all that it asked for is shown, or until Ctrl-C.
pub async fn chat(client: &Client, output: Output) -> Result<()> {
    let is_typed = std::io::stdin().is_terminal();
    let mut signals = Signals::new()?;
    let locale = ["LC_ALL", "LANG"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let language = locale
        .is_some_and(|locale| locale.starts_with("zh"))
        .then_some(Language::Zh);
    if is_typed {
        output::note(match language {
            Some(_) => {
                "输入消息，或 @团队 任务。/help 查看命令，数字选择按钮，“#12 文字”回复消息，Ctrl-D 退出。"
            }
            None => {
                "Write a message, or @TEAM TASK. /help lists the commands, a number presses a button,\n\
                     \"#12 text\" replies to a message, and Ctrl-D leaves."
            }
        });
    }
    let mut input = Some(BufReader::new(tokio::io::stdin()).split(b'\n'));
    let mut scroll = Scroll::new(output);
    let mut turn = Turn {
        language,
        ..Turn::default()
    };
    let mut is_prompted = false;
    loop {
        let screen: Screen = match client.post(&["terminal"], &turn).await {
            Err(error) if is_typed && turn.act.take().is_some() => {
                output::error(&error);
                continue;
            }
            screen => screen?,
        };
        let at_rest = screen.at_rest;
        let news = scroll.advance(&screen);
        if !news.is_empty() {
            let mut stdout = std::io::stdout().lock();
            match write!(stdout, "{}{news}", if is_prompted { "\r" } else { "" })
                .and_then(|()| stdout.flush())
            {
                Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return Ok(()),
                written => written?,
            }
            is_prompted = false;
        }
        if !turn.sessions.contains(&screen.session) {
            turn.sessions.push(screen.session);
        }
        turn.act = None;
        turn.from = scroll.from();
        match &input {
            None if at_rest => return Ok(()),
            Some(_) if at_rest && is_typed && !std::mem::replace(&mut is_prompted, true) => {
                eprint!("> ")
            }
            _ => {}
        }
        // A person may interrupt. A script's next line waits, because it may be the answer to what comes.
        let reading = async {
            input
                .as_mut()
                .filter(|_| is_typed || at_rest)?
                .next_segment()
                .await
                .into()
        };
        tokio::select! {
            Some(line) = reading => match line? {
                Some(line) => {
                    is_prompted = false;
                    match scroll.read(&String::from_utf8_lossy(&line)) {
                        Ok(act) => turn.act = act,
                        Err(why) => output::note(&why),
                    }
                }
                None => input = None,
            },
            () = tokio::time::sleep(if at_rest { LOOK_AT_REST } else { LOOK_WHILE_BUSY }) => {}
            () = signals.next() => return Ok(()),
        }
    }
}
