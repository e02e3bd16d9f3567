//! Whether `/proc` hides containers' processes from gaugebox.

use gaugebox_sdk::host;
use kernel_files::Hidepid;

/// The `hidepid` option, if gaugebox is not exempt from it. Process 1 is root's and never ends, so
/// it shows whether that is so.
pub fn hidepid() -> Option<Hidepid> {
    host::read("/proc/1/stat").err().and_then(|_| Hidepid::find())
}
