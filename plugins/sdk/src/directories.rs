//! For a plugin that reads hundreds of directories at each call, such as one for each container.

use crate::host::{Error, imports};

/// Whether an entry may have come, gone or been replaced in any of these directories since this
/// instance last asked, which is far cheaper than listing them. Ask first, and list them if it is true.
///
/// It is true if other paths were given then, and whenever the host cannot tell. Only a directory's
/// parent tells that it has been replaced, so give that too.
///
/// ```
/// use gaugebox_sdk::directories;
///
/// let fake = gaugebox_sdk::testing::FakeHost::new();
/// fake.write("/jobs/a", "");
/// assert!(directories::changed(&["/jobs"]));
/// assert!(!directories::changed(&["/jobs"]));
/// fake.write("/jobs/b", "");
/// assert!(directories::changed(&["/jobs"]));
/// ```
pub fn changed(paths: &[impl AsRef<str>]) -> bool {
    imports::directories_changed(&borrowed(paths))
}

/// Reads the same files in each directory, for less than [`read_many`](crate::host::read_many) takes.
/// In each file's path the first `{}` stands for a directory.
///
/// `take` gets the index of a directory, that of a file, and its text, a directory at a time. U+FFFD
/// stands in for bytes that are not UTF-8. The call as a whole fails only if the batch is too large.
///
/// ```
/// let fake = gaugebox_sdk::testing::FakeHost::new();
/// fake.write("/jobs/b/peak", "4096");
/// let mut peaks = [None, None];
/// gaugebox_sdk::directories::read_in(&["a", "b"], &["/jobs/{}/peak"], |job, _, text| {
///     peaks[job] = text.ok().and_then(|text| text.parse().ok());
/// })?;
/// assert_eq!(peaks, [None, Some(4096)]);
/// # Ok::<(), gaugebox_sdk::Error>(())
/// ```
pub fn read_in(
    directories: &[impl AsRef<str>],
    files: &[impl AsRef<str>],
    mut take: impl FnMut(usize, usize, Result<&str, Error>),
) -> Result<(), Error> {
    let (directories, files) = (borrowed(directories), borrowed(files));
    let joined = imports::read_in_directories(&directories, &files)
        .map_err(|cause| Error::new("files in many directories", cause))?;
    // One check of the whole is far quicker than one of each text.
    let whole = str::from_utf8(&joined.bytes).ok();
    let mut end = 0;
    for (index, length) in joined.lengths.into_iter().enumerate() {
        let (directory, file) = (index / files.len(), index % files.len());
        match length {
            Ok(length) => {
                let range = end..end + length as usize;
                end = range.end;
                match whole.and_then(|whole| whole.get(range.clone())) {
                    Some(text) => take(directory, file, Ok(text)),
                    None => {
                        take(directory, file, Ok(&String::from_utf8_lossy(&joined.bytes[range])))
                    }
                }
            }
            Err(cause) => {
                let path = files[file].replacen("{}", directories[directory], 1);
                take(directory, file, Err(Error::new(&path, cause)));
            }
        }
    }
    Ok(())
}

fn borrowed(texts: &[impl AsRef<str>]) -> Vec<&str> {
    texts.iter().map(AsRef::as_ref).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    #[test]
    fn each_file_has_its_own_text_or_error_though_two_would_join_to_make_a_character() {
        let fake = FakeHost::new();
        fake.write("/a/x", b"1\xc3");
        fake.write("/b/x", b"\xa92");
        fake.write("/b/y", "3");
        let mut taken = Vec::new();
        read_in(&["/a", "/b"], &["{}/x", "{}/y"], |directory, file, text| {
            let text = text.map_or_else(|error| error.to_string(), String::from);
            taken.push(format!("{directory} {file} {text}"));
        })
        .unwrap();
        assert_eq!(taken, ["0 0 1\u{fffd}", "0 1 /a/y: not found", "1 0 \u{fffd}2", "1 1 3"]);
    }
}
