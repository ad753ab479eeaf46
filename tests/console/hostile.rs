//! Random keys, window sizes, late replies and hostile names.

use std::{cell::Cell, time::Duration};

use crossterm::event::{Event, MouseButton, MouseEventKind};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use refit::sim::{Fault, Rule};

use super::{Desk, FLEET, desk::key};

const HOSTILE: [&str; 8] = [
    "\u{1b}[2J\u{1b}]0;owned\u{7}",
    "\u{202e}gnp.exe\u{200f}\u{2066}",
    "服务器-漢字-ｗｉｄｅ-服务器-漢字-ｗｉｄｅ-服务器",
    "line\r\nbreak\ttab\u{9b}31m\u{7f}",
    "👩‍👩‍👧‍👦🇮🇪e\u{301}\u{301}\u{301}",
    "\u{301}",
    "$(reboot) \"; '",
    " ",
];

const KEYS: &str = "a a y y enter enter esc esc esc r t p P s x X u b A H F / f * space o C l S Y L R c : ? q n \
    1 2 3 4 tab j k g G up down pageup pagedown + - d e m . = backspace left ctrl-u ctrl-c ctrl-w";

/// Chance alone would seldom get as far as a plan.
const PHRASES: [&str; 7] =
    ["p a", "* P a", "r enter a", "s 2 a", "s 4 a y", "t a k = v enter esc a", "esc esc esc 1"];

#[derive(Clone, Debug)]
enum Step {
    Keys(&'static str),
    Paste(&'static str),
    Mouse(MouseEventKind, u16, u16),
    Resize(u16, u16),
    HoldReplies,
    /// One of the held replies, out of its turn.
    Deliver(usize),
    ReleaseReplies,
    Wait(u64),
    Vanish,
    Refuse(Fault),
}

fn step() -> impl Strategy<Value = Step> {
    let mouse = select(vec![
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::ScrollDown,
        MouseEventKind::ScrollUp,
    ]);
    prop_oneof![
        50 => select(KEYS.split(' ').collect::<Vec<_>>()).prop_map(Step::Keys),
        10 => select(&PHRASES[..]).prop_map(Step::Keys),
        4 => Just(Step::Keys("y")),
        4 => select(&HOSTILE[..]).prop_map(Step::Paste),
        1 => Just(Step::Paste("pay\ry")),
        4 => (mouse, 0..150u16, 0..45u16).prop_map(|(kind, x, y)| Step::Mouse(kind, x, y)),
        1 => (0..70u16, 0..20u16).prop_map(|(x, y)| Step::Resize(x, y)),
        4 => (60..130u16, 16..34u16).prop_map(|(x, y)| Step::Resize(x, y)),
        1 => (195..260u16, 16..40u16).prop_map(|(x, y)| Step::Resize(x, y)),
        2 => Just(Step::HoldReplies),
        3 => (0..8usize).prop_map(Step::Deliver),
        4 => Just(Step::ReleaseReplies),
        4 => (1..40u64).prop_map(Step::Wait),
        1 => Just(Step::Vanish),
        1 => select(vec![Fault::Deny, Fault::Offline, Fault::Throttle, Fault::Expired]).prop_map(Step::Refuse),
    ]
}

/// Gives the number of plans that were confirmed.
async fn play(steps: Vec<Step>) -> usize {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.edit(|fleet| {
        for (instance, (name, other)) in
            fleet.instances.iter_mut().zip(HOSTILE.iter().zip(HOSTILE.iter().rev()))
        {
            instance.tags.extend(
                [("Name", *name), (*other, *name), (HOSTILE[0], *other)]
                    .map(|(key, value)| (key.into(), value.into())),
            );
        }
        fleet.stacks[0].description = Some(HOSTILE.concat());
    });
    desk.resize(80, 24).settle().await;
    let mut confirms = 0;
    for step in steps {
        match step {
            Step::Keys(names) => {
                for name in names.split(' ') {
                    let footer = desk.screen().lines().last().unwrap_or_default().to_owned();
                    let confirming = (name == "y" && footer.contains("y apply"))
                        || (name == "enter" && footer.contains("enter terminate"));
                    let before = desk.plans_applied;
                    desk.send(Event::Key(key(name))).settle().await;
                    confirms += usize::from(confirming && desk.plans_applied > before);
                }
            }
            Step::Paste(text) => _ = desk.send(Event::Paste(text.into())),
            Step::Mouse(kind, x, y) => _ = desk.mouse(kind, (x, y)).await,
            Step::Resize(columns, rows) => _ = desk.resize(columns, rows),
            Step::HoldReplies => _ = desk.held.get_or_insert_default(),
            Step::Deliver(place) => {
                let reply =
                    desk.held.as_mut().filter(|held| place < held.len()).map(|held| held.remove(place));
                reply.into_iter().for_each(|reply| desk.app.update(reply));
            }
            Step::ReleaseReplies => _ = desk.release_replies().await,
            Step::Wait(seconds) => _ = desk.pass(Duration::from_secs(seconds)).await,
            Step::Vanish => desk.sim.edit(|fleet| _ = fleet.instances.pop()),
            Step::Refuse(fault) => desk.sim.inject(Rule::any(fault).times(4)),
        }
        desk.frame();
        let steers = |letter: char| {
            letter.is_control()
                || matches!(letter, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        assert!(
            !desk.buffer().content.iter().any(|cell| cell.symbol().contains(steers)),
            "{:?}",
            desk.screen()
        );
        assert_eq!(desk.plans_applied, confirms, "a plan was applied without a confirm");
        assert!(confirms > 0 || desk.sim.writes().is_empty(), "something was written without a confirm");
    }
    confirms
}

/// `PROPTEST_CASES` asks for more than the few that keep it quick.
#[test]
fn nothing_panics_steers_the_terminal_or_writes_unconfirmed() {
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    let confirmed = Cell::new(0);
    let result = runner.run(&prop::collection::vec(step(), 1..120), |steps| {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        confirmed.set(confirmed.get() + runtime.block_on(play(steps)));
        Ok(())
    });
    result.unwrap();
    assert!(confirmed.get() > 0, "no case got as far as a write, so that check proved nothing");
}

#[tokio::test(start_paused = true)]
async fn control_characters_show_as_symbols() {
    let mut desk = Desk::open(r#"instance = [{ name = "a\u001b[31mb\u202ec" }]"#).await;
    desk.shows("a␛[31mb‹202E›c").keys("Y G enter").await;
    assert_eq!(desk.copied, ["a␛[31mb‹202E›c"]);
}
