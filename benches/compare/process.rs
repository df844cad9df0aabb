//! Child processes, and what `/proc` says of them.

use std::{
    fs::{self, File},
    path::Path,
    time::Instant,
};

use anyhow::{Context, Result};
use tokio::process::{Child, Command};

/// Fixed in Linux's interface, whatever the kernel's own tick is.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Process {
    pub child: Child,
    pub started: Instant,
    pub id: u32,
}

/// A command that inherits no key, proxy or tracing switch, and writes nothing outside `home`.
pub fn command(program: impl AsRef<Path>, home: &Path) -> Result<Command> {
    let log = File::create(home.join("log"))?;
    let mut command = Command::new(program.as_ref());
    command
        .env_clear()
        .env("HOME", home)
        .current_dir(home)
        .kill_on_drop(true);
    command.stdout(log.try_clone()?).stderr(log);
    Ok(command)
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let (started, child) = (Instant::now(), command.spawn()?);
        Ok(Self {
            id: child.id().context("the process has ended")?,
            child,
            started,
        })
    }

    /// User and system time of all its threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        Ok(cpu_seconds(&self.id.to_string())?.0)
    }

    pub fn resident_mib(&self) -> Result<f64> {
        self.mib("VmRSS:")
    }

    /// Resident memory without the pages of files, which the system can drop and read again.
    pub fn private_mib(&self) -> Result<f64> {
        self.mib("RssAnon:")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.mib("VmHWM:")
    }

    pub fn open_files(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.id))?.count())
    }

    pub async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    fn mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id))?;
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .context("the process has ended")?;
        Ok(value.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

/// The CPU time used so far, by the whole machine and by the benchmark.
pub struct Load {
    at: Instant,
    machine: f64,
    driver: f64,
    children: f64,
}

impl Load {
    pub fn now() -> Result<Self> {
        let stat = fs::read_to_string("/proc/stat")?;
        let [user, nice, system, _idle, _waiting, irq, softirq] =
            seconds(stat.split_whitespace().skip(1))?;
        let (driver, children) = cpu_seconds("self")?;
        Ok(Self {
            at: Instant::now(),
            machine: user + nice + system + irq + softirq,
            driver,
            children,
        })
    }

    pub fn since(&self) -> Result<String> {
        let (now, time) = (Self::now()?, self.at.elapsed().as_secs_f64());
        let (driver, children) = (
            (now.driver - self.driver) / time,
            (now.children - self.children) / time,
        );
        let others = ((now.machine - self.machine) / time - driver - children).max(0.0);
        Ok(format!(
            "took {time:.0} s; cores in use: {children:.2} measured, {driver:.2} provider and clients, {others:.2} others"
        ))
    }
}

/// Of the process itself, and of its children that have ended.
fn cpu_seconds(process: &str) -> Result<(f64, f64)> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_name) = stat
        .rsplit_once(')')
        .context("an unknown format in /proc")?;
    let [user, system, children_user, children_system] =
        seconds(after_name.split_whitespace().skip(11))?;
    Ok((user + system, children_user + children_system))
}

fn seconds<'a, const N: usize>(ticks: impl Iterator<Item = &'a str>) -> Result<[f64; N]> {
    let seconds = ticks
        .take(N)
        .filter_map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND));
    Vec::from_iter(seconds)
        .try_into()
        .ok()
        .context("an unknown format in /proc")
}
