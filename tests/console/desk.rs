//! The console's real app and worker against the simulator, with a test in place of the terminal.

use std::{collections::BTreeMap, time::Duration};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use jiff::Timestamp;
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer};
use refit::{
    console::{App, Context, Effect, External, Message, Reply, Work, Worker},
    engine::{CallLog, Profile, Setup, SignIn, Source},
    model::{Identity, Timeouts},
    sim::{Fleet, Instance, Sim},
    store::{Config, LastContext, Paths},
};
use tempfile::TempDir;
use tokio::{sync::mpsc, time::Instant};
use unicode_width::UnicodeWidthStr;

const START: &str = "2025-06-02T09:00:00Z";
const TICK: Duration = Duration::from_millis(250);
/// On the paused clock, so only a failing test's length depends on it.
const PATIENCE: Duration = Duration::from_mins(12);

pub struct Desk {
    /// The account of the profile `prod`, which the console opens on.
    pub sim: Sim,
    pub app: App,
    /// What the console copied, and the arguments of each shell that it opened.
    pub copied: Vec<String>,
    pub shells: Vec<Vec<String>>,
    pub has_quit: bool,
    pub suspensions: usize,
    pub plans_applied: usize,
    /// Keys pressed so far, typed text aside.
    pub presses: usize,
    /// While this is `Some`, replies wait here.
    pub held: Option<Vec<Message>>,
    accounts: BTreeMap<String, Sim>,
    config: Config,
    setup: Setup,
    worker: Worker,
    inbox: mpsc::UnboundedReceiver<Message>,
    terminal: Terminal<TestBackend>,
    opened: Instant,
    /// What the console took the time to be then.
    opened_at: Timestamp,
    home: TempDir,
}

pub fn simulate(mut fleet: Fleet) -> Sim {
    fleet.now = Some(START.parse().unwrap());
    Sim::new(fleet)
}

impl Desk {
    /// At 140×40, once the lists have loaded.
    pub async fn open(fleet: &str) -> Self {
        Self::configured(fleet, "").await
    }

    pub async fn configured(fleet: &str, config: &str) -> Self {
        let mut desk = Self::before_loading(fleet, config);
        desk.until("refreshed").await;
        desk
    }

    pub async fn demo(columns: u16, rows: u16) -> Self {
        let mut desk = Self::on(simulate(Fleet::demo().unwrap()), "");
        desk.resize(columns, rows);
        desk.until("refreshed").await.until_gone("unknown").await;
        desk
    }

    /// Nothing has been sent yet, so faults can still be injected.
    pub fn before_loading(fleet: &str, config: &str) -> Self {
        Self::on(simulate(Fleet::from_toml(fleet).unwrap()), config)
    }

    fn on(sim: Sim, config: &str) -> Self {
        Self::in_home(sim, Config::parse(config).unwrap(), TempDir::new().unwrap())
    }

    fn in_home(sim: Sim, config: Config, home: TempDir) -> Self {
        Self::opening_at(START.parse().unwrap(), sim, config, home)
    }

    fn opening_at(opened_at: Timestamp, sim: Sim, config: Config, home: TempDir) -> Self {
        let paths = Paths {
            config: home.path().join("config.toml"),
            data: home.path().into(),
            cache: home.path().join("cache"),
        };
        let source = Source::Environment(SignIn { profile: Some("prod".into()), ..SignIn::default() });
        let timeouts: Timeouts = config.timeouts;
        let setup = Setup {
            team: config.team.clone(),
            hooks: Default::default(),
            source,
            paths,
            read_only: config.read_only,
            timeouts,
            calls: CallLog::default(),
            warnings: Default::default(),
            pacer: Default::default(),
            keyring: Default::default(),
            guards: config.guards.clone(),
            advice: config.advice.clone(),
        };
        let last = LastContext::load(&setup.paths.data);
        let context = Context::new(&setup, Default::default(), &last, |_| false);
        let (outbox, inbox) = mpsc::unbounded_channel();
        Self {
            app: App::new(config.clone(), context, last, opened_at).unwrap(),
            worker: Worker::new(setup.clone(), outbox),
            accounts: [("prod".to_owned(), sim.clone())].into(),
            terminal: Terminal::new(TestBackend::new(140, 40)).unwrap(),
            opened: Instant::now(),
            opened_at,
            copied: Vec::new(),
            shells: Vec::new(),
            has_quit: false,
            suspensions: 0,
            plans_applied: 0,
            presses: 0,
            held: None,
            sim,
            config,
            setup,
            inbox,
            home,
        }
    }

