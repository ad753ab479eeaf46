//! Samples, and what Linux says of a process.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    pub fn add(&mut self, sample: Duration) {
        self.0.push(sample);
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() * percent).div_ceil(100).saturating_sub(1)]
    }

    pub fn print(&self, what: &str) {
        let ms = |percent| self.percentile(percent).as_secs_f64() * 1000.0;
        println!("{what:<46} median {:>8.1} ms   p99 {:>8.1} ms   n {}", ms(50), ms(99), self.0.len());
    }
}

/// The time, and the peak memory as last seen.
pub fn time(mut command: Command) -> (Duration, f64) {
    let began = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::inherit()).spawn().unwrap();
    let process = child.id();
    let memory = thread::spawn(move || {
        std::iter::from_fn(|| peak_memory(process).inspect(|_| thread::sleep(Duration::from_millis(1))))
            .fold(0.0, f64::max)
    });
    assert!(child.wait().unwrap().success());
    (began.elapsed(), memory.join().unwrap())
}

/// In MiB. `None` once the process has gone.
pub fn peak_memory(process: u32) -> Option<f64> {
    memory(process, "VmHWM:")
}

/// The part of its memory that is pages of the binary and its libraries, in MiB.
pub fn code_memory(process: u32) -> Option<f64> {
    memory(process, "RssFile:")
}

fn memory(process: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}

/// Over the threads that it has now.
pub fn cpu_time(process: u32) -> Duration {
    let of_thread = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(
        fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten().filter_map(of_thread).sum(),
    )
}

/// The user and system time of the children that have been waited for.
pub fn children_cpu() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(13).take(2);
    Duration::from_millis(10 * ticks.map(|it| it.parse::<u64>().unwrap()).sum::<u64>())
}
