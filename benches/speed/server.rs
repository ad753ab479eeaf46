//! Serves replies on loopback from text made beforehand, so that the server is not what is measured.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use crate::support::http::HttpRequest;

const ROLES: [&str; 7] = ["web", "api", "worker", "cache", "search", "ingest", "render"];
const TYPES: [&str; 5] = ["t3.small", "m7i.large", "c6i.xlarge", "r6i.2xlarge", "t3.large"];
pub const REGIONS: usize = 17;
/// The tag `Shard` has this many values, evenly.
pub const SHARDS: usize = 20;

struct Fleet {
    /// Every instance's XML, and where each begins.
    xml: String,
    starts: Vec<usize>,
    latency: Duration,
}

/// Gives the endpoint, and the bytes of XML an instance. Every region of every account has the
/// same fleet, and the account is the last 12 characters of the access key.
pub fn serve(instances: usize, latency: Duration) -> (String, usize) {
    let mut fleet = Fleet { xml: String::new(), starts: vec![0], latency };
    for number in 0..instances {
        let scattered = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let values = [
            ("{id}", format!("{scattered:016x}")),
            ("{ip}", format!("10.{}.{}.{}", number >> 16, (number >> 8) & 255, number & 255)),
            ("{type}", TYPES[number % TYPES.len()].into()),
            ("{role}", ROLES[number % ROLES.len()].into()),
            ("{number}", (scattered >> 44).to_string()),
            ("{shard}", (number % SHARDS).to_string()),
        ];
        fleet.xml += &values
            .iter()
            .fold(include_str!("instance.xml").to_owned(), |xml, (name, value)| xml.replace(name, value));
        fleet.starts.push(fleet.xml.len());
    }
    let size = fleet.xml.len() / instances;
    let (listener, fleet) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(fleet));
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (stream, fleet) in listener.incoming().flatten().zip(std::iter::repeat(fleet)) {
            thread::spawn(move || converse(stream, &fleet));
        }
    });
    (endpoint, size)
}

fn converse(mut stream: TcpStream, fleet: &Fleet) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    while let Some(request) = HttpRequest::read(&mut reader) {
        let key = request.access_key().unwrap();
        thread::sleep(fleet.latency);
        let Reply { status, open, items, close } = answer(&request.params, &key[key.len() - 12..], fleet);
        let length = open.len() + items.len() + close.len();
        let head = format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{open}");
        [&head, items, &close].iter().try_for_each(|part| stream.write_all(part.as_bytes()))?;
    }
    Ok(())
}

/// The body is in three parts, so that a page of instances is sent without being copied.
struct Reply<'a> {
    status: &'static str,
    open: String,
    items: &'a str,
    close: String,
}

fn answer<'a>(params: &BTreeMap<String, String>, account: &str, fleet: &'a Fleet) -> Reply<'a> {
    let param = |name: &str| params.get(name).map_or("", String::as_str);
    let action = param("Action");
    let (mut items, mut close) = ("", String::new());
    let open = match action {
        "GetCallerIdentity" => format!(
            "<{action}Result><Account>{account}</Account>\
             <Arn>arn:aws:iam::{account}:user/bench</Arn></{action}Result>"
        ),
        "DescribeRegions" => {
            let region = |number| format!("<item><regionName>eu-west-{number}</regionName></item>");
            format!("<regionInfo>{}</regionInfo>", (1..=REGIONS).map(region).collect::<String>())
        }
        "DescribeInstances" => {
            let (from, count) = (param("NextToken").parse().unwrap_or(0), fleet.starts.len() - 1);
            let to = count.min(from + param("MaxResults").parse().unwrap_or(1000));
            items = &fleet.xml[fleet.starts[from]..fleet.starts[to]];
            close += "</reservationSet>";
            if to < count {
                close += &format!("<nextToken>{to}</nextToken>");
            }
            "<reservationSet>".into()
        }
        "DescribeInstanceAttribute" => format!("<{0}><value>false</value></{0}>", param("Attribute")),
        "DescribeInstanceStatus" => String::new(),
        "DescribeStacks" => format!("<{action}Result/>"),
        _ => {
            let open =
                "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>";
            return Reply { status: "403 Forbidden", open: open.into(), items, close };
        }
    };
    let (open, close) = (format!("<{action}Response>{open}"), format!("{close}</{action}Response>"));
    Reply { status: "200 OK", open, items, close }
}
