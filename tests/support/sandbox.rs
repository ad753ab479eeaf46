//! A scratch home and a cleared environment, in which refit can reach nothing but loopback.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use refit::sim::{Fleet, Instance, Sim};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{DEADLINE, Finished, Process, Terminal};

pub const ACCESS_KEY: &str = "AKIADUMMYACCESSKEY00";
pub const SECRET_KEY: &str = "dummy-secret-key";

/// Commands are given as one line, split as a shell would: `tag --name web-1 --set 'A=b c'`.
pub struct Sandbox {
    home: TempDir,
    variables: BTreeMap<String, OsString>,
    cloud: Option<(Sim, Runtime)>,
}

impl Sandbox {
    /// Serves a simulated account with this fleet, written as `assets/demo-fleet.toml` is.
    pub fn new(fleet: &str) -> Self {
        Self::serving(Fleet::from_toml(fleet).unwrap())
    }

    pub fn serving(fleet: Fleet) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let region = fleet.region.clone();
        let sim = Sim::new(fleet);
        let address = runtime.block_on(sim.serve()).unwrap();
        Self { cloud: Some((sim, runtime)), ..Self::at(&format!("http://{address}"), &region) }
    }

    /// For a server that is already there, such as an emulator.
    pub fn at(endpoint: &str, region: &str) -> Self {
        assert!(endpoint.starts_with("http://127.0.0.1:"), "{endpoint} is not on loopback");
        let home = TempDir::new().unwrap();
        let variables = [
            ("HOME", home.path().into()),
            ("XDG_CONFIG_HOME", home.path().join(".config").into()),
            ("XDG_DATA_HOME", home.path().join(".local/share").into()),
            ("XDG_CACHE_HOME", home.path().join(".cache").into()),
            ("TERM", "xterm-256color".into()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
            ("AWS_REGION", region.into()),
            ("AWS_ENDPOINT_URL", endpoint.into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ];
        Self { home, variables: variables.map(|(name, value)| (name.to_owned(), value)).into(), cloud: None }
    }

    pub fn with(mut self, variable: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(variable.to_owned(), value.into());
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.variables.remove(variable);
        self
    }

    /// Writes the config where refit looks for it by itself.
    pub fn with_config(self, text: &str) -> Self {
        self.write(self.folder(".config").join("config.toml"), text);
        self
    }

    /// Writes a file under the home folder, which is also where commands run.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Where the journal and the log are.
    pub fn data(&self) -> PathBuf {
        self.folder(".local/share")
    }

    fn folder(&self, xdg: &str) -> PathBuf {
        let base = if cfg!(target_os = "macos") { "Library/Application Support" } else { xdg };
        self.home.path().join(base).join("refit")
    }

    pub fn endpoint(&self) -> &str {
        self.variable("AWS_ENDPOINT_URL")
    }

    pub fn variable(&self, name: &str) -> &str {
        self.variables[name].to_str().unwrap()
    }

    /// With no input, and both outputs piped.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_refit"));
        command.args(shlex::split(line).unwrap()).current_dir(self.home.path());
        command.env_clear().envs(&self.variables);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process::spawn(self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.spawn(line).finish()
    }

    #[track_caller]
    pub fn run_with_input(&self, line: &str, input: &str) -> Finished {
        let mut command = self.command(line);
        command.stdin(fs::File::open(self.write("input", input)).unwrap());
        Process::spawn(command).finish()
    }

    /// An empty `line` opens the console.
    pub fn terminal(&self, line: &str, columns: u16, rows: u16) -> Terminal {
        Terminal::spawn(&self.command(line), columns, rows)
    }

    pub fn sim(&self) -> &Sim {
        &self.cloud.as_ref().expect("this sandbox has no simulator").0
    }

    #[track_caller]
    pub fn instance(&self, name: &str) -> Instance {
        self.sim().instance(name).expect("no such instance")
    }

    /// Such as `t3.small running`.
    #[track_caller]
    pub fn type_and_state(&self, name: &str) -> String {
        let instance = self.instance(name);
        format!("{} {}", instance.instance_type, instance.state.name())
    }

    /// The action of each write so far, granted or not.
    pub fn writes(&self) -> Vec<String> {
        self.sim().writes().into_iter().map(|call| call.action).collect()
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        assert_eq!(self.writes(), [""; 0], "something was written");
    }

    /// `condition` is tried after each call that the simulator receives.
    #[track_caller]
    pub fn wait_for(&self, condition: impl Fn(&Sim) -> bool) {
        self.wait_on(self.sim(), condition);
    }

    /// The same for another account that the sandbox's server answers for.
    #[track_caller]
    pub fn wait_on(&self, sim: &Sim, condition: impl Fn(&Sim) -> bool) {
        let (_, runtime) = self.cloud.as_ref().expect("this sandbox has no simulator");
        let waited =
            runtime.block_on(async { tokio::time::timeout(DEADLINE, sim.wait_for(condition)).await });
        assert!(waited.is_ok(), "the simulator never got there; its writes: {:?}", self.writes());
    }

    #[track_caller]
    pub fn wait_for_write(&self, action: &str) {
        self.wait_for(|sim| sim.writes().iter().any(|call| call.action == action));
    }
}
