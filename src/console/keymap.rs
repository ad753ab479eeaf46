//! The one key map. Dispatch, hints, help and the palette all come from it.

use std::collections::BTreeMap;

use crokey::{KeyCombination, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::kinds::Kind;
use crate::model::{Error, ErrorCode, spelling::edit_distance};
use crate::store::Keys;

/// Where a key is pressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Instances,
    Stacks,
    Batch,
    History,
    Review,
    Tags,
    Settings,
    /// Inside one stack.
    Stack,
    Run,
    Reading,
}

use Place::{Batch, History, Instances, Reading, Review, Run, Settings, Stack, Stacks, Tags};

impl Place {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Instance => Self::Instances,
            Kind::Stack => Self::Stacks,
            Kind::Environment => Self::Batch,
        }
    }
}

const ANYWHERE: &[Place] = &[Instances, Stacks, Batch, History, Review, Tags, Settings, Stack, Run, Reading];
const PANES: &[Place] = &[Instances, Stacks, Batch, History];
const RESOURCES: &[Place] = &[Instances, Stacks, Batch];

pub struct Binding {
    pub command: Command,
    /// Its name under `[keys]` in the config.
    pub name: &'static str,
    pub defaults: &'static [&'static str],
    pub places: &'static [Place],
    pub group: &'static str,
    pub help: &'static str,
}

impl Binding {
    pub fn is_for_a_pane(&self) -> bool {
        self.places.iter().any(|place| PANES.contains(place))
    }
}

