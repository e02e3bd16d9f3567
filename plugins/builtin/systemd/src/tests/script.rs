//! Writes what the plugin must send, and what a bus then answers.

use gaugebox_sdk::testing::FakeHost;

use crate::SOCKET;
use crate::dbus::{GREETING, Method, Writer};
use crate::manager::{self, INTERFACE, MATCH_RULES, NAME, PATH};

/// The name of systemd's connection.
pub const OWNER: &str = ":1.0";

pub enum Answer<'a> {
    Empty,
    Owner(&'a str),
    Text(&'a str),
    Number(u32),
    /// Each unit's name and state. Its path is its name.
    Units(&'a [(&'a str, &'a str)]),
    /// The last part of the error's name.
    Error(&'a str),
    /// Sent as it is.
    Bytes(&'a [u8]),
}

pub struct Script {
    exchanges: Vec<(Vec<u8>, Vec<u8>)>,
    pub serial: u32,
}

impl Script {
    /// A bus that admits the plugin.
    pub fn bus() -> Self {
        let greeting = (GREETING.into(), b"DATA\r\nOK 0123\r\n".into());
        let mut script = Self { exchanges: vec![greeting], serial: 0 };
        script.expect(Method::of_bus("Hello", &[]), Answer::Empty);
        for rule in MATCH_RULES {
            script.expect(Method::of_bus("AddMatch", &[rule]), Answer::Empty);
        }
        script
    }

    /// The same with systemd on it, up to the first question about units.
    pub fn systemd() -> Self {
        let mut script = Self::bus();
        script.find(Answer::Owner(OWNER)).meet("252", Answer::Empty);
        script
    }

    pub fn find(&mut self, owner: Answer) -> &mut Self {
        self.expect(Method::of_bus("GetNameOwner", &[NAME]), owner)
    }

    pub fn meet(&mut self, version: &str, subscribed: Answer) -> &mut Self {
        self.expect(manager::method(OWNER, "Subscribe"), subscribed)
            .expect(Method::get(OWNER, PATH, INTERFACE, "Version"), Answer::Text(version))
            .expect(Method::get(OWNER, PATH, INTERFACE, "Virtualization"), Answer::Text(""))
    }

    pub fn list(&mut self, units: Answer) -> &mut Self {
        self.expect(Method::get(OWNER, PATH, INTERFACE, "SystemState"), Answer::Text("running"))
            .list_again(units)
    }

    pub fn list_again(&mut self, units: Answer) -> &mut Self {
        self.expect(manager::method(OWNER, "ListUnits"), units)
    }

    /// The property is given as `Service.Type`.
    pub fn get(&mut self, unit: &str, property: &str, answer: Answer) -> &mut Self {
        let (kind, name) = property.split_once('.').unwrap();
        self.expect(Method::get(OWNER, unit, &format!("{NAME}.{kind}"), name), answer)
    }

    /// Sends a signal after the last answer.
    pub fn signal(&mut self, name: &str, argument: &str) -> &mut Self {
        let signal = message(4, (3, name), 0, "s", Writer::default().string(argument));
        self.exchanges.last_mut().unwrap().1.extend(signal);
        self
    }

    /// The bus closes the connection after the last answer.
    pub fn serve_and_close(&self, fake: &FakeHost) {
        fake.accept(SOCKET, &self.exchanges);
    }

    /// The bus then stays silent, and any further call fails the test.
    pub fn serve(&mut self, fake: &FakeHost) {
        self.exchanges.push((b"nothing more".into(), Vec::new()));
        self.serve_and_close(fake);
    }

    fn expect(&mut self, method: Method, answer: Answer) -> &mut Self {
        self.serial += 1;
        self.exchanges.push((method.encode(self.serial), answer.encode(self.serial)));
        self
    }
}

impl Answer<'_> {
    pub fn encode(&self, serial: u32) -> Vec<u8> {
        let body = &mut Writer::default();
        let reply = |signature, body: &mut Writer| message(2, (7, OWNER), serial, signature, body);
        match *self {
            Self::Empty => reply("", body),
            Self::Owner(name) => reply("s", body.string(name)),
            Self::Text(text) => reply("v", body.signature("s").string(text)),
            Self::Number(number) => reply("v", body.signature("u").u32(number)),
            Self::Units(units) => {
                let mut rows = Writer::default();
                for (name, state) in units {
                    rows.align(8).string(name).string("").string("loaded").string(state);
                    rows.string("").string("").string(name).u32(0).string("").string("/");
                }
                reply("a(ssssssouso)", body.u32(rows.0.len() as u32).align(8).bytes(&rows.0))
            }
            Self::Error(kind) => {
                let name = format!("org.freedesktop.DBus.Error.{kind}");
                message(3, (4, &name), serial, "s", body.string("No"))
            }
            Self::Bytes(bytes) => bytes.into(),
        }
    }
}

fn message(kind: u8, field: (u8, &str), reply_to: u32, signature: &str, body: &Writer) -> Vec<u8> {
    let mut fields = Writer::default();
    fields.bytes(&[field.0]).signature("s").string(field.1).align(8);
    fields.bytes(&[5]).signature("u").u32(reply_to);
    fields.bytes(&[8]).signature("g").signature(signature);
    let mut message = Writer::default();
    message.bytes(&[b'l', kind, 0, 1]).u32(body.0.len() as u32).u32(1).u32(fields.0.len() as u32);
    message.bytes(&fields.0).align(8).bytes(&body.0);
    message.0
}
