//! Advice for a fleet, against the simulator on loopback.

use refit::sim::{Fleet, Instance};

use super::{measure, support::Sandbox};

const INSTANCES: usize = 1000;
const TYPES: [&str; 5] = ["m6i.2xlarge", "c6i.xlarge", "r5.xlarge", "m5.large", "t3.large"];

pub fn run() {
    let mut fleet = Fleet::default();
    fleet.instances.extend((0..INSTANCES).map(|index| {
        let mut instance =
            Instance { instance_type: TYPES[index % TYPES.len()].into(), ..Instance::default() };
        (instance.cpu, instance.load.memory) = ((index % 47 + 2) as f64, Some((index % 83 + 5) as f64));
        instance
    }));
    let sandbox = Sandbox::serving(fleet);
    println!("\nadvice for {INSTANCES} instances, each with 62 days of every metric");
    for look in ["first look", "from the cache"] {
        let (calls, cpu) = (sandbox.sim().calls().len(), measure::children_cpu());
        let (took, memory) = measure::time(sandbox.command("advise -o json"));
        let (calls, cpu) = (sandbox.sim().calls().len() - calls, measure::children_cpu() - cpu);
        println!("{look:<16} {took:.1?}, {cpu:.1?} of CPU, {memory:.0} MiB, {calls} calls");
    }
}