    /// Closes the console and opens it again, on the same account and files.
    pub async fn reopen(self) -> Self {
        self.app.last_context().unwrap().save(&self.setup.paths.data);
        let mut desk = Self::in_home(self.sim, self.config, self.home);
        desk.until("refreshed").await;
        desk
    }

    /// Closes the console as the binary does, and opens it again after `pause`. Nothing has been sent yet.
    pub async fn restart(mut self, pause: Duration) -> Self {
        self.saved().await;
        Self::opening_at(self.opened_at + self.opened.elapsed() + pause, self.sim, self.config, self.home)
    }

    /// For the next start.
    pub fn with_config(self, config: &str) -> Self {
        Self { config: Config::parse(config).unwrap(), ..self }
    }

    /// Waits until all that the console has read is in its cache.
    pub async fn saved(&mut self) {
        self.app.closing_work().into_iter().for_each(|work| self.worker.start(work));
        self.worker.finish_saving().await;
    }

    /// The console of another machine, on the same account.
    pub async fn on_another_machine(self) -> Self {
        let mut desk = Self::in_home(self.sim.clone(), self.config.clone(), TempDir::new().unwrap());
        drop(self);
        desk.until("refreshed").await;
        desk
    }

    pub fn add_profile(&mut self, name: &str, fleet: &str) -> Sim {
        let sim = simulate(Fleet::from_toml(fleet).unwrap());
        self.accounts.insert(name.to_owned(), sim.clone());
        sim
    }

    pub fn data(&self) -> &std::path::Path {
        self.home.path()
    }

    fn source_for(&self, source: Source) -> Source {
        let Source::Environment(SignIn { profile: Some(profile), region, .. }) = source else {
            panic!("no profile")
        };
        let config = Box::new(self.accounts[&profile].sdk_config());
        Source::Given {
            config,
            identity: Identity { profile, prices: "list prices".into(), ..Identity::default() },
            region,
        }
    }

    /// One turn of the console's loop: a frame, and then its effects.
    pub fn frame(&mut self) {
        self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
        for effect in self.app.take_effects() {
            match effect {
                Effect::Work(Work::Connect { connection, sources, regions, cache }) => {
                    let sources = sources.into_iter().map(|source| self.source_for(source)).collect();
                    self.worker.start(Work::Connect { connection, sources, regions, cache });
                }
                Effect::Work(work) => {
                    self.plans_applied += usize::from(matches!(work, Work::Apply { .. }));
                    self.worker.start(work);
                }
                Effect::Copy(text) => self.copied.push(text),
                Effect::External(External::Shell(arguments) | External::Login(arguments)) => {
                    self.shells.push(arguments)
                }
                Effect::External(External::Suspend) => self.suspensions += 1,
                Effect::Quit => self.has_quit = true,
            }
        }
    }

    fn receive(&mut self, mut message: Message) {
        if let Message::Reply { reply: Reply::Profiles(profiles), .. } = &mut message {
            profiles.extend(self.accounts.keys().map(|name| Profile { name: name.clone(), region: None }));
        }
        match &mut self.held {
            Some(held) => held.push(message),
            None => self.app.update(message),
        }
    }

    /// Takes replies until none is due at this instant.
    pub async fn settle(&mut self) -> &mut Self {
        self.frame();
        while let Ok(Some(message)) = tokio::time::timeout(Duration::from_millis(3), self.inbox.recv()).await
        {
            self.receive(message);
            while let Ok(message) = self.inbox.try_recv() {
                self.receive(message);
            }
            self.frame();
        }
        self
    }

    /// Moves the paused clock on, and gives one tick.
    pub async fn pass(&mut self, time: Duration) -> &mut Self {
        tokio::time::sleep(time).await;
        let now = self.opened_at.checked_add(self.opened.elapsed()).unwrap();
        self.app.update(Message::Tick(now));
        self.settle().await
    }

