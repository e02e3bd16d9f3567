//! D-Bus's encoding of values. Each starts at a multiple of its alignment, counted from the start
//! of its message.

/// What is wrong with a message, to follow "it has".
#[derive(Debug, PartialEq)]
pub struct Malformed(pub &'static str);

const CUT_SHORT: Malformed = Malformed("a value that runs past its end");
/// Neither D-Bus nor systemd has longer names.
const MOST_NAME_BYTES: usize = 255;

pub struct Reader<'a> {
    message: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(message: &'a [u8], position: usize) -> Self {
        Self { message, position }
    }

    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.number().map(u8::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.number().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, Malformed> {
        self.number().map(u64::from_le_bytes)
    }

    /// A string or an object's path.
    pub fn string(&mut self) -> Result<&'a str, Malformed> {
        let length = self.u32()?;
        self.text(length as usize)
    }

    /// A string that is short enough to keep, and to repeat in labels.
    pub fn name(&mut self) -> Result<&'a str, Malformed> {
        let name = Some(self.string()?).filter(|name| name.len() <= MOST_NAME_BYTES);
        name.ok_or(Malformed("a name of over 255 bytes"))
    }

    pub fn signature(&mut self) -> Result<&'a str, Malformed> {
        let length = self.byte()?;
        self.text(length.into())
    }

    /// Passes over one value that holds no others.
    pub fn skip(&mut self, signature: &str) -> Result<(), Malformed> {
        match signature {
            "y" => self.byte().map(drop),
            "n" | "q" => self.number::<2>().map(drop),
            "b" | "i" | "u" | "h" => self.u32().map(drop),
            "x" | "t" | "d" => self.u64().map(drop),
            "s" | "o" => self.string().map(drop),
            "g" => self.signature().map(drop),
            _ => Err(Malformed("a header field of an unknown type")),
        }
    }

    /// Calls `read` at the start of each structure of an array.
    pub fn structures(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let length = self.u32()? as usize;
        self.align(8);
        let start = self.position;
        self.take(length)?;
        let mut items = Self::new(&self.message[..self.position], start);
        while items.position < self.position {
            items.align(8);
            read(&mut items)?;
        }
        Ok(())
    }

    /// Returns the position after the padding.
    pub fn align(&mut self, alignment: usize) -> usize {
        self.position = self.position.next_multiple_of(alignment);
        self.position
    }

    /// A number's bytes, the least significant first. A message's first byte tells its order.
    fn number<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        self.align(N);
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N)?);
        if self.message[0] == b'B' {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn text(&mut self, length: usize) -> Result<&'a str, Malformed> {
        let text = str::from_utf8(self.take(length)?).ok();
        let is_terminated = self.byte()? == 0;
        text.filter(|_| is_terminated).ok_or(Malformed("a string that is not UTF-8, or has no end"))
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        let rest = self.message.get(self.position..).ok_or(CUT_SHORT)?;
        let bytes = rest.get(..length).ok_or(CUT_SHORT)?;
        self.position += length;
        Ok(bytes)
    }
}

/// Writes little-endian values.
#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn u32(&mut self, number: u32) -> &mut Self {
        self.align(4).bytes(&number.to_le_bytes())
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.u32(text.len() as u32).bytes(text.as_bytes()).bytes(&[0])
    }

    pub fn signature(&mut self, text: &str) -> &mut Self {
        self.bytes(&[text.len() as u8]).bytes(text.as_bytes()).bytes(&[0])
    }

    pub fn align(&mut self, alignment: usize) -> &mut Self {
        self.0.resize(self.0.len().next_multiple_of(alignment), 0);
        self
    }
}
