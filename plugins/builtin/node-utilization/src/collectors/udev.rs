//! What udev's database and sysfs say of each disk. Part of the `diskstats` collector.

use gaugebox_sdk::{Report, host};
use kernel_files::Disk;

use super::Scrape;
use crate::files::Lease;

#[rustfmt::skip]
const ATA_PROPERTIES: [(&str, &str, &str); 3] = [
    ("ID_ATA_WRITE_CACHE", "node_disk_ata_write_cache", "1 if the disk has a write cache."),
    ("ID_ATA_WRITE_CACHE_ENABLED", "node_disk_ata_write_cache_enabled", "1 if its write cache is on."),
    ("ID_ATA_ROTATION_RATE_RPM", "node_disk_ata_rotation_rate_rpm", "Turns a minute; 0 for solid state."),
];

/// The files of the disks that were there at the last call.
#[derive(Default)]
pub struct Udev {
    paths: Vec<String>,
    /// Each disk has two: udev's entry, and then its `rotational`.
    texts: Vec<String>,
    lease: Lease,
}

impl Udev {
    pub fn describe(&mut self, disks: &[Disk], scrape: &mut Scrape) {
        let paths: Vec<String> = disks.iter().flat_map(paths_of).collect();
        if paths != self.paths || self.lease.is_over() {
            let files = host::read_many(&paths);
            self.lease = Lease::after(&files);
            self.texts = files
                .into_iter()
                .map(|file| scrape.problems.note(file).unwrap_or_default())
                .collect();
            self.paths = paths;
        }
        for (disk, [entry, rotational]) in disks.iter().zip(self.texts.as_chunks().0) {
            describe_one(disk, entry, rotational.trim_ascii(), scrape.report);
        }
    }
}

fn paths_of(disk: &Disk) -> [String; 2] {
    [
        ["/run/udev/data/b", disk.major, ":", disk.minor].concat(),
        // In sysfs a name such as `cciss/c0d0` has `!` for its slash.
        ["/sys/block/", &disk.name.replace('/', "!"), "/queue/rotational"].concat(),
    ]
}

fn describe_one(disk: &Disk, entry: &str, rotational: &str, report: &mut Report) {
    let properties: Vec<(&str, &str)> =
        entry.lines().filter_map(|line| line.strip_prefix("E:")?.split_once('=')).collect();
    let get =
        |key: &str| properties.iter().find(|(name, _)| *name == key).map_or("", |pair| pair.1);
    let device = ("device", disk.name);

    let serials = ["SCSI_IDENT_SERIAL", "ID_SERIAL_SHORT", "ID_SERIAL"].map(get);
    let labels = [
        device,
        ("major", disk.major),
        ("minor", disk.minor),
        ("path", get("ID_PATH")),
        ("wwn", get("ID_WWN")),
        ("model", get("ID_MODEL")),
        ("serial", serials.into_iter().find(|serial| !serial.is_empty()).unwrap_or_default()),
        ("revision", get("ID_REVISION")),
        ("rotational", rotational),
    ];
    report.record(&labels).gauge("node_disk_info", "A disk's identity, in labels.", 1.0);

    if !get("ID_FS_TYPE").is_empty() {
        let labels = [
            device,
            ("type", get("ID_FS_TYPE")),
            ("usage", get("ID_FS_USAGE")),
            ("uuid", get("ID_FS_UUID")),
            ("version", get("ID_FS_VERSION")),
        ];
        report.record(&labels).gauge("node_disk_filesystem_info", "What a disk holds.", 1.0);
    }
    if !get("DM_NAME").is_empty() {
        let labels = [
            device,
            ("name", get("DM_NAME")),
            ("uuid", get("DM_UUID")),
            ("vg_name", get("DM_VG_NAME")),
            ("lv_name", get("DM_LV_NAME")),
            ("lv_layer", get("DM_LV_LAYER")),
        ];
        report.record(&labels).gauge("node_disk_device_mapper_info", "A mapped disk's names.", 1.0);
    }
    if !get("ID_ATA").is_empty() {
        let mut record = report.record(&[device]);
        for (key, name, help) in ATA_PROPERTIES {
            record.gauge(name, help, kernel_files::number(get(key)));
        }
    }
}
