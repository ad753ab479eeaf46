//! What some seeds add to a resize. Each goes by the seed's remainders, so that the others keep their histories.

use std::time::Duration;

use fastrand::Rng;
use refit::model::{Edit, Hooks, Power, Request};

use super::draw::{Ask, Job, Scenario, chance, pick};
use crate::engine::requests::*;

impl Scenario {
    pub fn add_extras(&mut self, seed: u64, random: &mut Rng) {
        let ends_running = |it: &&Request| it.entries[0].edit.power != Some(Power::Stop);
        if self.job != Job::Resize || self.request().filter(ends_running).is_none() {
            return;
        }
        type Extra = fn(&mut Scenario, &mut Rng);
        let extras: [(u64, Extra); 6] = [
            (7, Self::only_restart),
            (3, Self::add_load_balancer),
            (6, Self::add_scaling_group),
            (5, Self::add_hooks),
            (11, Self::take_ena_off),
            (13, Self::add_deadline),
        ];
        extras.iter().filter(|(every, _)| seed.is_multiple_of(*every)).for_each(|(_, add)| add(self, random));
    }

    fn resize(&mut self) -> &mut Request {
        let Ask::Request(request) = &mut self.ask else { unreachable!() };
        request
    }

    fn add_timing(&mut self, keys: String) {
        self.fleet = self.fleet.replace("timing = {", &format!("timing = {{ {keys},"));
    }

    fn only_restart(&mut self, random: &mut Rng) {
        self.resize().entries[0].edit =
            Edit { power: Some(pick(random, &[Power::Reboot, Power::Relocate])), ..Edit::default() };
        (self.converges, self.timeouts.reboot) = (false, Duration::from_secs(20));
        self.add_timing(format!("reboot_delay = {}, reboot = {}", random.u32(..5_000), random.u32(..12_000)));
    }

    fn add_load_balancer(&mut self, random: &mut Rng) {
        self.resize().rollout.drain = Some(true);
        let targets: String = (1..=self.size).map(|it| format!("{{ instance = 'web-{it}' }},")).collect();
        for name in &["web", "admin"][..random.usize(1..=2)] {
            let (delay, by_address) = (pick(random, &[0, 3, 20]), random.bool());
            self.fleet += &format!(
                "[[target_group]]\nname = '{name}'\ndelay = {delay}\nby_address = {by_address}\ntargets = [{targets}]\n"
            );
        }
        self.add_timing(format!("warm_up = {}", random.u32(..8_000)));
        if chance(random, 15) {
            self.fleet = self.fleet.replacen("tags.Role", &format!("unhealthy_on = ['{NEW}']\ntags.Role"), 1);
        }
    }

    /// The group has no member that it would replace straight away.
    fn add_scaling_group(&mut self, random: &mut Rng) {
        for oddity in
            ["state = 'stopped'".into(), "failing_checks = true".into(), format!("\ntype = '{NEW}'")]
        {
            self.fleet = self.fleet.replace::<&String>(&oddity, "");
        }
        self.fleet = (self.fleet.replace("tags.Role", "auto_scaling_group = 'web'\ntags.Role"))
            .replacen("by_address = true", "by_address = false", 1)
            .replace(
                "launch_templates = [",
                &format!("launch_templates = [{{ name = 'web', type = '{OLD}' }},"),
            );
        self.fleet += &format!(
            "[[scaling_group]]\nname = 'web'\nmin = {}\nmax = {}\ntarget_groups = ['web']\nhealth_check = 'ELB'\n\
             launch_template = 'web'\nversion = '{}'\n",
            self.size - random.usize(..=self.size.min(2)),
            self.size,
            pick(random, &["1", "$Latest", "$Default"]),
        );
        self.add_timing(format!("standby = {}", random.u32(..3_000)));
        let edit = &mut self.resize().entries[0].edit.instance;
        edit.through_owner = edit.instance_type.is_some() && random.bool();
    }

    /// One at a time, since real processes would end in no fixed order.
    fn add_hooks(&mut self, random: &mut Rng) {
        self.resize().rollout.batch = 1.try_into().unwrap();
        let [before, after, health] =
            [70, 100, 40].map(|it| if chance(random, it) { "echo $REFIT_HOOK" } else { "" }.into());
        self.hooks = Hooks { before, after, health, timeout: None };
    }

    fn take_ena_off(&mut self, _: &mut Rng) {
        self.fleet = self.fleet.replace("nvme_driver = false", "nvme_driver = false\nena = false");
        self.fleet =
            self.fleet.replace("image = 'ami-1'\n\n", "image = 'ami-1'\ntype = 't2.small'\nena = false\n");
    }

    fn add_deadline(&mut self, random: &mut Rng) {
        self.window = Some(Duration::from_secs(random.u64(200..300)));
    }
}
