//! The mount option with which `/proc` hides other users' processes.

use gaugebox_sdk::host;

/// The option as it is set here. Root and the members of its group are exempt, so ask for it only
/// once some process has turned out to be unreadable.
pub struct Hidepid {
    /// `noaccess`, `invisible` or `ptraceable`. Before Linux 5.8 the first two are `1` and `2`.
    level: String,
    group: Option<String>,
}

impl Hidepid {
    pub fn find() -> Option<Self> {
        Self::parse(&host::read("/proc/self/mountinfo").ok()?)
    }

    fn parse(mountinfo: &str) -> Option<Self> {
        mountinfo.lines().rev().find_map(|line| {
            let (_, options) = line.split_once(" - proc ")?.1.rsplit_once(' ')?;
            let value = |key| options.split(',').find_map(|option| option.strip_prefix(key));
            Some(Self { level: value("hidepid=")?.into(), group: value("gid=").map(String::from) })
        })
    }

    /// Whether a hidden process is missing from `/proc`, and so looks like one that has ended.
    pub fn hides_pids(&self) -> bool {
        !matches!(&*self.level, "1" | "noaccess")
    }

    /// Says what the option costs, and how to be exempt from it.
    pub fn warning(&self, loss: &str) -> String {
        let fix = match &self.group {
            // This level exempts no group.
            _ if self.level == "ptraceable" => {
                "mount it with `hidepid=invisible,gid=GROUP`, and run gaugebox in that group".into()
            }
            Some(group) => format!(
                "run gaugebox in group {group}, as with `SupplementaryGroups={group}` in its unit"
            ),
            None => "mount it with `gid=GROUP` too, and run gaugebox in that group; or if its \
                     unit has `ProtectProc`, remove that"
                .into(),
        };
        format!("/proc is mounted with `hidepid={}`, so {loss}; {fix}", self.level)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_options(options: &str) -> Option<Hidepid> {
        Hidepid::parse(&format!(
            "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:4 / /proc rw shared:2 - proc proc {options}\n"
        ))
    }

    #[test]
    fn each_level_is_known_by_number_and_by_name_and_has_its_own_fix() {
        assert!(with_options("rw").is_none());
        for (options, hides_pids, fix) in [
            ("rw,gid=26,hidepid=1", false, "`SupplementaryGroups=26`"),
            ("rw,hidepid=noaccess", false, "with `gid=GROUP` too"),
            ("rw,hidepid=2", true, "`ProtectProc`"),
            ("rw,gid=26,hidepid=invisible", true, "`SupplementaryGroups=26`"),
            ("rw,gid=26,hidepid=ptraceable", true, "`hidepid=invisible,gid=GROUP`"),
        ] {
            let hidepid = with_options(options).unwrap();
            assert_eq!(hidepid.hides_pids(), hides_pids, "{options}");
            assert!(hidepid.warning("much is lost").contains(fix), "{options}");
        }
    }
}
