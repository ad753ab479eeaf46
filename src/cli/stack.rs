//! The verbs that only stacks have: their arguments, their requests, and `refit stack`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Context, args::Confirm};
use crate::{
    model::{
        Edit, Entry, Known, Lookup, Origin, Parameter, Problem, Read, ResourceChange, ResourceKey, Selector,
        Stack, StackEdit, StackResource, Target, Template, Waiting, Withheld,
    },
    render::{self, Line, Tone, stack::Part},
    store::request_file::stack_inputs,
};

#[derive(Debug, clap::Args)]
pub struct Show {
    /// The stack's name or id
    name: String,
    /// What to show; drift runs a detection, and waits for it
    #[arg(default_value = "overview")]
    part: Part,
    /// Show what this waiting change set would do
    #[arg(long, value_name = "NAME")]
    change_set: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Deploy {
    /// The stack; given a template, one that does not exist is created
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// A template file, or the https URL of one in S3
    #[arg(long, value_name = "FILE")]
    template: Option<String>,
    /// Set a parameter; the others keep their values
    #[arg(long, value_name = "KEY=VALUE")]
    parameter: Vec<String>,
    /// Set a secret parameter from an environment variable
    #[arg(long, value_name = "KEY=VARIABLE")]
    secret: Vec<String>,
    /// Parameters as JSON, in any of the AWS CLI's shapes
    #[arg(long, value_name = "FILE")]
    parameters_file: Option<PathBuf>,
    /// Leave a change set for review instead of executing it
    #[arg(long)]
    for_review: bool,
    /// The name of the change set
    #[arg(long, value_name = "NAME")]
    change_set: Option<String>,
    #[command(flatten)]
    pub confirm: Confirm,
}

#[derive(Debug, clap::Args)]
pub struct OnChangeSet {
    /// The stack's name or id
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// The change set's name or id
    #[arg(long, value_name = "NAME")]
    change_set: String,
    #[command(flatten)]
    pub confirm: Confirm,
}

impl Deploy {
    pub fn entry(self) -> Result<Entry, Problem> {
        let mut wish = StackEdit {
            for_review: self.for_review,
            change_set_name: self.change_set,
            ..StackEdit::default()
        };
        wish.template = match self.template {
            Some(url) if url.contains("://") && !url.starts_with("file://") => Some(Template::Url(url)),
            path => {
                path.map(|path| stack_inputs::template(stack_inputs::local(path.as_ref()))).transpose()?
            }
        };
        let mut given = Vec::new();
        for text in &self.parameter {
            // Not left to clap, whose message would quote what may be a secret.
            let no_key =
                || Problem::bad_input("arguments", "a --parameter has no =").hint("write it as KEY=VALUE");
            let (key, value) = text.split_once('=').ok_or_else(no_key)?;
            given.push((key.to_owned(), Withheld::new(Origin::Typed, value)));
        }
        for text in &self.secret {
            // What stands for the variable is the secret itself after a slip such as KEY=$VARIABLE.
            let slip = |message: String| {
                Problem::bad_input("secret", message)
                    .hint("write it as KEY=VARIABLE, with the name of an exported variable: no $, and not its value")
            };
            let (key, variable) = text.split_once('=').ok_or_else(|| slip("a --secret has no =".into()))?;
            let value = stack_inputs::reread(&Origin::Variable(variable.to_owned())).map_err(|_| {
                slip(format!("the variable that --secret names for {key} is not set, or is empty"))
            })?;
            given.push((key.to_owned(), value));
        }
        for (key, value) in given {
            if wish.parameters.insert(key.clone(), Parameter::Withheld(value)).is_some() {
                return Err(Problem::bad_input("arguments", format!("parameter {key} is given twice"))
                    .hint("keep one"));
            }
        }
        for (key, value) in self
            .parameters_file
            .as_deref()
            .map(stack_inputs::local)
            .map(stack_inputs::parameters)
            .transpose()?
            .into_iter()
            .flatten()
        {
            wish.parameters.entry(key).or_insert(value);
        }
        if wish.template.is_none() && wish.parameters.is_empty() {
            let problem = Problem::bad_input("arguments", "nothing to deploy was given");
            return Err(problem.hint("add --template, --parameter, --secret or --parameters-file"));
        }
        Ok(Entry::new(Target::Stack(self.stack), Edit { stack: wish, ..Edit::default() }))
    }
}

impl OnChangeSet {
    pub fn entry(self, wish: fn(String) -> Waiting) -> Entry {
        let stack = StackEdit { waiting: Some(wish(self.change_set)), ..StackEdit::default() };
        let selector = Selector { stacks: vec![self.stack], ..Selector::default() };
        Entry::new(Target::Matching(selector), Edit { stack, ..Edit::default() })
    }
}

pub(super) async fn show(context: &mut Context, show: Show) -> Result<(), Problem> {
    let session = context.connect(true).await?;
    let survey = async { Ok(session.observe(|lookup| survey(&show, lookup)).await) };
    let (found, observation) = context.interrupts.cancelling(survey).await?;
    let (key, lines, details) = found?;
    let lookup = observation.lookup();
    context.document.set_resources(Vec::from_iter(lookup.resource(&key).value().flatten().cloned()), &lookup);
    context.document.set_stack_details(details);
    let is_template = show.part == Part::Template && show.change_set.is_none();
    match lookup
        .template(&key, None)
        .value()
        .filter(|_| is_template && context.output.format == super::Format::Table)
    {
        // Unwrapped and with its tabs, so that it can be saved and deployed again.
        Some(text) => {
            let safe =
                |line: &str| line.split('\t').map(render::visible).collect::<Vec<_>>().join("\t") + "\n";
            context.output.result_text(&text.lines().map(safe).collect::<String>());
        }
        None if lines.is_empty() => context.output.say(&[Line::of(Tone::Dim, "There are none.")]),
        None => context.output.result(&lines),
    }
    Ok(())
}

/// The lines to print, and the keys to add to the stack in JSON.
fn survey(show: &Show, lookup: &Lookup<'_>) -> Result<(ResourceKey, Vec<Line>, Value), Problem> {
    let missing = |what: String, hint: &str| Problem::failed("no-match", what).hint(hint);
    let found = needed(lookup.listing(Read::StackNamed(show.name.clone())), &show.name)?;
    let no_stack =
        || missing(format!("there is no stack {}", show.name), "`refit list stacks` shows what is there");
    let stack = found.and_then(|found| found.first()?.stack()).ok_or_else(no_stack)?;
    let Some(name) = &show.change_set else {
        let rows = needed(render::stack::part(show.part, stack, lookup), &show.name)?.unwrap_or_default();
        let lines = rows.into_iter().map(|(line, _)| line).collect();
        return Ok((stack.key.clone(), lines, details(show.part, stack, lookup).unwrap_or_default()));
    };
    let lines = needed(render::stack::change_set(stack, name, lookup), &show.name)?.flatten();
    let hint = format!("`refit stack {} change-sets` lists those that are", stack.name);
    let (lines, set) = (lines.zip(lookup.change_set(&stack.key, name).value().flatten()))
        .ok_or_else(|| missing(format!("no change set {name} is waiting"), &hint))?;
    let mut changes = set.changes.clone();
    ResourceChange::conceal(&mut changes, &stack.no_echo().cloned().collect(), &[]);
    let set = json!({ "change_set_name": set.name, "status": set.status, "fields": set.against(stack), "resource_changes": changes });
    Ok((stack.key.clone(), lines, json!({ "change_set": set })))
}

fn needed<T>(known: Known<'_, T>, stack: &str) -> Result<Option<T>, Problem> {
    match known {
        Known::Failed(fault) => Err(fault.problem(&format!("read stack {stack}"))),
        known => Ok(known.value()),
    }
}

fn details(part: Part, stack: &Stack, lookup: &Lookup<'_>) -> Option<Value> {
    let key = &stack.key;
    let resource = |it: &StackResource| {
        json!({
            "logical_resource_id": it.logical_id, "physical_resource_id": it.physical_id, "resource_type": it.resource_type,
            "resource_status": it.status, "resource_status_reason": it.reason,
        })
    };
    Some(match part {
        Part::Overview | Part::Parameters => return None,
        Part::Outputs => {
            json!({ "outputs": Value::from_iter(stack.outputs.iter().map(|it| (it.key.clone(), it.value.clone()))) })
        }
        Part::Resources => {
            json!({ "resources": Value::from_iter(lookup.stack_resources(key).value()?.iter().map(resource)) })
        }
        Part::Events => {
            let events = lookup.stack_events(key).value()?.iter().map(|event| {
                let mut entry = resource(&event.resource);
                entry["timestamp"] = json!(event.at);
                entry
            });
            json!({ "events": Value::from_iter(events) })
        }
        Part::Template => json!({ "template_body": lookup.template(key, None).value()? }),
        Part::ChangeSets => {
            let sets = lookup.change_sets(key).value()?.iter().map(|it| {
                json!({
                    "change_set_name": it.name, "change_set_id": it.id, "description": it.description, "creation_time": it.created,
                    "status": it.status, "status_reason": it.reason, "execution_status": it.execution,
                })
            });
            json!({ "change_sets": Value::from_iter(sets) })
        }
        Part::Drift => {
            let drift = lookup.drift(key).value()?;
            let resources = drift.resources.iter().map(|it| {
                let differences = (it.differences.iter())
                    .map(|it| json!({ "property_path": it.path, "expected_value": it.expected, "actual_value": it.actual }));
                json!({
                    "logical_resource_id": it.logical_id, "resource_type": it.resource_type, "stack_resource_drift_status": it.status,
                    "property_differences": Value::from_iter(differences),
                })
            });
            json!({ "drift": { "status": drift.status, "incomplete": drift.incomplete, "resources": Value::from_iter(resources) } })
        }
    })
}
