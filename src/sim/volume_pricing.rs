//! The Price List API's products for EBS. The rates are illustrative.

use serde_json::{Value, json};

use super::fleet::fingerprint;

/// Each with its family, volume type, group, unit and rate.
const PRODUCTS: [(&str, &str, &str, &str, f64); 14] = [
    ("Storage", "gp2", "", "GB-Mo", 0.11),
    ("Storage", "gp3", "", "GB-Mo", 0.088),
    ("Storage", "io1", "", "GB-Mo", 0.138),
    ("Storage", "io2", "", "GB-month", 0.138),
    ("Storage", "st1", "", "GB-Mo", 0.05),
    ("Storage", "sc1", "", "GB-Mo", 0.0168),
    ("Storage", "standard", "", "GB-Mo", 0.055),
    ("System Operation", "gp3", "EBS IOPS", "IOPS-Mo", 0.0055),
    ("System Operation", "io1", "EBS IOPS", "IOPS-Mo", 0.072),
    ("System Operation", "io2", "EBS IOPS", "IOPS-Mo", 0.072),
    ("System Operation", "io2", "EBS IOPS Tier 2", "IOPS-Mo", 0.0504),
    ("System Operation", "io2", "EBS IOPS Tier 3", "IOPS-Mo", 0.03528),
    ("System Operation", "standard", "EBS I/O Requests", "IOs", 0.000_000_055),
    ("Provisioned Throughput", "gp3", "EBS Throughput", "GiBps-mo", 45.056),
];

/// The documents of the products that have every term's value in its field.
pub fn documents(terms: &[(&str, &str)], region: &str) -> Vec<String> {
    let products = PRODUCTS.into_iter().filter_map(|(family, volume_type, group, unit, rate)| {
        let attributes = json!({
            "productFamily": family, "volumeApiName": volume_type, "group": group,
            "regionCode": region, "locationType": "AWS Region", "servicecode": "AmazonEC2",
        });
        let has = |(field, wanted): &(&str, &str)| {
            attributes[field].as_str().is_some_and(|it| it.eq_ignore_ascii_case(wanted))
        };
        terms.iter().all(has).then(|| document(family, &attributes, unit, rate))
    });
    products.collect()
}

fn document(family: &str, attributes: &Value, unit: &str, rate: f64) -> String {
    let sku = format!("{:016X}", fingerprint(&attributes.to_string(), 0));
    let offer = format!("{sku}.JRTCKXETXF");
    let rate_code = format!("{offer}.6YS6EN2CT7");
    let dimension =
        json!({ "rateCode": rate_code, "unit": unit, "pricePerUnit": { "USD": format!("{rate:.10}") } });
    json!({
        "serviceCode": "AmazonEC2",
        "product": { "productFamily": family, "sku": sku, "attributes": attributes },
        "terms": { "OnDemand": { offer: { "sku": sku, "priceDimensions": { rate_code: dimension } } } },
    })
    .to_string()
}
