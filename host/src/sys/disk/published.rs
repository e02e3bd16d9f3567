//! Writes the files that a command leaves for a daemon, which may run as another user.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// Replaces a file in one step that outlasts a power cut. A link is followed, and a file that is
/// there keeps its owner and mode. A new one can be read by all, whatever the umask.
///
/// With `secret_group`, a file that all could read is for its owner and that group alone.
pub fn replace(path: &Path, contents: &[u8], secret_group: Option<u32>) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let old = path.metadata().ok();
    let mut mode = old.as_ref().map_or(0o644, |old| old.mode() & 0o777);
    let mut group = old.as_ref().map(MetadataExt::gid);
    if secret_group.is_some() && mode & 0o004 != 0 {
        mode &= 0o770;
        group = secret_group;
    }

    // The library's error would name the draft, which nobody knows of.
    let mut draft = tempfile::NamedTempFile::new_in(directory).map_err(|error| error.kind())?;
    draft.write_all(contents)?;
    // Only root can give a file away, and others can choose only among their own groups.
    let _ = fchown(&draft, old.map(|old| old.uid()), None);
    if fchown(&draft, None, group).is_err() && mode & 0o004 == 0 {
        mode &= 0o700;
    }
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    flush_directory_of(&path)
}

/// Makes a directory that all can read, if it is not there.
pub fn create_directory(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map(create_directory).transpose()?;
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o755))?;
    flush_directory_of(path)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).and_then(|()| flush_directory_of(to))
}

pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).and_then(|()| flush_directory_of(path))
}

fn flush_directory_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |directory| File::open(directory)?.sync_all())
}
