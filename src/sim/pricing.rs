//! The Price List API: on-demand rates for the catalogue's types. The rates are illustrative.

use serde_json::{Map, Value, json};

use super::{
    Fleet, Platform,
    catalogue::{self, InstanceType},
    fleet::fingerprint,
    volume_pricing,
    wire::{Answer, Paging, Refusal, Request, refuse_if},
};

const PAGING: Paging = Paging { parameter: Some("MaxResults"), allowed: 1..=100, default: 100 };
const TENANCIES: [&str; 2] = ["Dedicated", "Shared"];
/// The free one comes first, so that a caller who forgets this filter finds out.
const CAPACITY_STATUSES: [&str; 3] = [ALLOCATED, "UnusedCapacityReservation", "Used"];
const ALLOCATED: &str = "AllocatedCapacityReservation";

struct Product<'a> {
    spec: &'static InstanceType,
    platform: Platform,
    tenancy: &'static str,
    capacity_status: &'static str,
    region: &'a str,
}

/// There are thousands of instance products, so only those on the page are written out.
enum Listed<'a> {
    Instance(Product<'a>),
    Volume(String),
}

pub fn get_products(request: &Request, fleet: &Fleet) -> Answer {
    // GovCloud has no endpoint of its own, and the others do not know its credentials.
    let message = "The security token included in the request is invalid.";
    refuse_if(fleet.region.starts_with("us-gov-"), "UnrecognizedClientException", message)?;
    let on_sale = if request.require("ServiceCode")? == "AmazonEC2" { catalogue::all() } else { &[] };
    let terms = terms(request)?;
    let region =
        terms.iter().find(|(field, _)| *field == "regionCode").map_or(&*fleet.region, |(_, value)| value);
    let all = on_sale.iter().flat_map(|spec| products(spec, region));
    let matching = all.filter(|product| terms.iter().all(|term| product.matches(term)));
    let volumes = if on_sale.is_empty() { Vec::new() } else { volume_pricing::documents(&terms, region) };
    let page = PAGING.page(
        request,
        fleet,
        matching.map(Listed::Instance).chain(volumes.into_iter().map(Listed::Volume)),
    )?;
    let document = |item| match item {
        Listed::Instance(product) => product.document(),
        Listed::Volume(document) => document,
    };
    let price_list: Vec<String> = page.items.into_iter().map(document).collect();
    let mut body = json!({ "FormatVersion": "aws_v1", "PriceList": price_list });
    if let Some(token) = page.next_token {
        body["NextToken"] = token.into();
    }
    Ok(body.to_string().into_bytes())
}

/// A field and the value it must have, both in any case.
type Term<'a> = (&'a str, &'a str);

fn terms(request: &Request) -> Result<Vec<Term<'_>>, Refusal> {
    let term = |entry: &String| {
        let part = |name| request.require(&format!("{entry}.{name}"));
        match part("Type")? {
            "TERM_MATCH" | "EQUALS" => Ok((part("Field")?, part("Value")?)),
            other => Err(request.invalid(format!("The simulator has no filter type {other}"))),
        }
    };
    request.entries("Filters").iter().map(term).collect()
}

fn products<'a>(spec: &'static InstanceType, region: &'a str) -> impl Iterator<Item = Product<'a>> {
    let is_sold =
        move |platform: &Platform| *platform != Platform::Windows || !spec.architectures.has("arm64");
    let platforms = Platform::ALL.into_iter().filter(is_sold);
    let offers = platforms.flat_map(|platform| TENANCIES.map(|tenancy| (platform, tenancy)));
    offers.flat_map(move |(platform, tenancy)| {
        CAPACITY_STATUSES.map(|capacity_status| Product { spec, platform, tenancy, capacity_status, region })
    })
}

impl Product<'_> {
    fn attributes(&self) -> [(&'static str, &str); 11] {
        let operating_system = match self.platform {
            Platform::Linux => "Linux",
            Platform::Rhel => "RHEL",
            Platform::Windows => "Windows",
        };
        [
            ("instanceType", &self.spec.name),
            ("operation", self.platform.usage_operation()),
            ("operatingSystem", operating_system),
            ("tenancy", self.tenancy),
            ("capacitystatus", self.capacity_status),
            ("regionCode", self.region),
            ("marketoption", "OnDemand"),
            ("preInstalledSw", "NA"),
            ("licenseModel", "No License required"),
            ("productFamily", "Compute Instance"),
            ("servicecode", "AmazonEC2"),
        ]
    }

    fn matches(&self, (field, wanted): &Term) -> bool {
        self.attributes()
            .iter()
            .any(|(name, value)| name.eq_ignore_ascii_case(field) && value.eq_ignore_ascii_case(wanted))
    }

    fn hourly_rate(&self) -> f64 {
        if self.capacity_status == ALLOCATED {
            return 0.0;
        }
        let licence_per_vcpu = match self.platform {
            Platform::Linux => 0.0,
            Platform::Rhel => 0.0144,
            Platform::Windows if self.spec.features.has("burstable") => 0.0092,
            Platform::Windows => 0.046,
        };
        let premium = if self.tenancy == "Shared" { 1.0 } else { 1.1 };
        self.spec.price * premium + licence_per_vcpu * f64::from(self.spec.vcpus())
    }

    /// Each entry of a price list is a JSON document in a string.
    fn document(&self) -> String {
        let attributes = self.attributes();
        let identity = attributes.map(|(_, value)| value).concat();
        let sku = format!("{:016X}", fingerprint(&identity, 0));
        let offer = format!("{sku}.JRTCKXETXF");
        let rate_code = format!("{offer}.6YS6EN2CT7");
        let attributes: Map<String, Value> =
            attributes.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        let dimension = json!({
            "rateCode": rate_code,
            "unit": "Hrs",
            "beginRange": "0",
            "endRange": "Inf",
            "pricePerUnit": { "USD": format!("{:.10}", self.hourly_rate()) },
        });
        json!({
            "serviceCode": "AmazonEC2",
            "product": { "productFamily": "Compute Instance", "sku": sku, "attributes": attributes },
            "terms": { "OnDemand": { offer: { "sku": sku, "priceDimensions": { rate_code: dimension } } } },
        })
        .to_string()
    }
}
