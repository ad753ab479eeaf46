//! The console in a pseudo-terminal, from the first key to the change in the emulator.

use super::account::Account;
use crate::support::key;

#[test]
#[ignore = "needs .ci/emulators"]
fn an_instance_is_protected_and_resized_with_no_write_before_y() {
    let account = Account::on_moto();
    let [bystander, id] = ["db", "web-1"].map(|name| account.launch(name, "t3.small", &[]));
    let mut terminal = account.sandbox.terminal("", 140, 40);
    terminal.wait_for(&id);
    for keys in ["/", "web-1", key::ENTER, "p", "r", "t3.large", key::ENTER, "a"] {
        terminal.send(keys);
    }
    terminal.wait_for("y apply").wait_for("t3.small → t3.large");
    account.assert_no_writes();

    terminal.send("y").wait_for("1 applied");
    assert_eq!(account.type_and_state(&id), "t3.large running");
    assert_eq!(account.protection(&id), [true, false]);
    assert_eq!(account.type_and_state(&bystander), "t3.small running");
    assert_eq!(account.protection(&bystander), [false, false]);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn a_stack_has_its_protection_toggled_on_and_off() {
    let account = Account::on_ministack();
    account.create_stack("billing");
    for (writes, protected) in [(0, true), (1, false)] {
        let mut terminal = account.sandbox.terminal("", 140, 40);
        terminal.wait_for("Stacks").send("2").wait_for("billing").send("p").send("a").wait_for("y apply");
        assert_eq!(account.wiretap.writes().len(), writes);
        terminal.send("y").wait_for("1 applied");
        assert_eq!(account.stack_is_protected("billing"), protected);
    }
}