    pub async fn until_that(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let began = Instant::now();
        self.settle().await;
        while !holds(self) {
            assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}:\n{}", self.screen());
            self.pass(TICK.max(began.elapsed() / 8)).await;
        }
        self
    }

    pub async fn until(&mut self, text: &str) -> &mut Self {
        self.until_that(text, |desk| desk.screen().contains(text)).await
    }

    pub async fn until_gone(&mut self, text: &str) -> &mut Self {
        self.until_that(text, |desk| !desk.screen().contains(text)).await
    }

    pub fn hold_replies(&mut self) -> &mut Self {
        self.held = Some(Vec::new());
        self
    }

    pub async fn release_replies(&mut self) -> &mut Self {
        self.held.take().into_iter().flatten().for_each(|message| self.app.update(message));
        self.settle().await
    }

    /// Waits for replies and delivers them, but goes on holding those that they lead to.
    pub async fn release_next_replies(&mut self) -> &mut Self {
        self.until_that("a reply", |desk| desk.held.as_ref().is_some_and(|held| !held.is_empty())).await;
        self.held.replace(Vec::new()).into_iter().flatten().for_each(|message| self.app.update(message));
        self.settle().await
    }

    /// With no frame after it.
    pub fn send(&mut self, event: Event) -> &mut Self {
        self.app.update(Message::Terminal(event));
        self
    }

    /// Keys by name, such as `a enter ctrl-c`. What is in quotes is typed: `/ 'web-1' enter`.
    pub async fn keys(&mut self, script: &str) -> &mut Self {
        for (index, part) in script.split('\'').enumerate() {
            if index % 2 == 1 {
                part.chars().for_each(|letter| _ = self.send(Event::Key(KeyCode::Char(letter).into())));
                self.settle().await;
                continue;
            }
            for name in part.split_whitespace() {
                self.presses += 1;
                self.send(Event::Key(key(name))).settle().await;
            }
        }
        self
    }

    /// Reviews what is staged, confirms it, and waits for the run to end.
    pub async fn apply(&mut self) -> &mut Self {
        self.keys("a").await.confirm().await
    }

    pub async fn confirm(&mut self) -> &mut Self {
        self.until("y apply").await.keys("y").await.until("esc close").await
    }

    pub async fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> &mut Self {
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
            .settle()
            .await
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.terminal.backend_mut().resize(columns, rows);
        self.frame();
        self
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    pub fn screen(&self) -> String {
        let buffer = self.buffer();
        let row = |y| {
            let (mut text, mut x) = (String::new(), 0);
            while let Some(cell) = buffer.cell((x, y)) {
                text += cell.symbol();
                x += u16::try_from(cell.symbol().width().max(1)).unwrap();
            }
            format!("{}\n", text.trim_end())
        };
        (0..buffer.area.height).map(row).collect()
    }

    /// The screen's words with no frames between them, so that wrapping hides no phrase.
    fn prose(&self) -> String {
        self.screen().replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.prose().contains(text), "the screen lacks {text:?}:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.prose().contains(text), "the screen has {text:?}:\n{}", self.screen());
        self
    }

    /// Where `text` first is, as column and row.
    #[track_caller]
    pub fn find(&self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let found = screen
            .lines()
            .zip(0..)
            .find_map(|(line, row)| Some((line.split_once(text)?.0.width().try_into().unwrap(), row)));
        found.unwrap_or_else(|| panic!("the screen lacks {text:?}:\n{screen}"))
    }

    /// The names in the instance list, from the top.
    pub fn names(&self) -> Vec<String> {
        let screen = self.screen();
        let rows = screen
            .lines()
            .skip_while(|line| !line.contains("NAME"))
            .skip(1)
            .take_while(|line| line.starts_with('│'));
        rows.filter_map(|row| {
            row.trim_start_matches(['│', '›', '●', '~', '✗', ' '])
                .split([' ', '│'])
                .next()
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
        })
        .collect()
    }

    pub fn instance(&self, name: &str) -> Instance {
        self.sim.instance(name).unwrap()
    }

    /// Such as `t3.small running`.
    pub fn type_and_state(&self, name: &str) -> String {
        let instance = self.instance(name);
        format!("{} {}", instance.instance_type, instance.state.name())
    }

    pub fn calls_to(&self, action: &str) -> usize {
        self.sim.calls().iter().filter(|call| call.action == action).count()
    }

    #[track_caller]
    pub fn wrote_nothing(&mut self) -> &mut Self {
        assert_eq!(self.sim.writes(), [], "something was written");
        self
    }
}

pub fn key(name: &str) -> KeyEvent {
    name.parse().map_or_else(|_| crokey::parse(name).unwrap().into(), |letter| KeyCode::Char(letter).into())
}
