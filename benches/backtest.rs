//! Scores the advice on recorded machines: `cargo bench --bench backtest -- FOLDER`.
//! docs/advice.md describes the folder and the method. It needs `gzip`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::{collections::BTreeMap, path::Path, process::Command};

use refit::{
    advice::{Settings, advise},
    kinds::instance::{Instance, Metric, Platform, State, TypeSpec, Usage},
    model::{Fact, Observation, Read},
};

const SAMPLES_PER_HOUR: usize = 12;
const SAMPLES_PER_DAY: usize = 24 * SAMPLES_PER_HOUR;
const SEEN: usize = Usage::DAYS as usize * SAMPLES_PER_DAY;
const DOLLARS_PER_SURPLUS_VCPU_HOUR: f64 = 0.05;
const SAMPLES_TO_OUTGROW_CPU: usize = 12;

#[derive(serde::Deserialize)]
struct Type {
    #[serde(rename = "type")]
    name: String,
    dollars_per_hour: f64,
    vcpus: f64,
    memory_gib: f64,
    baseline: f64,
}

impl Type {
    fn cost(&self, mean_vcpus: f64) -> f64 {
        self.dollars_per_hour
            + DOLLARS_PER_SURPLUS_VCPU_HOUR * (mean_vcpus - self.baseline * self.vcpus).max(0.0)
    }
}

/// Its samples are percentages of its type, with NaN for a gap.
struct Machine<'a> {
    present: &'a Type,
    cpu: Vec<f64>,
    memory: Vec<f64>,
}

impl Machine<'_> {
    /// The vCPUs and the GiB in use, without the gaps.
    fn used(&self, samples: std::ops::Range<usize>) -> (Vec<f64>, Vec<f64>) {
        let scaled =
            |all: &[f64], whole: f64| known(&all[samples.clone()]).map(|it| it * whole / 100.0).collect();
        (scaled(&self.cpu, self.present.vcpus), scaled(&self.memory, self.present.memory_gib))
    }
}

fn known(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(|it| !it.is_nan())
}

fn peak(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NAN, f64::max)
}

fn mean(values: &[f64]) -> f64 {
    known(values).sum::<f64>() / known(values).count() as f64
}

fn read_machines<'a>(folder: &Path, types: &'a [Type]) -> Vec<Machine<'a>> {
    let unpacked = Command::new("gzip").arg("-dc").arg(folder.join("bitbrains.csv.gz")).output().unwrap();
    assert!(unpacked.status.success(), "{}", String::from_utf8_lossy(&unpacked.stderr));
    let mut machines = BTreeMap::new();
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(&unpacked.stdout[..]).records() {
        let row = row.unwrap();
        let present = types.iter().find(|it| it.name == row[1]).unwrap();
        let new = Machine { present, cpu: Vec::new(), memory: Vec::new() };
        let machine = machines.entry(row[0].to_owned()).or_insert(new);
        let series = if &row[2] == "cpu" { &mut machine.cpu } else { &mut machine.memory };
        *series = row.iter().skip(3).map(|cell| cell.parse().unwrap_or(f64::NAN)).collect();
    }
    machines.into_values().collect()
}

/// What refit would have read of the region.
fn region(types: &[Type]) -> Observation {
    let spec = |it: &Type| TypeSpec {
        name: it.name.clone(),
        vcpus: it.vcpus as i32,
        memory_mib: (it.memory_gib * 1024.0) as i64,
        burstable: it.baseline < 1.0,
        ..TypeSpec::default()
    };
    let catalogue: BTreeMap<_, _> = types.iter().map(|it| (it.name.clone(), spec(it))).collect();
    let prices: BTreeMap<_, _> = types.iter().map(|it| (it.name.clone(), it.dollars_per_hour)).collect();
    let mut region = Observation::default();
    region.record(Read::Catalogue, Ok(Fact::Types(catalogue.into())));
    region.record(Read::Prices(Platform::new(None, None)), Ok(Fact::Prices(prices.into())));
    region.record(Read::ReservedInstances, Ok(Fact::ReservedInstances(Vec::new())));
    region
}

