//! One gateway with its store and stand-ins. In each round, every mode is asked for once on each channel.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    provider::{self, Ledger, MODES, marks},
    tally::Tally,
};
use crate::rig::{
    Fault, Platform, Shown,
    discord::{self, Discord},
    eventually,
    gateway::{API_TOKEN, Gateway, MODEL_KEY, signal},
    model::Model,
    postgres::{Database, crash_server, keep_server_up},
    telegram::{self, Telegram},
};

/// Fewer than make a run give up, or Discord's logins wait for long.
pub const KILLS_IN_A_ROUND: usize = 5;
const REQUESTS: usize = 2 * MODES.len();
/// After a round's last fault.
const PATIENCE: Duration = Duration::from_secs(120);

/// Long enough for the other nodes to take a frozen one for gone.
const LONG_FREEZE: Duration = Duration::from_secs(32);
const TIME_TO_START_ANEW: Duration = Duration::from_secs(8);

pub struct Lane {
    /// The node that the next fault hits.
    pub gateway: Gateway,
    /// Empty without a database.
    other_nodes: Vec<Gateway>,
    database: Option<Database>,
    telegram: Telegram,
    discord: Discord,
    ledger: Arc<Mutex<Ledger>>,
    rng: Rng,
    tally: Tally,
    /// The number of requests so far.
    asked: usize,
    /// The numbers of the replies that the chats should show.
    results: Vec<usize>,
    _model: Model,
}

#[derive(Clone, Copy)]
enum Move {
    Ask,
    Kill,
    KillTwice,
    DropSocket,
    SpoilTelegram,
    SpoilDiscord,
    Freeze,
    CutConnections,
    CrashDatabase,
}

/// Each mode has its own person and chat, so that no rate limit makes the soak wait.
fn person(mode: usize) -> i64 {
    1000 + mode as i64
}

impl Lane {
    /// With a database, the gateway is three nodes.
    pub async fn start(seed: u64, database: Option<Database>) -> Self {
        let (model, telegram, discord) = (
            Model::start().await,
            Telegram::start().await,
            Discord::start().await,
        );
        let (mut gateway, mut rng) = (Gateway::new(&model), Rng::with_seed(seed));
        for (id, protocol) in [("scripted", "openai"), ("other", "anthropic")] {
            gateway.config["providers"][id] = json!({"protocol": protocol, "api_base": model.url, "api_key": MODEL_KEY, "idle_timeout": "3s"});
        }
        let (ledger, (tally, asked, results)) =
            (Ledger::behind(&model, rng.fork()), Default::default());
        let mut other_nodes = Vec::new();
        if let Some(database) = &database {
            gateway = database.node(&gateway);
            other_nodes = vec![database.node(&gateway), database.node(&gateway)];
        }
        let mut lane = Self {
            gateway,
            other_nodes,
            database,
            telegram,
            discord,
            ledger,
            rng,
            tally,
            asked,
            results,
            _model: model,
        };
        lane.start_with_new_bot().await;
        let _up = keep_server_up().await;
        for mode in MODES {
            lane.gateway
                .team(&format!("our {mode}"), &[], provider::team(mode))
                .await;
        }
        lane
    }

    /// Logins are counted for each bot, so a new name keeps their back-off from slowing the soak down.
    async fn start_with_new_bot(&mut self) {
        let people: Vec<_> = (0..=MODES.len()).map(person).collect();
        let name = format!("discord{}", self.asked);
        self.gateway.config["channels"] = json!({
            "telegram": {"token": Telegram::TOKEN, "api_base": self.telegram.url(), "owners": people},
            name: {"kind": "discord", "token": Discord::TOKEN, "api_base": self.discord.url(), "owners": people},
        });
        let logins = self.discord.account().logins.len();
        let up = keep_server_up().await;
        self.gateway.start().await;
        for node in &mut self.other_nodes {
            node.config["channels"] = self.gateway.config["channels"].clone();
            node.start().await;
        }
        drop(up);
        eventually("Discord is connected", || {
            (self.discord.account().logins.len() > logins).then_some(())
        })
        .await;
        // The bot catches up only on chats that it knows. A reply in one more shows that it has noted the others.
        let greetings: Vec<_> = (0..=MODES.len())
            .map(|mode| self.write_on_discord(mode, "/id"))
            .collect();
        for greeting in greetings.into_iter().map(Some) {
            eventually("a reply", || {
                self.discord
                    .shown()
                    .into_iter()
                    .find(|it| it.reply_to == greeting)
            })
            .await;
        }
    }

