//! Built as a preview 1 module and as a WASI 0.2 component.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::FromRawFd;
use std::time::{Duration, Instant, UNIX_EPOCH};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    print: String,
    times: Option<usize>,
    complain: String,
    exit: Option<i32>,
    fault: String,
    /// Each `(operation, target)` is tried, and its result is a label.
    probes: Vec<(String, String)>,
}

fn main() {
    let config: Config = serde_json::from_reader(io::stdin()).unwrap();
    print!("{}", config.print.repeat(config.times.unwrap_or(1)));
    eprint!("{}", config.complain);
    for (operation, path) in &config.probes {
        let result = probe(operation, path).unwrap_or_else(|error| format!("{:?}", error.kind()));
        println!("probe{{operation={operation:?},path={path:?},result={result:?}}} 1");
    }
    match config.fault.as_str() {
        "spin" => loop {
            std::hint::spin_loop();
        },
        "sleep" => std::thread::sleep(Duration::from_hours(1)),
        "grow" => drop(std::hint::black_box(vec![1_u8; 1 << 30])),
        _ => {}
    }
    if let Some(status) = config.exit {
        std::process::exit(status);
    }
}

/// Stable Rust cannot say `O_NOFOLLOW` for WASI, so this asks the C library.
#[allow(unsafe_code)]
fn open_no_follow(path: &str) -> io::Result<File> {
    let path = CString::new(path)?;
    // SAFETY: the path ends in a NUL, and nothing else owns the new descriptor.
    unsafe {
        match libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_NOFOLLOW) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

fn probe(operation: &str, target: &str) -> io::Result<String> {
    Ok(match operation {
        "read" => fs::read_to_string(target)?,
        "read-no-follow" => io::read_to_string(open_no_follow(target)?)?,
        "sum" => fs::read(target)?.into_iter().map(u64::from).sum::<u64>().to_string(),
        "seek" => {
            let mut file = File::open(target)?;
            let mut seen = String::new();
            for to in [SeekFrom::Start(1), SeekFrom::Current(1), SeekFrom::End(-1)] {
                file.seek(to)?;
                (&file).take(1).read_to_string(&mut seen)?;
            }
            format!("{seen} {}", file.stream_position()?)
        }
        "stat" => {
            let metadata = fs::metadata(target)?;
            let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap().as_secs();
            format!("{} {} {modified}", metadata.is_file(), metadata.len())
        }
        "list" => {
            let entries = fs::read_dir(target)?.collect::<io::Result<Vec<_>>>()?;
            let folders =
                entries.iter().filter(|entry| entry.file_type().unwrap().is_dir()).count();
            format!("{} {folders} {:?}", entries.len(), entries.last().unwrap().file_name())
        }
        "link" => fs::read_link(target)?.display().to_string(),
        "hold" => {
            let files: Vec<_> = (0..1000).map_while(|_| File::open(target).ok()).collect();
            files.len().to_string()
        }
        "write" => fs::write(target, "changed").map(|()| "written".into())?,
        "remove" => fs::remove_file(target).map(|()| "removed".into())?,
        "env" => std::env::var(target).is_ok().to_string(),
        "nap" => {
            let start = Instant::now();
            let nap = Duration::from_millis(target.parse().unwrap());
            std::thread::sleep(nap);
            (start.elapsed() >= nap).to_string()
        }
        "now" => UNIX_EPOCH.elapsed().unwrap().as_nanos().to_string(),
        "random" => std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0).to_string(),
        other => panic!("no such probe: {other}"),
    })
}
