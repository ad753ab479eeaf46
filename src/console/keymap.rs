//! The one key map. Dispatch, hints, help and the palette all come from it.

use std::collections::BTreeMap;

use crokey::{KeyCombination, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::kinds::Kind;
use crate::model::{Error, ErrorCode, spelling::edit_distance};
use crate::store::Keys;

/// The pane or dialog that has the keyboard. A key can do something different in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Instances,
    Stacks,
    Batch,
    History,
    Review,
    Tags,
    Settings,
    /// The dialog of one stack.
    Stack,
    Run,
    Pager,
}

use Mode::{Batch, History, Instances, Pager, Review, Run, Settings, Stack, Stacks, Tags};

impl Mode {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Instance => Self::Instances,
            Kind::Stack => Self::Stacks,
            Kind::Environment => Self::Batch,
        }
    }
}

const ANYWHERE: &[Mode] = &[Instances, Stacks, Batch, History, Review, Tags, Settings, Stack, Run, Pager];
const PANES: &[Mode] = &[Instances, Stacks, Batch, History];
const RESOURCES: &[Mode] = &[Instances, Stacks, Batch];

const ADDED_LATER: &[Command] = &[
    Command::ToggleDrain,
    Command::EditVolumes,
    Command::ToggleSnapshots,
    Command::StageAdvice,
    Command::ReadMetrics,
    Command::ShowAdvice,
    Command::EditStack,
    Command::NextGroup,
    Command::PreviousGroup,
    Command::ToggleGroup,
    Command::UnstageSelected,
    Command::Timeline,
    Command::FilterRuns,
    Command::MergeTagKeys,
    Command::LaunchLike,
    Command::Export,
    Command::DetectDrift,
];

pub struct Binding {
    pub command: Command,
    /// Its name under `[keys]` in the config.
    pub name: &'static str,
    pub defaults: &'static [&'static str],
    pub modes: &'static [Mode],
    pub group: &'static str,
    pub help: &'static str,
}

impl Binding {
    pub fn is_for_a_pane(&self) -> bool {
        self.modes.iter().any(|mode| PANES.contains(mode))
    }
}