    fn write_on_discord(&self, mode: usize, text: &str) -> String {
        let channel = if mode == 0 {
            discord::CHANNEL.into()
        } else {
            person(mode).to_string()
        };
        let author = discord::user(&person(mode).to_string());
        self.discord
            .write(json!({"content": text, "channel_id": channel, "author": author}))
    }

    pub async fn round_with_kills(&mut self) {
        if self.asked > 0 {
            self.terminate().await;
            self.start_with_new_bot().await;
        }
        let mut moves = vec![Move::Kill; KILLS_IN_A_ROUND - 2];
        moves.extend([Move::KillTwice, Move::DropSocket]);
        if self.database.is_some() {
            moves.extend([Move::Freeze, Move::CutConnections]);
            // The lanes share the server.
            moves.extend((self.rng.u8(..4) == 0).then_some(Move::CrashDatabase));
        }
        self.round(moves).await;
    }

    async fn terminate(&mut self) {
        for node in self.other_nodes.iter_mut().chain([&mut self.gateway]) {
            assert!(node.terminate().await.success());
        }
    }

    /// Waits out a database that is away, and a node that starts anew.
    async fn read(&self, path: &str) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let request = self.gateway.request("GET", path).bearer_auth(API_TOKEN);
            let reply = request.send().await;
            let reply = async { reply?.error_for_status()?.text().await };
            match reply.await {
                Ok(text) => return serde_json::from_str(&text).unwrap_or(Value::String(text)),
                Err(error) => assert!(
                    self.database.is_some() && Instant::now() < deadline,
                    "{path}: {error}"
                ),
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    pub async fn round_without_kills(&mut self) {
        // A new socket is a login too.
        let drops = usize::from(self.asked < 5 * REQUESTS);
        self.round(vec![Move::DropSocket; drops]).await;
    }

    async fn round(&mut self, mut moves: Vec<Move>) {
        moves.extend([Move::SpoilTelegram, Move::SpoilDiscord].repeat(3));
        moves.extend([Move::Ask].repeat(REQUESTS - 2));
        self.rng.shuffle(&mut moves);
        for next in [Move::Ask, Move::Ask].into_iter().chain(moves) {
            self.make(next).await;
            sleep(Duration::from_millis(self.rng.u64(..400))).await;
        }
        let deadline = Instant::now() + PATIENCE;
        while !self.is_at_rest().await && Instant::now() < deadline {
            sleep(Duration::from_millis(250)).await;
        }
        self.check_runs().await;
        // What is left of this round's faults must not meet the next one's greetings.
        for mut desk in [self.telegram.desk(), self.discord.desk()] {
            desk.outage_until = None;
            desk.faults.clear();
        }
    }

    async fn make(&mut self, next: Move) {
        if !self.other_nodes.is_empty()
            && let Some(other) = self.other_nodes.get_mut(self.rng.usize(..3))
        {
            std::mem::swap(&mut self.gateway, other);
        }
        match next {
            Move::Freeze => {
                let is_long = self.rng.u8(..4) == 0;
                self.latest_runs().await;
                signal(self.gateway.process(), "STOP");
                sleep(if is_long {
                    LONG_FREEZE
                } else {
                    Duration::from_secs(2)
                })
                .await;
                let _up = keep_server_up().await;
                signal(self.gateway.process(), "CONT");
                if is_long {
                    sleep(TIME_TO_START_ANEW).await;
                }
                self.tally.count(if is_long {
                    "freezes past the takeover"
                } else {
                    "short freezes"
                });
            }
            Move::CutConnections => {
                self.database.as_ref().unwrap().cut_connections().await;
                self.tally.count("cut connections");
            }
            Move::CrashDatabase => {
                crash_server().await;
                self.tally.count("crashes of the database");
            }
            Move::Ask if self.is_for_a_schedule() => self.schedule_request().await,
            Move::Ask => {
                let mode = self.asked / 2 % MODES.len();
                let text = format!("/team our {} request{}", MODES[mode], self.asked);
                let (chat, from) = (telegram::chat(person(mode)), telegram::user(person(mode)));
                match self.asked % 2 {
                    0 => self
                        .telegram
                        .write(json!({"text": text, "chat": chat, "from": from})),
                    _ => self.write_on_discord(mode, &text),
                };
                self.asked += 1;
                self.tally.count("requests");
            }
            Move::Kill | Move::KillTwice => {
                self.latest_runs().await;
                // The worst moment: a platform has acted on a call, and the gateway has not heard so.
                self.telegram
                    .fail(self.rng.choice(["send", "edit"]).unwrap(), Fault::Hang);
                self.discord.fail(
                    self.rng
                        .choice(["POST channels", "PATCH channels"])
                        .unwrap(),
                    Fault::Hang,
                );
                sleep(Duration::from_millis(self.rng.u64(..500))).await;
                self.gateway.kill();
                for mut desk in [self.telegram.desk(), self.discord.desk()] {
                    if desk
                        .faults
                        .pop_if(|(_, fault)| matches!(fault, Fault::Hang))
                        .is_none()
                    {
                        self.tally.count("posts unanswered at a kill");
                    }
                }
                self.tally.count("kills");
                if let Move::KillTwice = next {
                    let mut starting = self.gateway.spawn_cli(&["serve"]);
                    sleep(Duration::from_millis(self.rng.u64(..150))).await;
                    starting.kill().await.unwrap();
                    self.tally.count("kills");
                }
                let _up = keep_server_up().await;
                self.gateway.start().await;
            }
            Move::DropSocket => {
                self.discord.drop_socket();
                self.tally.count("dropped sockets");
            }
            Move::SpoilTelegram => spoil(
                &self.telegram,
                &["send", "edit", "getupdates"],
                &mut self.rng,
                &mut self.tally,
            ),
            Move::SpoilDiscord => {
                let calls = ["POST channels", "PATCH channels", "GET channels"];
                spoil(&self.discord, &calls, &mut self.rng, &mut self.tally)
            }
        }
    }

    /// A council's and a swarm's on Telegram, which show only their answer as any scheduled run does.
    /// Not with a database, whose crash would leave it open whether the schedule was saved.
    fn is_for_a_schedule(&self) -> bool {
        self.database.is_none() && [4, 8].contains(&(self.asked % REQUESTS))
    }

    /// It falls due among the round's next faults.
    async fn schedule_request(&mut self) {
        let mode = self.asked / 2 % MODES.len();
        let delay = Duration::from_millis(self.rng.u64(2000..4000));
        let schedule = json!({
            "at": chrono::Utc::now() + delay,
            "team_name": format!("our {}", MODES[mode]),
            "goal": format!("request{}", self.asked),
            "deliver_to": format!("telegram:{}", person(mode)),
        });
        self.gateway
            .expect(201, "POST", "/api/schedules", schedule)
            .await;
        self.asked += 1;
        self.tally.count("schedules");
    }

    /// This round's runs and perhaps older ones, with their outputs.
    async fn latest_runs(&self) -> Vec<Value> {
        let mut runs = Vec::new();
        for listed in self
            .read(&format!("/api/runs?limit={}", REQUESTS + 3))
            .await
            .as_array()
            .unwrap()
        {
            runs.push(
                self.read(&format!("/api/runs/{}", listed["id"].as_str().unwrap()))
                    .await,
            );
        }
        let finished = runs
            .iter()
            .flat_map(finished_outputs)
            .collect::<Vec<_>>()
            .join(" ");
        self.ledger.lock().unwrap().witness(&finished);
        runs
    }

    async fn is_at_rest(&self) -> bool {
        let listed = self.read(&format!("/api/runs?limit={REQUESTS}")).await;
        let heard = marks("request", &listed.to_string());
        let metrics = self.read("/metrics").await;
        (self.asked - REQUESTS..self.asked).all(|request| heard.contains(&request))
            && metrics
                .as_str()
                .unwrap()
                .contains("teamgate_outbox_depth 0\n")
    }

    async fn check_runs(&mut self) {
        let runs = self.latest_runs().await;
        for request in self.asked - REQUESTS..self.asked {
            let is_its = |run: &&Value| run["goal"] == format!("request{request}");
            match runs.iter().filter(is_its).collect::<Vec<_>>()[..] {
                [] => self.tally.wrong(format!("request {request} was lost")),
                [run] if run["status"] != "done" => {
                    self.tally.wrong(format!("stuck or failed: {run}"))
                }
                [run] if run["mode"] == "pipeline" || run["mode"] == "graph" => self
                    .results
                    .extend(finished_outputs(run).flat_map(|output| marks("closes", output))),
                [run] => self
                    .results
                    .push(marks("closes", run["answer"].as_str().unwrap())[0]),
                _ => self
                    .tally
                    .wrong(format!("request {request} started several runs")),
            }
        }
    }

    /// Compares what the chats show in the end with what the runs have stored.
    pub async fn finish(mut self) -> Tally {
        let shown: Vec<Shown> = [self.telegram.shown(), self.discord.shown()].concat();
        let [opened, closed] = ["opens", "closes"].map(|word| {
            shown
                .iter()
                .flat_map(|message| marks(word, &message.text))
                .collect::<Vec<_>>()
        });
        for result in &self.results {
            self.tally.count("results");
            let times =
                [&opened, &closed].map(|marks| marks.iter().filter(|&mark| mark == result).count());
            if times != [1, 1] {
                self.tally.wrong(format!(
                    "the two ends of result {result} are shown {times:?} times"
                ));
            }
        }
        for stray in opened.iter().filter(|mark| !self.results.contains(mark)) {
            self.tally
                .wrong(format!("reply {stray} is shown, and is no result"));
        }
        for message in shown
            .iter()
            .filter(|message| !message.text.contains("opens"))
        {
            match (&message.reply_to, &message.buttons[..]) {
                (None, _) => self.tally.count("spare headings"),
                (_, [_stop]) => self.tally.count("spare cards"),
                _ => {}
            }
        }
        self.terminate().await;
        let calls = self.ledger.lock().unwrap().close();
        let tally: Tally = [std::mem::take(&mut self.tally), calls].into_iter().sum();
        if !tally.is_clean() {
            for node in self.other_nodes.iter().chain([&self.gateway]) {
                eprintln!("{}", node.log());
            }
        }
        tally
    }
}

fn finished_outputs(run: &Value) -> impl Iterator<Item = &str> {
    let steps = run["steps"].as_array().unwrap().iter();
    steps
        .filter(|step| step["status"] == "done")
        .filter_map(|step| step["output"].as_str())
}

fn spoil(platform: &impl Platform, calls: &[&str], rng: &mut Rng, tally: &mut Tally) {
    let call = rng.choice(calls).unwrap();
    match rng.u8(..3) {
        0 => {
            platform.fail(call, Fault::Wait(1));
            tally.count("platform 429s");
        }
        1 => {
            platform.fail(call, Fault::ServerError);
            tally.count("platform 5xx");
        }
        _ => {
            platform.desk().outage_until =
                Some(Instant::now() + Duration::from_millis(rng.u64(..4000)));
            tally.count("platform outages");
        }
    }
}
