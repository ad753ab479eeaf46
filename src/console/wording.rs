//! Words each suggestion of a remedy as the key that does it.
#![deny(clippy::wildcard_enum_match_arm)]

use super::keymap::{Command, KeyMap};
use crate::model::{Code, Protection, Suggestion};
use crate::render::{Flags, Wording};

pub struct KeyWording<'a> {
    pub keys: &'a KeyMap,
    /// For what no key does.
    pub flags: Flags,
}

impl Wording for KeyWording<'_> {
    fn suggestion(&self, suggestion: &Suggestion) -> String {
        use Suggestion::*;
        let key = |command| format!("[{}]", self.keys.label(command));
        let in_history = |command| format!("{} in History", key(command));
        let on_row = |command| format!("{} on its row", key(command));
        match suggestion {
            Resume(_) | TakeOver(_) => in_history(Command::Resume),
            RollBack(_) => in_history(Command::RollBack),
            Abandon(_) => in_history(Command::Abandon),
            Undo(_) => in_history(Command::Undo),
            History(_) => format!("History {}", key(Command::ShowHistory)),
            InRegion(it, region) => {
                format!("{}, after {} opens {region},", self.suggestion(it), key(Command::Switch))
            }
            Start(_) | AlsoStart | DeleteStack(_) => on_row(Command::Power),
            StartOnAnotherType(_) => format!("{} and then {}", key(Command::Resize), key(Command::Power)),
            ConsoleOutput(_) | StackEvents(_) => on_row(Command::Output),
            Unprotect(_, _, Protection::Termination) => on_row(Command::Protect),
            Unprotect(_, _, Protection::Stop) => on_row(Command::ProtectStop),
            ShowChangeSet(..) => format!("the change sets tab, under {},", on_row(Command::Open)),
            ExecuteChangeSet(..) => format!("{} on the change set", key(Command::Execute)),
            DiscardChangeSet(..) => format!("{} on the change set", key(Command::Discard)),
            Template(_) | Parameter => on_row(Command::EditSettings),
            Allow(risks) if risks.contains(&Code::ForceStop) => {
                format!("{} during the run", key(Command::Force))
            }
            Allow(_) => "the risk's number in the review".into(),
            SkipBlocked => key(Command::Apply),
            Drain | NoDrain => format!("{} in the review", key(Command::ToggleDrain)),
            ThroughOwner => on_row(Command::Resize),
            NoRollback => "rollback = false in the config".into(),
            ChooseProfile | ChooseRegion | ChooseRegions(_) => key(Command::Switch),
            List | Confirm(_) | Select(_) | SelectInstancesOfStack | Refit(_) | Aws(_) => {
                self.flags.suggestion(suggestion)
            }
        }
    }
}
