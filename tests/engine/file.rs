//! Request files for the engine's tests, and an account that has the parts for them.

use std::path::Path;

use refit::{
    engine::Preview,
    model::{Code, Error, Report, Request, Rollout},
    sim::{Instance, State},
    store::{self, Opened},
};

use super::account::Account;

pub const PARTS: &str = r#"
missing_roles = ["ghost"]
not_offered = { eu-west-1a = ["m7a.large"] }
parts.security_groups = ["web", "ssh"]
parts.key_pairs = ["deploy"]
parts.images = [{ id = "ami-1" }, { id = "ami-arm", architecture = "arm64" }, { id = "ami-old", ena = false }]
parts.subnets = [{ id = "subnet-b", zone = "eu-west-1b", cidr = "10.0.64.0/28" }]
parts.interfaces = [{ id = "eni-1", subnet = "subnet-b" }, { id = "eni-2", subnet = "subnet-b" }]
parts.launch_templates = [
    { name = "base", image = "ami-1", type = "t3.micro", subnet = "subnet-b", security_groups = ["ssh"], tags = { Owner = "ops" } },
    { name = "base", image = "ami-1", type = "m5.large" },
    { name = "zoned", zone = "eu-west-1b" },
    { name = "grouped", placement_group = "tight" },
    { name = "attached", interface = "eni-1" },
]
"#;

/// What a table needs to launch, with `; ` between the keys.
pub const SMALL: &str = "image_id = 'ami-1'; instance_type = 't3.small'";

/// A table for `count` web instances.
pub fn web_fleet(count: usize) -> String {
    format!(
        "filters = {{ 'tag:Role' = 'web' }}; exact_count = {count}; {SMALL}; tags = {{ Role = 'web', Name = 'web-{{n}}' }}"
    )
}

/// Writes a request file with a line for each part of `text` between `; `, and opens it.
fn open(path: &Path, text: &str) -> Result<Opened, Error> {
    std::fs::write(path, text.replace("; ", "\n") + "\n").unwrap();
    store::open(path, Rollout::default())
}

/// The request of a file that [`open`] accepts.
pub fn request_at(path: &Path, text: &str) -> Request {
    let Opened::Request(file) = open(path, text).unwrap() else { panic!("it was taken for a saved plan") };
    file.request
}

impl Account {
    /// Instances as in [`Self::web`], each with the tag Role=web.
    pub async fn with_parts(instances: &[&str]) -> Self {
        let table = |(index, keys): (usize, &&str)| {
            format!(
                "[[instance]]\nname = 'web-{}'\ntags.Role = 'web'\nimage = 'ami-1'\n{}\n",
                index + 1,
                keys.replace("; ", "\n")
            )
        };
        Self::new(&format!("{PARTS}{}", instances.iter().enumerate().map(table).collect::<String>())).await
    }

    /// Previews a file of one `[[instance]]` table, with `; ` between its keys.
    pub async fn try_table(&self, keys: &str) -> Result<Preview, Error> {
        let path = self.setup.paths.config.with_file_name("request.toml");
        let opened = open(&path, &format!("[[instance]]; {keys}"))?;
        Ok(refit::engine::preview_file_in(&[&self.session], &opened).await?.remove(0))
    }

    pub async fn table(&self, keys: &str) -> Preview {
        self.try_table(keys).await.unwrap()
    }

    /// Applies the table, which must succeed and leave nothing for a second run.
    pub async fn converge(&self, keys: &str) -> Report {
        let report = self.apply(self.table(keys).await).await;
        assert_eq!(report.error, None, "{keys}");
        let mut again = self.table(keys).await.plan;
        // Every run names a stopped member of a table that leaves the state open.
        again.remarks.retain(|it| it.findings.iter().any(|finding| finding.code != Code::Stopped));
        assert_eq!((again.changes, again.remarks), (vec![], vec![]), "{keys}");
        report
    }

    pub fn living(&self) -> Vec<Instance> {
        let instances = self.sim.instances().into_iter();
        instances.filter(|it| !matches!(it.state, State::Terminated | State::ShuttingDown)).collect()
    }

    pub fn living_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.living().iter().map(|it| it.tags["Name"].clone()).collect();
        names.sort();
        names
    }
}
