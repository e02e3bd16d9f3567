//! A D-Bus message: a fixed header, an array of header fields, and a body.

use std::fmt;

use super::wire::{Malformed, Reader, Writer};

pub const FIXED_HEADER_BYTES: usize = 16;
/// Enough for a list of about 70,000 units.
const MOST_BYTES: u64 = 16 << 20;

const VERSION: u8 = 1;
const METHOD_CALL: u8 = 1;
/// Without this flag, the bus would start a service that is not running.
const NO_AUTO_START: u8 = 2;

// The codes of header fields.
const PATH: u8 = 1;
const INTERFACE: u8 = 2;
const MEMBER: u8 = 3;
const ERROR_NAME: u8 = 4;
const REPLY_SERIAL: u8 = 5;
const DESTINATION: u8 = 6;
const SIGNATURE: u8 = 8;

/// A call whose arguments are all strings.
pub struct Method<'a> {
    pub destination: &'a str,
    pub path: &'a str,
    pub interface: &'a str,
    pub member: &'a str,
    pub arguments: Vec<&'a str>,
}

impl<'a> Method<'a> {
    /// A method of the bus itself.
    pub fn of_bus(member: &'a str, arguments: &[&'a str]) -> Self {
        let (destination, path) = ("org.freedesktop.DBus", "/org/freedesktop/DBus");
        Self { destination, path, interface: destination, member, arguments: arguments.into() }
    }

    /// Asks for one property of an object.
    pub fn get(destination: &'a str, path: &'a str, interface: &'a str, name: &'a str) -> Self {
        let arguments = vec![interface, name];
        let interface = "org.freedesktop.DBus.Properties";
        Self { destination, path, interface, member: "Get", arguments }
    }

    pub fn encode(&self, serial: u32) -> Vec<u8> {
        let mut body = Writer::default();
        for argument in &self.arguments {
            body.string(argument);
        }
        let mut fields = Writer::default();
        for (code, signature, value) in [
            (PATH, "o", self.path),
            (INTERFACE, "s", self.interface),
            (MEMBER, "s", self.member),
            (DESTINATION, "s", self.destination),
        ] {
            fields.bytes(&[code]).signature(signature).string(value).align(8);
        }
        fields.bytes(&[SIGNATURE]).signature("g").signature(&"s".repeat(self.arguments.len()));

        let mut message = Writer::default();
        message.bytes(&[b'l', METHOD_CALL, NO_AUTO_START, VERSION]);
        message.u32(body.0.len() as u32).u32(serial).u32(fields.0.len() as u32);
        message.bytes(&fields.0).align(8).bytes(&body.0);
        message.0
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    Return,
    Error,
    Signal,
    #[default]
    Other,
}

#[derive(Default)]
pub struct Message {
    pub(super) kind: Kind,
    /// 0 if it has none, which is no call's serial.
    pub(super) reply_serial: u32,
    /// Of a signal or an error.
    pub name: String,
    signature: String,
    bytes: Vec<u8>,
    body_start: usize,
}

impl Message {
    /// The length of the whole message that starts with this fixed header.
    pub fn length(header: &[u8]) -> Result<usize, Malformed> {
        if !matches!(header, [b'l' | b'B', _, _, VERSION, ..]) {
            return Err(Malformed("a header that is not D-Bus's"));
        }
        let body = u64::from(Reader::new(header, 4).u32()?);
        let fields = u64::from(Reader::new(header, 12).u32()?);
        match FIXED_HEADER_BYTES as u64 + fields.next_multiple_of(8) + body {
            length @ ..=MOST_BYTES => Ok(length as usize),
            _ => Err(Malformed("over 16 MiB")),
        }
    }

    /// Takes as many bytes as [`length`](Self::length) gave.
    pub fn decode(bytes: Vec<u8>) -> Result<Self, Malformed> {
        let kind = match bytes[1] {
            2 => Kind::Return,
            3 => Kind::Error,
            4 => Kind::Signal,
            _ => Kind::Other,
        };
        let mut message = Self { kind, ..Self::default() };
        let mut header = Reader::new(&bytes, 12);
        header.structures(|field| {
            match (field.byte()?, field.signature()?) {
                (MEMBER | ERROR_NAME, "s") => message.name = field.name()?.into(),
                (REPLY_SERIAL, "u") => message.reply_serial = field.u32()?,
                (SIGNATURE, "g") => message.signature = field.signature()?.into(),
                (_, signature) => field.skip(signature)?,
            }
            Ok(())
        })?;
        Ok(Self { body_start: header.align(8), bytes, ..message })
    }

    /// Its values, whose signature must start with this one.
    pub fn body(&self, signature: &str) -> Result<Reader<'_>, Malformed> {
        let body = Reader::new(&self.bytes, self.body_start);
        self.signature.starts_with(signature).then_some(body).ok_or(WRONG_TYPE)
    }

    /// The value of a property that is a word or two.
    pub fn text_property(&self) -> Result<&str, Malformed> {
        let mut variant = self.body("v")?;
        if variant.signature()? == "s" { variant.name() } else { Err(WRONG_TYPE) }
    }

    pub fn number_property(&self) -> Result<u64, Malformed> {
        let mut variant = self.body("v")?;
        match variant.signature()? {
            "u" => variant.u32().map(u64::from),
            "t" => variant.u64(),
            _ => Err(WRONG_TYPE),
        }
    }

    pub(super) fn into_reply(self) -> Reply {
        if self.kind == Kind::Return {
            return Ok(self);
        }
        let text = self.body("s").and_then(|mut body| body.string()).unwrap_or_default();
        Err(Refusal { text: text.chars().take(300).collect(), name: self.name })
    }
}

const WRONG_TYPE: Malformed = Malformed("a value of the wrong type");

pub type Reply = Result<Message, Refusal>;

/// An error that the bus or the peer gave in reply.
#[derive(Debug)]
pub struct Refusal {
    name: String,
    text: String,
}

impl Refusal {
    /// The last part of its name, such as `AccessDenied`.
    pub fn kind(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Whether the bus says that the peer is not there, or left without answering.
    pub fn peer_is_gone(&self) -> bool {
        matches!(self.kind(), "NameHasNoOwner" | "ServiceUnknown" | "NoReply")
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.text, self.kind())
    }
}
