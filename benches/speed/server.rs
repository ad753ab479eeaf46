//! Serves replies on loopback from text made beforehand, so that the server is not what is measured.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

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
    loop {
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            head.iter().find_map(|line| line.to_lowercase().strip_prefix(name).map(|it| it.trim().to_owned()))
        };
        let Some(length) = header("content-length:").and_then(|it| it.parse().ok()) else { return Ok(()) };
        let mut body = vec![0; length];
        reader.read_exact(&mut body)?;
        let signature = header("authorization:").unwrap_or_default();
        let key = signature.split('/').next().unwrap_or_default();
        thread::sleep(fleet.latency);
        let (status, [open, items, close]) =
            answer(&form_urlencoded::parse(&body).into_owned().collect(), &key[key.len() - 12..], fleet);
        let length = open.len() + items.len() + close.len();
        stream
            .write_all(format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{open}").as_bytes())?;
        stream.write_all(items.as_bytes())?;
        stream.write_all(close.as_bytes())?;
    }
}

type Parts<'a> = [std::borrow::Cow<'a, str>; 3];

fn answer<'a>(
    params: &HashMap<String, String>,
    account: &str,
    fleet: &'a Fleet,
) -> (&'static str, Parts<'a>) {
    let action = params.get("Action").map_or("", String::as_str);
    let reply = |open: String, items: &'a str, close: String| {
        (
            "200 OK",
            [
                format!("<{action}Response>{open}").into(),
                items.into(),
                format!("{close}</{action}Response>").into(),
            ],
        )
    };
    let small = |xml: String| reply(xml, "", String::new());
    match action {
        "GetCallerIdentity" => small(format!(
            "<{action}Result><Account>{account}</Account><Arn>arn:aws:iam::{account}:user/bench</Arn></{action}Result>"
        )),
        "DescribeRegions" => {
            let regions: String = (1..=REGIONS)
                .map(|number| format!("<item><regionName>eu-west-{number}</regionName></item>"))
                .collect();
            small(format!("<regionInfo>{regions}</regionInfo>"))
        }
        "DescribeInstances" => {
            let number = |name: &str| params.get(name).and_then(|it| it.parse::<usize>().ok());
            let (from, count) = (number("NextToken").unwrap_or(0), fleet.starts.len() - 1);
            let to = (from + number("MaxResults").unwrap_or(1000)).min(count);
            let token = if to < count { format!("<nextToken>{to}</nextToken>") } else { String::new() };
            reply(
                "<reservationSet>".into(),
                &fleet.xml[fleet.starts[from]..fleet.starts[to]],
                format!("</reservationSet>{token}"),
            )
        }
        "DescribeInstanceAttribute" => {
            let flag = params.get("Attribute").map_or("", String::as_str);
            small(format!("<{flag}><value>false</value></{flag}>"))
        }
        "DescribeInstanceStatus" => small(String::new()),
        "DescribeStacks" => small(format!("<{action}Result/>")),
        _ => (
            "403 Forbidden",
            [
                "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>"
                    .into(),
                "".into(),
                "".into(),
            ],
        ),
    }
}
