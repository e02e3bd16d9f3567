//! Reads what a receiver says in protobuf. A proxy's page or any other body gives `None`.

use prost::Message;

use super::messages::{PartialSuccess, Status};
use crate::export::push::protocol::Reply;

/// How the field `partial_success` begins: its number, 1, and that a length follows.
const PARTIAL_SUCCESS_TAG: u8 = 1 << 3 | 2;

pub fn partial_success(body: &[u8]) -> Option<Reply> {
    let mut field = body.strip_prefix(&[PARTIAL_SUCCESS_TAG])?;
    let length = prost::decode_length_delimiter(&mut field).ok()?;
    let mut partial = PartialSuccess::default();
    // Only the start of a long reply is read. The count is there, though the message is cut off.
    let is_whole = partial.merge(field.get(..length).unwrap_or(field)).is_ok();
    let rejected = u64::try_from(partial.rejected_points).unwrap_or(0);
    let says_something = rejected > 0 || (is_whole && !partial.message.is_empty());
    says_something.then_some(Reply { text: partial.message, rejected: Some(rejected) })
}

pub fn error(body: &[u8]) -> Option<Reply> {
    let text = Status::decode(body).ok()?.message;
    (!text.is_empty()).then_some(Reply { text, rejected: None })
}
