//! `list --columns`.

use refit::sim::{Fault, Rule};

use super::{WEB_1, sandbox};
use crate::support::Sandbox;

#[test]
fn chosen_columns_come_in_order_under_the_names_of_the_csv() {
    let sandbox = sandbox();
    let line = "list --name web-1 --columns ID,tag:Env,stop-protected,monthly,age,checks,tag:None";
    let csv = sandbox.run(&format!("{line} -o csv")).exits(0).stdout;
    let rows: Vec<Vec<_>> = csv.lines().map(|row| row.split(',').collect()).collect();
    assert_eq!(rows[0], ["id", "tag:Env", "stop_protected", "monthly", "age", "checks", "tag:None"]);
    assert_eq!([&rows[1][..3], &rows[1][5..]].concat(), [WEB_1, "prod", "no", "ok", ""]);
    assert!((10.0..25.0).contains(&rows[1][3].parse::<f64>().unwrap()), "{csv}");
    assert!(matches!(rows[1][4], "89" | "90"), "{csv}");
    sandbox.run(line).exits(0).prints("Env   STOP PROTECTED");
    sandbox.run("list --columns nmae").exits(2).says("did you mean name?");
    sandbox.run("list --columns id -o json").exits(2);
}

#[test]
fn a_cell_that_cannot_be_read_is_unknown_and_a_warning_says_why() {
    let sandbox = sandbox();
    sandbox.sim().inject(Rule::on("GetProducts", Fault::Deny));
    let listed = sandbox.run("list --name db --columns name,price,cpu -o csv").exits(0);
    assert_eq!(listed.says("is denied").says("refit advise").stdout, "name,price,cpu\ndb,unknown,unknown\n");
}

#[test]
fn tags_stay_text_in_a_spreadsheet() {
    let sandbox = Sandbox::new("instance = [{ name = 'a', tags = { F = '=1+1', N = '007' } }]");
    assert_eq!(sandbox.run("list --columns tag:F,tag:N -o csv").exits(0).stdout, "tag:F,tag:N\n'=1+1,'007\n");
}
