//! Block I/O by device.

use kernel_files::number;

use crate::usage::DeviceIo;

/// Reads `io.stat`. The kernel leaves out the line break after a device that has no counters, so
/// counters belong to the last device named before them.
pub fn parse_v2(text: &str) -> Vec<DeviceIo> {
    let mut devices = Vec::new();
    for line in text.lines() {
        let mut current = None;
        for field in line.split_ascii_whitespace() {
            let Some((key, value)) = field.split_once('=') else {
                current = is_device_number(field).then_some(field);
                continue;
            };
            let (Some(device), Some(value)) = (current, number(value)) else { continue };
            match key {
                "rbytes" => set_bytes(entry(&mut devices, device), "Read", value),
                "wbytes" => set_bytes(entry(&mut devices, device), "Write", value),
                "rios" => entry(&mut devices, device).reads = Some(value),
                "wios" => entry(&mut devices, device).writes = Some(value),
                _ => {}
            }
        }
    }
    devices
}

/// Reads an `io_service_bytes` file.
pub fn parse_v1_bytes(text: &str) -> Vec<DeviceIo> {
    let mut devices = Vec::new();
    for (device, operation, bytes) in v1_rows(text) {
        set_bytes(entry(&mut devices, device), operation, bytes);
    }
    devices
}

/// Reads an `io_serviced` file.
pub fn add_v1_counts(text: &str, devices: &mut Vec<DeviceIo>) {
    for (device, operation, count) in v1_rows(text) {
        match operation {
            "Read" => entry(devices, device).reads = Some(count),
            "Write" => entry(devices, device).writes = Some(count),
            _ => {}
        }
    }
}

/// Reads the rows `MAJOR:MINOR OPERATION N`. The closing `Total N` is no such row.
fn v1_rows(text: &str) -> impl Iterator<Item = (&str, &str, f64)> {
    text.lines().filter_map(|line| {
        let mut fields = line.split_ascii_whitespace();
        let device = fields.next().filter(|field| is_device_number(field))?;
        Some((device, fields.next()?, number(fields.next()?)?))
    })
}

fn is_device_number(field: &str) -> bool {
    field.split_once(':').is_some_and(|(major, minor)| number(major).and(number(minor)).is_some())
}

fn entry<'a>(devices: &'a mut Vec<DeviceIo>, number: &str) -> &'a mut DeviceIo {
    let index = devices.iter().rposition(|device| device.number == number).unwrap_or_else(|| {
        devices.push(DeviceIo { number: number.into(), ..DeviceIo::default() });
        devices.len() - 1
    });
    &mut devices[index]
}

fn set_bytes(device: &mut DeviceIo, operation: &str, bytes: f64) {
    device.bytes.retain(|(known, _)| known != operation);
    device.bytes.push((operation.into(), bytes));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_go_to_the_last_device_named_and_other_rows_are_skipped() {
        let devices = parse_v2(
            "7:1 7:0 rbytes=10 wbytes=20 rios=1 wios=2 dbytes=0\n\
             7:3 7:2\n\
             7:4 (unknown) rbytes=99 wbytes=99 rios=9 wios=9\n\
             rbytes=99\n",
        );
        let expected = DeviceIo {
            number: "7:0".into(),
            path: String::new(),
            bytes: vec![("Read".into(), 10.0), ("Write".into(), 20.0)],
            reads: Some(1.0),
            writes: Some(2.0),
        };
        assert_eq!(devices, [expected]);
    }
}
