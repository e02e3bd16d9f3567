//! The machine's make and model, as its firmware tells them.

use super::devices::Survey;
use crate::sysfs::{self, Series};

pub const DIRECTORY: &str = "/sys/class/dmi/id";

/// Only root may read the serial numbers and the UUID.
#[rustfmt::skip]
const FILES: [&str; 20] = [
    "bios_date", "bios_release", "bios_vendor", "bios_version",
    "board_asset_tag", "board_name", "board_serial", "board_vendor", "board_version",
    "chassis_asset_tag", "chassis_serial", "chassis_vendor", "chassis_version",
    "product_family", "product_name", "product_serial", "product_sku", "product_uuid",
    "product_version", "sys_vendor",
];

pub fn find(survey: &mut Survey) {
    let texts = survey.read_permitted(&FILES.map(|file| sysfs::join(DIRECTORY, file)));
    let names = FILES.map(|file| if file == "sys_vendor" { "system_vendor" } else { file });
    let labels: Vec<_> =
        names.into_iter().zip(texts.iter().map(|text| text.trim_ascii())).collect();
    if labels.iter().any(|(_, value)| !value.is_empty()) {
        survey.add(Series::info(&labels, "node_dmi_info", "The machine's make, in labels."));
    }
}