macro_rules! commands {
    ($($group:literal $([$($kind:ident $kind_name:literal $key:tt => $kind_help:literal,)*])? { $($variant:ident $name:literal $defaults:tt $places:expr => $help:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Command { Show(Kind), $($($variant,)*)* }

        pub const COMMANDS: &[Binding] = &[$($($(
            Binding { command: Command::Show(Kind::$kind), name: $kind_name, defaults: &$key, places: PANES, group: $group, help: $kind_help },
        )*)? $(
            Binding { command: Command::$variant, name: $name, defaults: &$defaults, places: $places, group: $group, help: $help },
        )*)*];
    };
}

commands! {
    "Stage" {
        Resize "resize" ["r"] &[Instances] => "resize: pick a new type",
        EditTags "tags" ["t"] RESOURCES => "edit tags",
        Protect "protect" ["p"] &[Instances, Stacks] => "toggle termination protection",
        ProtectStop "protect-stop" ["P"] &[Instances] => "toggle stop protection",
        Power "power" ["s"] RESOURCES => "start, stop, reboot, terminate or delete",
        EditSettings "settings" ["e"] RESOURCES => "edit other settings",
        Unstage "unstage" ["x"] &[Instances, Stacks, Batch, Settings] => "unstage the row, or the marked rows",
        UnstageAll "unstage-all" ["X"] PANES => "unstage everything",
        OpenFile "open-file" ["O"] PANES => "open a request file or saved plan",
        SaveFile "save-file" ["w"] PANES => "save what is staged as a request file",
        Review "review" ["a"] PANES => "review and apply; during a run, watch it",
    }
    "Find" {
        Filter "filter" ["/"] RESOURCES => "filter the rows",
        Audits "audits" ["f"] RESOURCES => "audits and saved filters",
        Mark "mark" ["space"] RESOURCES => "mark the row",
        MarkAll "mark-all" ["*"] RESOURCES => "mark all that the filter shows",
        Sort "sort" ["o"] RESOURCES => "sort by a column",
        Columns "columns" ["C"] RESOURCES => "choose columns",
    }
    "Look" {
        Open "open" ["enter"] &[Instances, Stacks, Batch, History, Tags, Settings, Stack, Run, Reading] => "show details",
        Output "output" ["l"] &[Instances, Stacks, Run] => "show an instance's boot log, or a stack's events",
        Jump "jump" ["J"] &[Instances, Stacks] => "go from an instance to its stack, and back",
        Shell "shell" ["S"] &[Instances] => "open a shell through Session Manager",
        Copy "copy" ["Y"] PANES => "copy an id, address, link or command",
        Calls "calls" ["L"] PANES => "show recent errors and API calls",
        Refresh "refresh" ["R"] &[Instances, Stacks, Batch, History, Review, Stack, Reading] => "refresh",
    }
    "History" {
        Undo "undo" ["u"] &[Instances, Stacks, Batch, History, Run] => "undo the last run; in History, the selected one",
        Resume "resume" ["r"] &[History] => "resume an unfinished run",
        RollBack "roll-back" ["b"] &[History] => "take an unfinished run back",
        Abandon "abandon" ["A"] &[History] => "abandon an unfinished run",
    }
    "Go" [
        Instance "instances" ["1"] => "go to instances",
        Stack "stacks" ["2"] => "go to stacks",
        Environment "batch" ["3"] => "go to Batch compute environments",
    ] {
        ShowHistory "history" ["4"] PANES => "go to history",
        NextPane "next-pane" ["tab"] PANES => "go to the next pane",
        PreviousPane "previous-pane" ["backtab"] PANES => "go to the previous pane",
        Switch "context" ["c"] PANES => "switch profile or region",
        SignIn "sign-in" ["I"] &[Instances, Stacks, Batch, History, Review, Run] => "sign in again",
        Palette "palette" [":"] PANES => "search all commands",
        Help "help" ["?"] ANYWHERE => "help",
        Back "back" ["esc"] ANYWHERE => "go back; clear the filter, then the marks",
        Quit "quit" ["q"] ANYWHERE => "quit",
    }
    "Move" {
        Up "up" ["k", "up"] ANYWHERE => "up",
        Down "down" ["j", "down"] ANYWHERE => "down",
        PageUp "page-up" ["pageup", "ctrl-b"] ANYWHERE => "a page up",
        PageDown "page-down" ["pagedown", "ctrl-f"] ANYWHERE => "a page down",
        Top "top" ["g", "home"] ANYWHERE => "to the top",
        Bottom "bottom" ["G", "end"] ANYWHERE => "to the bottom",
    }
    "In the tag editor" {
        AddTag "add-tag" ["a"] &[Tags] => "add a tag",
        RenameTag "rename-tag" ["r"] &[Tags] => "rename a tag",
        RemoveTag "remove-tag" ["d", "delete"] &[Tags] => "remove a tag",
        RevertTag "revert-tag" ["x"] &[Tags] => "unstage the edit of a tag",
    }
    "In a stack" {
        NextTab "next-part" ["tab", "right", "l"] &[Stack] => "go to the next part",
        PreviousTab "previous-part" ["backtab", "left", "h"] &[Stack] => "go to the previous part",
        Execute "execute" ["E"] &[Stack] => "stage executing the change set",
        Discard "discard" ["d"] &[Stack] => "stage discarding the change set",
    }
    "In the review" {
        Apply "apply" ["y"] &[Review] => "apply the plan",
        LargerBatch "larger-batch" ["+", "="] &[Review] => "resize more at a time",
        SmallerBatch "smaller-batch" ["-"] &[Review] => "resize fewer at a time",
    }
    "During a run" {
        Halt "halt" ["H"] &[Run] => "halt: restore what is in flight, start nothing new",
        Force "force" ["F"] &[Run] => "force a stuck stop",
    }
}

pub struct KeyMap {
    keys: BTreeMap<Command, Vec<KeyCombination>>,
}

impl KeyMap {
    pub fn new(overrides: &BTreeMap<String, Keys>) -> Result<Self, Error> {
        let error = |cause: String| {
            Error::bad_input(ErrorCode::Config, "cannot use [keys] in the config").cause(cause)
        };
        if let Some(name) = overrides.keys().find(|name| COMMANDS.iter().all(|binding| binding.name != *name))
        {
            let nearest = COMMANDS.iter().min_by_key(|binding| edit_distance(name, binding.name));
            let hint = format!(
                "did you mean {}? config.example.toml lists them all",
                nearest.map_or("", |binding| binding.name)
            );
            return Err(error(format!("there is no command {name}")).hint(hint));
        }
        let mut map = Self { keys: BTreeMap::new() };
        for binding in COMMANDS {
            let names = overrides
                .get(binding.name)
                .map_or(binding.defaults.to_vec(), |keys| keys.names().iter().map(String::as_str).collect());
            for name in names {
                let unknown = || error(format!("\"{name}\", given for {}, is not a key", binding.name));
                let key = parse(name).ok_or_else(|| {
                    unknown().hint("write keys like \"r\", \"R\", \"ctrl-r\", \"space\" or \"f5\"")
                })?;
                if let Some(other) = map.conflict(binding, key) {
                    let hint = "give one of them another key, or [] for none";
                    return Err(
                        error(format!("{name} is the key of both {other} and {}", binding.name)).hint(hint)
                    );
                }
                map.keys.entry(binding.command).or_default().push(key);
            }
        }
        Ok(map)
    }

    /// What else `key` already does in a place where `binding` works.
    fn conflict(&self, binding: &Binding, key: KeyCombination) -> Option<&'static str> {
        if is_interrupt(key) {
            return Some("interrupt, which is fixed,");
        }
        if is_suspend(key) {
            return Some("suspend, which is fixed,");
        }
        if binding.command == Command::Apply && key == KeyCombination::from(KeyCode::Enter) {
            return Some("ending text entry (Enter does nothing in the review, so that a stray one is safe)");
        }
        if binding.places.contains(&Review) && key.as_letter().is_some_and(|letter| letter.is_ascii_digit()) {
            return Some("accepting a risk in the review, which is fixed,");
        }
        let shares_a_place = |other: &&Binding| {
            // Otherwise a key that bounces would apply a plan unread.
            let in_a_row = [other.command, binding.command] == [Command::Review, Command::Apply];
            in_a_row
                || (other.command != binding.command
                    && other.places.iter().any(|it| binding.places.contains(it)))
        };
        COMMANDS
            .iter()
            .filter(shares_a_place)
            .find(|other| self.keys_of(other.command).contains(&key))
            .map(|other| other.name)
    }

    fn keys_of(&self, command: Command) -> &[KeyCombination] {
        self.keys.get(&command).map_or(&[], Vec::as_slice)
    }

    pub fn command(&self, place: Place, event: KeyEvent) -> Option<Command> {
        self.bindings(event).find(|binding| binding.places.contains(&place)).map(|binding| binding.command)
    }

    /// Everything that the key does, in any place.
    pub fn bindings(&self, event: KeyEvent) -> impl Iterator<Item = &'static Binding> {
        let key = normal(event);
        COMMANDS.iter().filter(move |binding| self.keys_of(binding.command).contains(&key))
    }

    /// The first key of a command, as hints show it. Empty if it has none.
    pub fn label(&self, command: Command) -> String {
        self.keys_of(command).first().map(label).unwrap_or_default()
    }

    pub fn labels(&self, command: Command) -> String {
        self.keys_of(command).iter().map(label).collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn is_interrupt(key: impl Into<KeyCombination>) -> bool {
    key.into() == KeyCombination::one_key(KeyCode::Char('c'), KeyModifiers::CONTROL)
}

pub(super) fn is_suspend(key: impl Into<KeyCombination>) -> bool {
    cfg!(unix) && key.into() == KeyCombination::one_key(KeyCode::Char('z'), KeyModifiers::CONTROL)
}

/// Terminals differ on whether `?` comes with shift, so a character speaks for itself.
fn normal(mut event: KeyEvent) -> KeyCombination {
    if matches!(event.code, KeyCode::Char(letter) if !letter.is_ascii_alphabetic()) {
        event.modifiers.remove(KeyModifiers::SHIFT);
    }
    event.into()
}

fn parse(name: &str) -> Option<KeyCombination> {
    // A lone character keeps its case, which the parser would fold.
    match name.parse::<char>() {
        Ok(letter) => Some(normal(KeyCode::Char(letter).into())),
        Err(_) => crokey::parse(name).ok().filter(|key| key.is_ansi_compatible()),
    }
}

fn label(key: &KeyCombination) -> String {
    match (key.codes, key.modifiers - KeyModifiers::SHIFT) {
        (OneToThree::One(KeyCode::Char(letter)), KeyModifiers::NONE) if letter != ' ' => letter.to_string(),
        (OneToThree::One(KeyCode::Up), KeyModifiers::NONE) => "↑".to_owned(),
        (OneToThree::One(KeyCode::Down), KeyModifiers::NONE) => "↓".to_owned(),
        _ => key.to_string().to_lowercase(),
    }
}
