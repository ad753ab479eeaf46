//! A relay between refit and an emulator that notes which actions pass through it.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// What was sent on each connection.
type Sent = Arc<Mutex<Vec<Vec<u8>>>>;

pub struct Wiretap {
    pub address: SocketAddr,
    sent: Sent,
}

impl Wiretap {
    pub fn before(emulator: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, sent) = (listener.local_addr().unwrap(), Sent::default());
        let noted = sent.clone();
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                relay(client, TcpStream::connect(emulator).unwrap(), noted.clone());
            }
        });
        Self { address, sent }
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

fn relay(mut client: TcpStream, mut emulator: TcpStream, sent: Sent) {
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
            emulator.write_all(&buffer[..length])?;
        }
        emulator.shutdown(Shutdown::Write)
    });
}