fn refit<'a>(machine: &Machine<'_>, types: &'a [Type], region: &Observation) -> Option<&'a Type> {
    let hourly = |samples: &[f64], statistic: fn(&[f64]) -> f64| {
        samples[..SEEN].chunks(SAMPLES_PER_HOUR).map(|hour| statistic(hour) as f32).collect()
    };
    let series = [
        (Metric::CpuPeak, hourly(&machine.cpu, peak)),
        (Metric::CpuMean, hourly(&machine.cpu, mean)),
        (Metric::MemoryUsed, hourly(&machine.memory, peak)),
    ];
    let usage = Usage { hours: 0..Usage::DAYS * 24, series: series.into(), ..Usage::default() };
    let mut instance = Instance { state: State::Running, ..Instance::default() };
    instance.instance_type.clone_from(&machine.present.name);
    let lookup = region.lookup();
    let advice = advise(&instance, Ok(&usage), &Settings::default(), &lookup);
    assert_eq!(lookup.needs(), Default::default());
    types.iter().find(|it| Some(it.name.as_str()) == advice.proposed_type())
}

/// The cheapest type on which that share of the CPU samples, and all the memory samples, stay under 80%.
fn by_percentile<'a>(machine: &Machine<'_>, types: &'a [Type], days: usize, share: f64) -> Option<&'a Type> {
    let (mut cpu, memory) = machine.used(SEEN - days * SAMPLES_PER_DAY..SEEN);
    cpu.sort_by(f64::total_cmp);
    let (vcpus, gib, usual) =
        (*cpu.get((cpu.len().checked_sub(1)? as f64 * share) as usize)?, peak(&memory), mean(&cpu));
    let fitting = types.iter().filter(|it| vcpus <= 0.8 * it.vcpus && gib <= 0.8 * it.memory_gib);
    fitting.min_by(|a, b| a.cost(usual).total_cmp(&b.cost(usual)))
}

/// Prints and returns the saving, and the share of the moved machines that outgrew their type.
fn score<'a>(
    name: &str,
    machines: &[Machine<'_>],
    rule: impl Fn(&Machine<'_>) -> Option<&'a Type>,
) -> (f64, f64) {
    let (mut saved, mut moved, mut outgrown) = (0.0, 0, 0);
    for machine in machines {
        let (before, usual) = (machine.present.dollars_per_hour, mean(&machine.used(0..SEEN).0));
        let Some(new) = rule(machine).filter(|it| it.cost(usual) < before) else { continue };
        let (cpu, memory) = machine.used(SEEN..machine.cpu.len());
        let over = cpu.iter().filter(|vcpus| **vcpus > new.vcpus).count();
        saved += before - new.cost(mean(&cpu));
        moved += 1;
        outgrown += u32::from(over >= SAMPLES_TO_OUTGROW_CPU || peak(&memory) > new.memory_gib);
    }
    let saving = 100.0 * saved / machines.iter().map(|it| it.present.dollars_per_hour).sum::<f64>();
    let mistakes = 100.0 * f64::from(outgrown) / f64::from(moved);
    println!("{name:<28} saves {saving:.1}%; {outgrown} of {moved} moved are outgrown ({mistakes:.1}%)");
    (saving, mistakes)
}

fn main() {
    let Some(folder) = std::env::args().skip(1).find(|argument| Path::new(argument).is_dir()) else {
        return eprintln!("the back-test needs the folder of traces: cargo bench --bench backtest -- FOLDER");
    };
    let folder = Path::new(&folder);
    let mut table = csv::Reader::from_path(folder.join("types.csv")).unwrap();
    let types: Vec<Type> = table.deserialize().map(Result::unwrap).collect();
    let (machines, region) = (read_machines(folder, &types), region(&types));
    println!(
        "{} machines of GWA-T-12, by Bitbrains IT Services Inc. and the Grid Workloads Archive",
        machines.len()
    );
    let theirs = score("Compute Optimizer's default", &machines, |it| by_percentile(it, &types, 14, 0.995));
    score("peaks of 62 days under 80%", &machines, |it| by_percentile(it, &types, 62, 1.0));
    let ours = score("refit", &machines, |it| refit(it, &types, &region));
    let (saving, mistakes) = (100.0 * ours.0 / theirs.0, 100.0 * ours.1 / theirs.1);
    println!(
        "refit keeps {saving:.0}% of Compute Optimizer's saving, with {mistakes:.0}% of its rate of mistakes"
    );
}
