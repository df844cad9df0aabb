//! Samples, and the lines that compare them.

use std::{fmt, time::Duration};

#[derive(Clone)]
pub struct Samples {
    unit: &'static str,
    /// In rising order.
    values: Vec<f64>,
}

impl Samples {
    pub fn of(unit: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self { unit, values }
    }

    pub fn median(&self) -> f64 {
        let count = self.values.len();
        (self.values[(count - 1) / 2] + self.values[count / 2]) / 2.0
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match &self.values[..] {
            [] => "not run".into(),
            [only] => format!("{} {}", rounded(*only), self.unit),
            [least, .., most] => {
                format!(
                    "{} {} ({} to {})",
                    rounded(self.median()),
                    self.unit,
                    rounded(*least),
                    rounded(*most)
                )
            }
        };
        f.pad(&text)
    }
}

/// To three digits, or to a whole number.
fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// The median of `count` timings, in milliseconds.
pub async fn typical(
    count: usize,
    mut timing: impl AsyncFnMut() -> anyhow::Result<Duration>,
) -> anyhow::Result<f64> {
    let mut times = Vec::new();
    for _ in 0..count {
        times.push(millis(timing().await?));
    }
    Ok(Samples::of("ms", times).median())
}

pub fn heading(row: &str) {
    println!(
        "\n{row:=<44} {:28} {:28} {:8} target",
        "teamgate", "against", "ratio"
    );
}

pub fn show(what: &str, ours: &Samples) {
    println!("{what:44} {ours}");
}

/// `target` is the highest ratio of the medians that passes.
pub fn compare(what: &str, ours: &Samples, against: &Samples, target: Option<f64>) {
    if against.values.is_empty() {
        return show(what, ours);
    }
    let fraction = |ratio: f64| {
        if ratio < 0.5 {
            format!("1/{}", rounded(1.0 / ratio))
        } else {
            rounded(ratio)
        }
    };
    let ratio = ours.median() / against.median();
    let verdict = target.map(|most| {
        format!(
            "{} {}",
            fraction(most),
            if ratio <= most { "met" } else { "MISSED" }
        )
    });
    println!(
        "{what:44} {ours:28} {against:28} {:8} {}",
        fraction(ratio),
        verdict.unwrap_or_default()
    );
}
