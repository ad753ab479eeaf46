//! The palette: every command of the panes, found by name.

use super::{Item, Menu};
use crate::console::{
    dialog::Intent,
    keymap::{Binding, COMMANDS, Command},
};

pub fn palette() -> Menu {
    let menu = Menu::searched("Commands", |_, app| {
        let offered = COMMANDS.iter().filter(|it| it.is_for_a_pane() && it.group != "Move");
        let offered = offered.filter(|it| !matches!(it.command, Command::Palette | Command::Back));
        let item = |it: &Binding| {
            Item::new(it.help, Intent::Command(it.command))
                .lead(app.scene.keys.label(it.command))
                .also_found_by(format!("{},{}", it.name, synonyms(it.command)))
        };
        offered.map(item).collect()
    });
    Menu { fuzzy: true, ..menu }
}

fn synonyms(command: Command) -> &'static str {
    match command {
        Command::Protect | Command::ProtectStop => "unprotect",
        Command::Resize => "type",
        Command::Power => "restart,delete,kill",
        Command::Timeline => "blame,history",
        Command::Output => "logs",
        Command::Calls => "logs,debug",
        Command::Shell => "ssh,ssm,exec",
        Command::Switch => "ctx,account",
        Command::Open => "describe",
        Command::Copy => "yank",
        Command::LaunchLike => "clone,duplicate,new",
        Command::Export => "csv,spreadsheet",
        Command::Quit => "exit",
        _ => "",
    }
}
