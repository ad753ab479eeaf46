//! A relay between refit and an emulator that notes which actions pass through it.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, mpsc},
    thread,
};

/// What was sent on each connection.
type Sent = Arc<Mutex<Vec<Vec<u8>>>>;

/// The action of the next request to hold back, whom to tell of that, and what lets it go on.
type Hold = Arc<Mutex<Option<(&'static str, mpsc::Sender<()>, mpsc::Receiver<()>)>>>;

pub struct Wiretap {
    pub address: SocketAddr,
    sent: Sent,
    hold: Hold,
}

impl Wiretap {
    pub fn before(emulator: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, sent) = (listener.local_addr().unwrap(), Sent::default());
        let (noted, hold) = (sent.clone(), Hold::default());
        let held = hold.clone();
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                relay(client, TcpStream::connect(emulator).unwrap(), noted.clone(), held.clone());
            }
        });
        Self { address, sent, hold }
    }

    /// Returns once `begin` has led to a request for this action that is no dry run. The request
    /// goes on if the sender is sent to, and is lost if that is dropped.
    pub fn hold<T>(&self, action: &'static str, begin: impl FnOnce() -> T) -> (T, mpsc::Sender<()>) {
        let ((tell, told), (release, released)) = (mpsc::channel(), mpsc::channel());
        *self.hold.lock().unwrap() = Some((action, tell, released));
        let begun = begin();
        told.recv_timeout(std::time::Duration::from_mins(2)).expect("no such request came");
        (begun, release)
    }

    /// The EC2 and CloudFormation actions that are not reads, dry runs included, in no order.
    pub fn writes(&self) -> Vec<String> {
        let sent = self.sent.lock().unwrap().concat();
        let sent = String::from_utf8_lossy(&sent);
        let bodies = sent.split("\r\n\r\nAction=").skip(1);
        let actions: Vec<_> = bodies.filter_map(|body| Some(body.split_once('&')?.0)).collect();
        assert!(actions.contains(&"GetCallerIdentity"), "the wiretap hears nothing: {sent}");
        let is_read = |action: &str| ["Describe", "Get", "List"].iter().any(|verb| action.starts_with(verb));
        actions.into_iter().filter(|action| !is_read(action)).map(str::to_owned).collect()
    }
}

fn relay(mut client: TcpStream, mut emulator: TcpStream, sent: Sent, hold: Hold) {
    let (mut replies, mut asker) = (emulator.try_clone().unwrap(), client.try_clone().unwrap());
    thread::spawn(move || {
        let _ = io::copy(&mut replies, &mut asker);
        asker.shutdown(Shutdown::Write)
    });
    thread::spawn(move || {
        let connection = {
            let mut sent = sent.lock().unwrap();
            sent.push(Vec::new());
            sent.len() - 1
        };
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            sent.lock().unwrap()[connection].extend(&buffer[..length]);
            let text = String::from_utf8_lossy(&buffer[..length]);
            let held = hold.lock().unwrap().take_if(|(action, ..)| {
                text.contains(&format!("Action={action}&")) && !text.contains("DryRun=true")
            });
            if held.is_some_and(|(_, tell, released)| tell.send(()).is_err() || released.recv().is_err()) {
                break;
            }
            emulator.write_all(&buffer[..length])?;
        }
        emulator.shutdown(Shutdown::Write)
    });
}
