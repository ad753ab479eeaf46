//! Resizes that go through the stack which owns the instance.

mod groups;
mod instances;
mod recovery;
mod templates;

use refit::{
    model::{Change, Code, Edit, Request},
    render::{self, Line},
};

use super::{
    account::Account,
    requests::{NEW, consent, named, resize},
};

/// `web-1` and `web-2` share the parameter `Size`. `web-3` has a type of its own.
const SHARED: &str = "Parameters:
  Size: {Type: String, Default: t3.small}
Resources:
  A:
    Type: AWS::EC2::Instance
    Properties:
      InstanceType: !Ref Size
  B:
    Type: AWS::EC2::Instance
    Properties:
      InstanceType: !Ref Size
  C:
    Type: AWS::EC2::Instance
    Properties:
      InstanceType: t3.small
";

/// The stack `app`, and its instances `web-1`, `web-2` and so on, each with these keys.
fn fleet(template: &str, instances: &[&str]) -> String {
    let table = |(index, keys): (usize, &&str)| {
        format!("[[instance]]\nname = 'web-{}'\nstack = 'app'\n{}\n", index + 1, keys.replace("; ", "\n"))
    };
    let tables: String = instances.iter().enumerate().map(table).collect();
    format!("{tables}[[stack]]\nname = 'app'\ntemplate = '''\n{template}'''\n")
}

async fn shared(instances: [&str; 3]) -> Account {
    Account::new(&fleet(SHARED, &instances)).await
}

fn through_owner(new_type: &str) -> Edit {
    let mut edit = resize(new_type);
    edit.instance.through_owner = true;
    edit
}

fn first_one() -> Request {
    named("web-1", through_owner(NEW))
}

fn both(mut one: Request, other: Request) -> Request {
    one.entries.extend(other.entries);
    one
}

fn size(account: &Account) -> String {
    account.sim.stack("app").unwrap().parameters["Size"].clone()
}

fn risks(change: &Change) -> Vec<Code> {
    let mut risks: Vec<_> = change.risks().collect();
    risks.dedup();
    risks
}

/// The preview, with runs of spaces closed up.
async fn diff(account: &Account, request: &Request) -> String {
    let plan = account.preview(request).await.plan;
    let lines =
        render::diff::plan(account.session.identity(), &plan, &consent(), render::diff::Layout::Grouped);
    lines
        .iter()
        .map(Line::text)
        .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
        .collect()
}

fn executions(account: &Account) -> usize {
    account.calls("ExecuteChangeSet").len()
}
