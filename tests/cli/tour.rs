//! docs/tour.md, followed to the letter against the demo.

use super::{blocks, sandbox};
use crate::support::{Sandbox, key};

const TOUR: &str = include_str!("../../docs/tour.md");

fn quoted(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A `…` in what the tour shows stands for any text.
fn follow(sandbox: &Sandbox, step: &str) {
    let (command, shown) = step.split_once('\n').unwrap();
    let refused = shown.lines().any(|line| line.starts_with("error: "));
    let ran = sandbox.run(command.strip_prefix("refit ").unwrap()).exits(if refused { 3 } else { 0 });
    let printed = words(&ran.to_string());
    for part in shown.lines().flat_map(|line| line.split('…')) {
        assert!(printed.contains(&words(part)), "{command} does not print {part:?}\n{ran}");
    }
}

#[test]
fn the_commands_of_the_tour_print_what_it_shows() {
    let sandbox = sandbox();
    sandbox.write("tour.toml", blocks(TOUR, "toml")[0]);
    let steps: Vec<_> =
        blocks(TOUR, "console").into_iter().flat_map(|block| block.split("$ ").skip(1)).collect();
    assert!(steps.len() > 5);
    steps.into_iter().for_each(|step| follow(&sandbox, step));
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn the_keys_of_the_tour_lead_to_what_it_shows() {
    let sandbox = sandbox();
    let mut terminal = sandbox.terminal(blocks(TOUR, "sh")[0].trim().strip_prefix("refit ").unwrap(), 80, 24);
    terminal.wait_for("api-1");
    let rows: Vec<_> = TOUR.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(rows.len() > 5);
    for row in rows {
        let cells: Vec<_> = row.split('|').collect();
        for keys in quoted(cells[1]) {
            terminal.send(match keys {
                "Enter" => key::ENTER,
                "Esc" => key::ESC,
                text => text,
            });
        }
        quoted(cells[3]).for_each(|shown| _ = terminal.wait_for(shown));
    }
    terminal.exits(0);
    let web = &sandbox.run("--demo list --name web-1 --protection -o json").json()["instances"][0];
    assert_eq!((&web["instance_type"], &web["disable_api_termination"]), (&"t3.small".into(), &false.into()));
}
