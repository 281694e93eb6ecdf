//! One socket to a broker.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{decode, encode};

/// The longest wait for a reply or for a condition.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Link(TcpStream);

impl Link {
    pub fn open(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(socket)
    }

    pub fn write(&mut self, api: &str, version: i16, body: &Value, ids: &HashMap<String, u128>) {
        // If the broker has closed the connection, the next read reports that.
        let _ = self.0.write_all(&encode::request(api, version, body, ids));
    }

    /// The next reply, or `{"Closed": true}` if the broker hangs up instead.
    pub fn read(&mut self, api: &str, version: i16) -> Value {
        let mut size = [0; 4];
        match self.0.read_exact(&mut size) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                panic!("{api} v{version} was left hanging")
            }
            Err(_) => return json!({"Closed": true}),
            Ok(()) => {}
        }
        let mut frame = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut frame).unwrap();
        decode::reply(api, version, frame.into())
    }

    pub fn ask(&mut self, api: &str, version: i16, body: &Value) -> Value {
        self.write(api, version, body, &HashMap::new());
        self.read(api, version)
    }
}
