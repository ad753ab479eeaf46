//! One resource's change, as DescribeChangeSet shows it.

use super::difference::Change;
use crate::sim::{fleet::Resource, wire::Xml};

pub fn write_change(xml: &mut Xml, change: &Change, with_values: bool) {
    xml.text("LogicalResourceId", &change.resource.logical_id);
    xml.text("ResourceType", &change.resource.kind);
    match (&change.before, &change.after) {
        (None, _) => {
            xml.text("Action", "Add");
            // AWS can say this of a resource that does not exist yet.
            let is_fixed =
                change.resource.properties.keys().any(|property| change.recreation(property) == "Always");
            xml.optional("Replacement", is_fixed.then_some("True"));
        }
        (Some(before), None) => {
            xml.text("Action", "Remove");
            xml.text("PolicyAction", before.deletion_policy.as_deref().unwrap_or("Delete"));
        }
        (Some(before), Some(after)) => {
            xml.text("Action", "Modify");
            write_replacement(xml, change, after);
            write_details(xml, change, [before, after], with_values);
        }
    }
}

fn write_replacement(xml: &mut Xml, change: &Change, after: &Resource) {
    if change.replaces() {
        let policy = after.replace_policy.as_deref().unwrap_or("Delete");
        xml.text("Replacement", "True");
        xml.text("PolicyAction", format_args!("ReplaceAnd{policy}"));
    } else if change.properties.iter().any(|property| change.recreation(property) == "Conditionally") {
        xml.text("Replacement", "Conditional");
    } else {
        xml.text("Replacement", "False");
    }
}

/// Values that come from NoEcho parameters are in the clear, since AWS does not promise otherwise.
fn write_details(xml: &mut Xml, change: &Change, [before, after]: [&Resource; 2], with_values: bool) {
    let mut details = Vec::from_iter(change.retagged.then_some((None, None)));
    for property in &change.properties {
        let causes = after.causes.get(property).into_iter().flatten().map(Some);
        details.extend(causes.chain([None]).map(|cause| (Some(property), cause)));
    }
    xml.members("Details", details, |xml, (property, cause)| {
        xml.text("ChangeSource", if cause.is_some() { "ParameterReference" } else { "DirectModification" });
        xml.optional("CausingEntity", cause);
        xml.element("Target", |xml| {
            xml.text("Attribute", if property.is_some() { "Properties" } else { "Tags" });
            xml.optional("Name", property);
            xml.text("RequiresRecreation", property.map_or("Never", |it| change.recreation(it)));
            if let Some(property) = property.filter(|_| with_values) {
                xml.text("Path", format!("/Properties/{property}"));
                xml.optional("BeforeValue", before.properties.get(property));
                xml.optional("AfterValue", after.properties.get(property));
            }
        });
    });
}
