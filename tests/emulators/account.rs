//! An emptied emulator, which a test fills and reads back through the SDK and not through refit.

use std::{
    fmt::Debug,
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, SocketAddr, TcpStream},
    sync::{Mutex, MutexGuard, PoisonError},
};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_sdk_ec2::{
    error::ProvideErrorMetadata,
    types::{Instance, InstanceAttributeName, ResourceType, Tag, TagSpecification},
};
use tokio::runtime::Runtime;

use super::wiretap::Wiretap;
use crate::support::{ACCESS_KEY, SECRET_KEY, Sandbox};

const REGION: &str = "us-east-1";

pub struct Account {
    pub sandbox: Sandbox,
    pub wiretap: Wiretap,
    pub ec2: aws_sdk_ec2::Client,
    cloudformation: aws_sdk_cloudformation::Client,
    pub batch: aws_sdk_batch::Client,
    pub load_balancing: aws_sdk_elasticloadbalancingv2::Client,
    pub scaling: aws_sdk_autoscaling::Client,
    runtime: Runtime,
    address: SocketAddr,
    /// An emulator is emptied for each test, so the tests take turns.
    _turn: MutexGuard<'static, ()>,
}

impl Account {
    pub fn on_moto() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self::open(&TURN, "REFIT_TEST_MOTO_PORT", "/moto-api/reset")
    }

    pub fn on_ministack() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self::open(&TURN, "REFIT_TEST_MINISTACK_PORT", "/_ministack/reset")
    }

    fn open(turn: &'static Mutex<()>, port_variable: &str, reset: &str) -> Self {
        let port = std::env::var(port_variable).expect("run these tests with .ci/emulators");
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port.parse().unwrap()));
        let turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        post(address, reset, "", "");
        let credentials = Credentials::new(ACCESS_KEY, SECRET_KEY, None, None, "test");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(REGION))
            .endpoint_url(format!("http://{address}"))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .build();
        let wiretap = Wiretap::before(address);
        Self {
            sandbox: Sandbox::at(&format!("http://{}", wiretap.address), REGION),
            wiretap,
            ec2: aws_sdk_ec2::Client::new(&config),
            cloudformation: aws_sdk_cloudformation::Client::new(&config),
            batch: aws_sdk_batch::Client::new(&config),
            load_balancing: aws_sdk_elasticloadbalancingv2::Client::new(&config),
            scaling: aws_sdk_autoscaling::Client::new(&config),
            address,
            runtime: Runtime::new().unwrap(),
            _turn: turn,
        }
    }

    /// The reply to a call that must succeed.
    #[track_caller]
    pub fn granted<T, E: Debug>(&self, call: impl Future<Output = Result<T, E>>) -> T {
        self.runtime.block_on(call).unwrap()
    }

    /// Gives the id of the new instance, which is running.
    pub fn launch(&self, name: &str, instance_type: &str, tags: &[(&str, &str)]) -> String {
        let tags = [("Name", name)].into_iter().chain(tags.iter().copied());
        let tags = tags.map(|(key, value)| Tag::builder().key(key).value(value).build()).collect();
        let tags = TagSpecification::builder().resource_type(ResourceType::Instance).set_tags(Some(tags));
        let request = self.ec2.run_instances().image_id("ami-12345678").min_count(1).max_count(1);
        let request = request.instance_type(instance_type.into()).tag_specifications(tags.build());
        self.granted(request.send()).instances()[0].instance_id().unwrap().to_owned()
    }

    pub fn stop(&self, id: &str) {
        self.granted(self.ec2.stop_instances().instance_ids(id).send());
    }

    pub fn instance(&self, id: &str) -> Instance {
        let reply = self.granted(self.ec2.describe_instances().instance_ids(id).send());
        reply.reservations()[0].instances()[0].clone()
    }

    /// Such as `t3.small running`.
    pub fn type_and_state(&self, id: &str) -> String {
        let instance = self.instance(id);
        format!("{} {}", instance.instance_type.unwrap(), instance.state.unwrap().name.unwrap())
    }

    /// As `key=value`, sorted.
    pub fn tags(&self, id: &str) -> Vec<String> {
        let pair = |tag: &Tag| format!("{}={}", tag.key().unwrap(), tag.value().unwrap_or_default());
        let mut tags: Vec<_> = self.instance(id).tags().iter().map(pair).collect();
        tags.sort();
        tags
    }

    /// Against termination, and against stopping.
    pub fn protection(&self, id: &str) -> [bool; 2] {
        [InstanceAttributeName::DisableApiTermination, InstanceAttributeName::DisableApiStop].map(|name| {
            let request = self.ec2.describe_instance_attribute().instance_id(id).attribute(name);
            let reply = self.granted(request.send());
            reply.disable_api_termination.or(reply.disable_api_stop).unwrap().value.unwrap()
        })
    }

    pub fn create_stack(&self, name: &str) {
        let template = r#"{ "Resources": { "Queue": { "Type": "AWS::SQS::Queue" } } }"#;
        let request = self.cloudformation.create_stack().stack_name(name).template_body(template);
        self.granted(request.send());
    }

    /// `None` if there is none.
    pub fn stack(&self, name: &str) -> Option<aws_sdk_cloudformation::types::Stack> {
        let reply = self.runtime.block_on(self.cloudformation.describe_stacks().stack_name(name).send());
        match reply {
            Err(error) if error.message().is_some_and(|text| text.contains("does not exist")) => None,
            reply => reply.unwrap().stacks.unwrap().pop(),
        }
    }

    /// MiniStack goes on listing those that were executed.
    pub fn waiting_change_sets(&self, stack: &str) -> Vec<String> {
        let reply = self.granted(self.cloudformation.list_change_sets().stack_name(stack).send());
        let sets = reply.summaries.unwrap_or_default().into_iter();
        let waiting = sets.filter(|set| !set.execution_status().unwrap().as_str().starts_with("EXECUTE_"));
        waiting.map(|set| set.change_set_name.unwrap()).collect()
    }

    pub fn stack_is_protected(&self, name: &str) -> bool {
        self.stack(name).unwrap().enable_termination_protection.unwrap()
    }

    /// Gives its id.
    pub fn create_interface(&self, subnet: &str) -> String {
        let reply = self.granted(self.ec2.create_network_interface().subnet_id(subnet).send());
        reply.network_interface.unwrap().network_interface_id.unwrap()
    }

    /// Gives its ARN.
    pub fn create_role(&self, name: &str) -> String {
        self.iam(&format!("CreateRole&RoleName={name}&AssumeRolePolicyDocument=none"));
        format!("arn:aws:iam::123456789012:role/{name}")
    }

    /// refit has no IAM client, so this is a bare request, which moto routes by its header.
    pub fn iam(&self, action: &str) {
        let body = format!("Version=2010-05-08&Action={action}");
        let headers = format!(
            "Authorization: AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/20250101/{REGION}/iam/aws4_request\r\n\
             Content-Type: application/x-www-form-urlencoded\r\n"
        );
        post(self.address, "/", &headers, &body);
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        assert_eq!(self.wiretap.writes(), [""; 0], "something was written");
    }
}

fn post(address: SocketAddr, path: &str, headers: &str, body: &str) {
    let length = body.len();
    let mut stream = TcpStream::connect(address).unwrap();
    write!(
        stream,
        "POST {path} HTTP/1.1\r\nHost: {address}\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    let status = BufReader::new(stream).lines().next().unwrap().unwrap();
    assert!(status.contains(" 200"), "{path}: {status}");
}
