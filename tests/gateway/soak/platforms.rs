//! The six platforms that need a stored intent, on one gateway that is killed while sends go unanswered.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use tokio::time::sleep;

use super::{
    provider::{self, Ledger, MODES, marks},
    tally::Tally,
};
use crate::rig::{
    Fault,
    gateway::{Gateway, MODEL_KEY},
    model::Model,
    services::{SCRIPTS, Service},
};

/// Fewer than make a run give up.
pub const KILLS_IN_A_ROUND: usize = 4;
/// They have neither a nonce nor a history, so a result may come again with a mark.
const BLIND: [&str; 2] = ["dingtalk", "wecom"];

struct Lane {
    gateway: Gateway,
    services: Vec<Service>,
    rng: Rng,
    tally: Tally,
}

/// In each round every platform asks for one mode, and after six each has had them all.
pub async fn with_kills(seed: u64, rounds: usize) -> Tally {
    let model = Model::start().await;
    let mut rng = Rng::with_seed(seed);
    let ledger = Ledger::behind(&model, rng.fork());
    let mut lane = Lane::start(&model, rng).await;
    for round in 0..rounds {
        let requests = round * SCRIPTS.len()..(round + 1) * SCRIPTS.len();
        for request in requests.clone() {
            lane.ask(request, MODES[(request + round) % MODES.len()])
                .await;
            if request % SCRIPTS.len() >= SCRIPTS.len() - KILLS_IN_A_ROUND {
                lane.kill().await;
            }
        }
        for request in requests {
            let answer = lane.check(request).await;
            ledger.lock().unwrap().witness(&answer);
        }
    }
    let calls = ledger.lock().unwrap().close();
    [lane.tally, calls].into_iter().sum()
}

impl Lane {
    async fn start(model: &Model, rng: Rng) -> Self {
        let mut gateway = Gateway::new(model);
        for (id, protocol) in [("scripted", "openai"), ("other", "anthropic")] {
            gateway.config["providers"][id] = json!({
                "protocol": protocol, "api_base": model.url, "api_key": MODEL_KEY, "idle_timeout": "3s",
            });
        }
        let mut services = Vec::new();
        for script in SCRIPTS {
            let service = Service::start(script).await;
            gateway.config["channels"][script.kind] = service.settings();
            services.push(service);
        }
        let mut lane = Self {
            gateway,
            services,
            rng,
            tally: Tally::default(),
        };
        lane.start_gateway().await;
        for mode in MODES {
            let name = format!("our {mode}");
            lane.gateway.team(&name, &[], provider::team(mode)).await;
        }
        lane
    }

    async fn start_gateway(&mut self) {
        let services = self.services.iter();
        let earlier: Vec<_> = services
            .map(|service| service.stage().connections)
            .collect();
        self.gateway.start().await;
        for (service, earlier) in self.services.iter().zip(earlier) {
            service.connects(earlier).await;
        }
    }

    /// It waits for the run, since WeCom loses a message that is not stored at a kill.
    async fn ask(&mut self, request: usize, mode: &str) {
        let service = &self.services[request % SCRIPTS.len()];
        let fault = [Fault::Wait(1), Fault::ServerError][self.rng.usize(..2)].clone();
        service
            .stage()
            .desk
            .faults
            .push((service.script.send.into(), fault));
        service.write(service.in_group(&format!("/team our {mode} request{request}")));
        let path = format!("/api/runs/r{}", request + 1);
        for _ in 0..1500 {
            if self.gateway.api("GET", &path, json!(null)).await.0 == 200 {
                return self.tally.count("requests");
            }
            sleep(Duration::from_millis(20)).await;
        }
        panic!("request {request} was lost");
    }

    /// At the worst moment: a platform has acted on a send, and the gateway has not heard so.
    async fn kill(&mut self) {
        for service in &self.services {
            let hang = (service.script.send.into(), Fault::Hang);
            service.stage().desk.faults.push(hang);
        }
        sleep(Duration::from_millis(self.rng.u64(300..1500))).await;
        self.gateway.kill();
        self.tally.count("kills");
        for service in &self.services {
            let mut stage = service.stage();
            stage.hang_up();
            let unused = stage
                .desk
                .faults
                .pop_if(|(_, fault)| matches!(fault, Fault::Hang));
            if unused.is_none() {
                self.tally.count("posts unanswered at a kill");
            }
        }
        self.start_gateway().await;
    }

    /// Compares the chat with the run's answer, and gives that.
    async fn check(&mut self, request: usize) -> String {
        let run = self.gateway.at_rest(&format!("r{}", request + 1)).await;
        self.gateway.has_delivered_all().await;
        if run["status"] != "done" || run["goal"] != format!("request{request}") {
            self.tally
                .wrong(format!("stuck, failed or another's: {run}"));
            return String::new();
        }
        let answer = run["answer"].as_str().unwrap();
        let number = marks("closes", answer)[0];
        let service = &self.services[request % SCRIPTS.len()];
        let kind = service.script.kind;
        let mut copies = service.messages();
        copies.retain(|message| marks("closes", &message.text).contains(&number));
        let unmarked = copies
            .iter()
            .filter(|copy| !copy.text.contains("may be a repeat"));
        let is_right = if BLIND.contains(&kind) {
            !copies.is_empty() && unmarked.count() <= 1
        } else {
            copies.len() == 1 && unmarked.count() == 1
        };
        self.tally.count("results");
        copies
            .iter()
            .skip(1)
            .for_each(|_| self.tally.count("marked repeats"));
        if !is_right {
            self.tally
                .wrong(format!("{kind} shows result {number} as {copies:?}"));
        }
        answer.into()
    }
}