macro_rules! commands {
    ($($group:literal $([$($kind:ident $kind_name:literal $key:tt => $kind_help:literal,)*])? { $($variant:ident $name:literal $defaults:tt $modes:expr => $help:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Command { Show(Kind), $($($variant,)*)* }

        pub const COMMANDS: &[Binding] = &[$($($(
            Binding { command: Command::Show(Kind::$kind), name: $kind_name, defaults: &$key, modes: PANES, group: $group, help: $kind_help },
        )*)? $(
            Binding { command: Command::$variant, name: $name, defaults: &$defaults, modes: $modes, group: $group, help: $help },
        )*)*];
    };
}

commands! {
    "Stage" {
        Resize "resize" ["r"] &[Instances] => "resize: pick a new type",
        StageAdvice "stage-advice" ["A"] &[Instances] => "stage what the advice proposes",
        EditTags "tags" ["t"] RESOURCES => "edit tags",
        MergeTagKeys "merge-tag-keys" ["m"] RESOURCES => "merge tag keys that differ by case or spelling",
        Protect "protect" ["p"] &[Instances, Stacks] => "toggle termination protection",
        ProtectStop "protect-stop" ["P"] &[Instances] => "toggle stop protection",
        Power "power" ["s"] RESOURCES => "start, stop, reboot, relocate, terminate or delete",
        EditVolumes "volumes" ["v"] &[Instances] => "grow a volume, or change its type or speed",
        EditSettings "settings" ["e"] RESOURCES => "edit other settings",
        LaunchLike "launch-like" ["N"] &[Instances] => "launch one more instance like this one",
        Unstage "unstage" ["x"] &[Instances, Stacks, Batch, Settings] => "unstage the row, or the marked rows",
        UnstageAll "unstage-all" ["X"] PANES => "unstage everything",
        OpenFile "open-file" ["O"] PANES => "open a request file or saved plan",
        SaveFile "save-file" ["w"] PANES => "save what is staged as a request file",
        Review "review" ["a"] PANES => "review and apply; during a run, watch it",
    }
    "Find" {
        Filter "filter" ["/"] RESOURCES => "filter the rows",
        Audits "audits" ["f"] RESOURCES => "audits and saved filters",
        Export "export" ["E"] RESOURCES => "export the rows as CSV",
        Mark "mark" ["space"] RESOURCES => "mark the row",
        MarkAll "mark-all" ["*"] RESOURCES => "mark all that the filter shows",
        Sort "sort" ["o"] RESOURCES => "sort by a column",
        Columns "columns" ["C"] RESOURCES => "choose columns",
    }
    "Look" {
        Open "open" ["enter"] &[Instances, Stacks, Batch, History, Tags, Settings, Stack, Run, Pager] => "show details",
        Output "output" ["l"] &[Instances, Stacks, Run] => "show an instance's boot log, or a stack's events",
        Timeline "timeline" ["T"] RESOURCES => "show who changed it, from refit's runs and CloudTrail",
        Jump "jump" ["J"] &[Instances, Stacks] => "go from an instance to its stack, and back",
        Shell "shell" ["S"] &[Instances] => "open a shell through Session Manager",
        Copy "copy" ["Y"] PANES => "copy an id, address, link or command",
        ReadMetrics "read-metrics" ["M"] &[Instances] => "read the metrics that advice needs",
        DetectDrift "detect-drift" ["D"] &[Stacks] => "detect drift of the stack, or the marked stacks",
        Calls "calls" ["L"] PANES => "show recent errors and API calls",
        Refresh "refresh" ["R"] &[Instances, Stacks, Batch, History, Review, Stack, Pager] => "refresh",
    }
    "History" {
        Undo "undo" ["u"] &[Instances, Stacks, Batch, History, Run] => "undo the last run; in History, the selected one",
        FilterRuns "filter-runs" ["/"] &[History] => "filter the runs by resource, person or date",
        Resume "resume" ["r"] &[History] => "resume an unfinished run",
        RollBack "roll-back" ["b"] &[History] => "roll back an unfinished run",
        Abandon "abandon" ["A"] &[History] => "abandon an unfinished run",
    }
    "Go" [
        Instance "instances" ["1"] => "go to instances",
        Stack "stacks" ["2"] => "go to stacks",
        Environment "batch" ["3"] => "go to Batch compute environments",
    ] {
        ShowHistory "history" ["4"] PANES => "go to history",
        ShowAdvice "advice" ["5"] PANES => "go to advice",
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
        NextTab "next-part" ["tab", "right", "l"] &[Stack] => "go to the next tab",
        PreviousTab "previous-part" ["backtab", "left", "h"] &[Stack] => "go to the previous tab",
        EditStack "edit-stack" ["e"] &[Stack] => "edit the stack's parameters and settings",
        Execute "execute" ["E"] &[Stack] => "stage executing the change set",
        Discard "discard" ["d"] &[Stack] => "stage discarding the change set",
    }
    "In the review" {
        Apply "apply" ["y"] &[Review] => "apply the plan",
        NextGroup "next-group" ["tab"] &[Review] => "select the next group of changes",
        PreviousGroup "previous-group" ["backtab"] &[Review] => "select the previous group",
        ToggleGroup "toggle-group" ["space"] &[Review] => "open or close the group",
        UnstageSelected "unstage-selected" ["x"] &[Review] => "unstage the selected group or member",
        LargerBatch "larger-batch" ["+", "="] &[Review] => "resize more at a time",
        SmallerBatch "smaller-batch" ["-"] &[Review] => "resize fewer at a time",
        ToggleDrain "drain" ["d"] &[Review] => "turn draining from load balancers on or off",
        ToggleSnapshots "snapshots" ["s"] &[Review] => "turn snapshots before the changes on or off",
    }
    "During a run" {
        Halt "halt" ["H"] &[Run] => "halt: restore what is in flight, start nothing new",
        Force "force" ["F"] &[Run] => "force a stuck stop",
    }
}

impl Command {
    pub fn works_in(self, mode: Mode) -> bool {
        COMMANDS.iter().any(|binding| binding.command == self && binding.modes.contains(&mode))
    }
}

#[derive(Default)]
pub struct KeyMap {
    keys: BTreeMap<Command, Vec<KeyCombination>>,
}

impl KeyMap {
    pub fn new(overrides: &BTreeMap<String, Keys>) -> Result<Self, Error> {
        let error = |cause: String, hint: &str| {
            Error::bad_input(ErrorCode::Config, "cannot use [keys] in the config").cause(cause).hint(hint)
        };
        let names = || COMMANDS.iter().map(|binding| binding.name);
        if let Some(name) = overrides.keys().find(|name| names().all(|known| known != *name)) {
            let nearest = names().min_by_key(|known| edit_distance(name, known)).unwrap_or_default();
            let hint = format!("did you mean {nearest}? config.example.toml lists them all");
            return Err(error(format!("there is no command {name}"), &hint));
        }
        let mut map = Self::default();
        // These come last, so that their default keys give way to any in the config.
        let (later, first): (Vec<_>, Vec<_>) = COMMANDS
            .iter()
            .partition(|it| ADDED_LATER.contains(&it.command) && !overrides.contains_key(it.name));
        for binding in first.into_iter().chain(later) {
            let chosen = overrides.get(binding.name).map(|keys| keys.names().iter().map(String::as_str));
            for name in chosen.map_or(binding.defaults.to_vec(), Vec::from_iter) {
                let Some(key) = parse(name) else {
                    let hint = "write keys like \"r\", \"R\", \"ctrl-r\", \"space\" or \"f5\"";
                    return Err(error(format!("\"{name}\", given for {}, is not a key", binding.name), hint));
                };
                if let Some(other) = map.conflict(binding, key) {
                    // A config may have taken this command's default key before the command existed.
                    if ADDED_LATER.contains(&binding.command) && !overrides.contains_key(binding.name) {
                        continue;
                    }
                    let cause = format!("{name} is the key of both {other} and {}", binding.name);
                    return Err(error(cause, "give one of them another key, or [] for none"));
                }
                map.keys.entry(binding.command).or_default().push(key);
            }
        }
        Ok(map)
    }

    /// The name of whatever already uses `key` in a mode where `binding` works.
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
        if binding.modes.contains(&Review) && key.as_letter().is_some_and(|letter| letter.is_ascii_digit()) {
            return Some("accepting a risk in the review, which is fixed,");
        }
        let clashes = |other: &&Binding| {
            // With one key for both, a double press would apply a plan unread.
            let in_a_row = [other.command, binding.command] == [Command::Review, Command::Apply];
            let shares_a_mode = other.modes.iter().any(|it| binding.modes.contains(it));
            in_a_row || (other.command != binding.command && shares_a_mode)
        };
        let mut others = COMMANDS.iter().filter(clashes);
        others.find(|other| self.keys_of(other.command).contains(&key)).map(|other| other.name)
    }

    fn keys_of(&self, command: Command) -> &[KeyCombination] {
        self.keys.get(&command).map_or(&[], Vec::as_slice)
    }

    pub fn command(&self, mode: Mode, event: KeyEvent) -> Option<Command> {
        self.bindings(event).find(|binding| binding.modes.contains(&mode)).map(|binding| binding.command)
    }

    /// The key's bindings in all modes.
    pub fn bindings(&self, event: KeyEvent) -> impl Iterator<Item = &'static Binding> {
        let key = normalize(event);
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

/// Terminals differ on whether `?` comes with shift, so shift is ignored on anything but a letter.
fn normalize(mut event: KeyEvent) -> KeyCombination {
    if matches!(event.code, KeyCode::Char(letter) if !letter.is_ascii_alphabetic()) {
        event.modifiers.remove(KeyModifiers::SHIFT);
    }
    event.into()
}

fn parse(name: &str) -> Option<KeyCombination> {
    // A lone character keeps its case, which the parser would fold.
    match name.parse::<char>() {
        Ok(letter) => Some(normalize(KeyCode::Char(letter).into())),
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
