//! Messages in the other byte order, and those that are broken or too large.

use super::*;
use crate::choice::Choice;
use crate::dbus::Message;
use crate::units::{Listing, MOST_CHOSEN};

/// Two big-endian replies, as Python's jeepney encodes them.
const UNITS: &[u8] = b"\
    B\x02\0\x01\0\0\0\xc3\0\0\0\x07\0\0\0+\x05\x01u\0\0\0\0\x03\x07\x01s\0\0\0\0\x04:1.0\0\0\0\0\
    \x08\x01g\0\ra(ssssssouso)\0\0\0\0\0\0\0\0\0\xbb\0\0\0\0\0\0\0\x07a.timer\0\0\0\0\x01A\0\0\0\
    \0\0\0\x06loaded\0\0\0\0\0\x06active\0\0\0\0\0\x07waiting\0\0\0\0\0\0\0\0\0\0\0\0\x02/a\0\0\
    \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01/\0\0\0\0\0\0\0\0\0\0\x06b.path\0\0\0\0\0\0\0\0\0\0\0\0\0\
    \x06loaded\0\0\0\0\0\x06failed\0\0\0\0\0\x01x\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02/b\0\0\0\0\0\t\
    \0\0\0\x05start\0\0\0\0\0\0\x02/j\0";
const MICROSECONDS: &[u8] = b"\
    B\x02\0\x01\0\0\0\x10\0\0\0\x07\0\0\0\x1f\x05\x01u\0\0\0\0\x03\x07\x01s\0\0\0\0\x04:1.0\0\0\
    \0\0\x08\x01g\0\x01v\0\0\x01t\0\0\0\0\0\0\0\x06\n$\x18%\xe1 ";

fn in_reply_to(serial: u32, message: &[u8]) -> Vec<u8> {
    [&message[..20], &serial.to_be_bytes(), &message[24..]].concat()
}

#[test]
fn big_endian_replies_are_read() {
    let mut script = Script::systemd();
    script.list(Bytes(&in_reply_to(script.serial + 2, UNITS)));
    script.get("/a", "Timer.LastTriggerUSec", Bytes(&in_reply_to(script.serial + 1, MICROSECONDS)));
    let collected = collect(&mut script);
    assert_eq!(collected.value(STATE, &[("name", "b.path"), ("state", "failed")]), Some(1.0));
    let fired = collected.value("node_systemd_timer_last_trigger_seconds", &[("name", "a.timer")]);
    assert_eq!(fired, Some(1_700_000_000.5));
}

#[test]
fn no_wrong_byte_in_a_message_panics() {
    let mut refused = 0;
    for position in 0..UNITS.len() {
        for byte in 0..=u8::MAX {
            let mut bytes = UNITS.to_vec();
            bytes[position] = byte;
            let Ok(length @ ..1000) = Message::length(&bytes) else { continue };
            bytes.resize(length, 0);
            let listing = Message::decode(bytes)
                .map_err(Into::into)
                .and_then(|reply| Listing::parse(&reply, &Choice::default()));
            refused += usize::from(listing.is_err());
        }
    }
    assert!(refused > UNITS.len());
}

#[test]
fn a_broken_or_huge_message_is_an_error() {
    let states: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    let states: Vec<_> = states.iter().map(|state| ("a.target", &**state)).collect();
    let long_name = "a".repeat(256);
    let long_named = [(&*long_name, "active")];
    let too_many = vec![("a.target", "active"); MOST_CHOSEN + 1];
    for (answer, cause) in [
        (Bytes(b"HTTP/1.1 400 Bad Request\r\n"), "has a header that is not D-Bus's"),
        (Bytes(b"l\x02\0\x01\xff\xff\xff\xff\x01\0\0\0\xff\xff\xff\xff"), "has over 16 MiB"),
        (Number(1), "has a value of the wrong type"),
        (Units(&long_named), "has a name of over 255 bytes"),
        (Units(&states), "has more states than units can be in"),
        (Units(&too_many), "over 20000 units are chosen"),
    ] {
        let error = failure(Script::systemd().list(answer));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_message_that_is_cut_off_is_an_error() {
    let fake = FakeHost::new();
    Script::systemd().list(Bytes(&UNITS[..100])).serve_and_close(&fake);
    let error = fake.start::<Systemd>("{}").unwrap().collect().unwrap_err().to_string();
    assert!(error.contains("the bus closed the connection"), "{error}");
    assert_eq!(fake.open_streams(), 0);
}
