//! Reads the same files in many directories. For thousands of small files, handing over each path and
//! each text by itself would add a fifth to the cost of reading them.

use wasmtime::component::LinkerInstance;

use super::Files;
use crate::sandbox::bindings::files::JoinedFiles;
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::blocking::MAX_PATHS;
use crate::sandbox::error::AccessError;

pub fn link_in_directories<T: Send>(
    system: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Files,
) -> wasmtime::Result<()> {
    system.func_wrap_async(
        "read-in-directories",
        move |mut store, (directories, patterns): (Vec<String>, Vec<String>)| {
            Box::new(async move {
                let joined = read(get(store.data_mut()), &directories, &patterns).await;
                Ok((joined.map_err(IoError::from),))
            })
        },
    )
}

async fn read(
    files: &Files,
    directories: &[String],
    patterns: &[String],
) -> Result<JoinedFiles, AccessError> {
    let scope = &files.access.scope;
    let paths = fill_in(directories, patterns, scope.limits.memory)
        .map_err(|why| scope.refuse_as_too_large("a batch of paths", why))?;
    let contents = scope.answer_each(paths, |paths| files.read(paths)).await;
    let mut bytes = Vec::with_capacity(contents.iter().flatten().map(Vec::len).sum());
    let join = |content: Result<Vec<u8>, AccessError>| {
        let content = content?;
        let length = u32::try_from(content.len()).map_err(|_| IoError::TooLarge)?;
        bytes.extend_from_slice(&content);
        Ok(length)
    };
    let lengths = contents.into_iter().map(join).collect();
    Ok(JoinedFiles { bytes, lengths })
}

/// Two short lists can stand for any number of paths, so they are measured before any is made.
fn fill_in(
    directories: &[String],
    patterns: &[String],
    most_bytes: usize,
) -> Result<Vec<String>, String> {
    let count = directories.len().saturating_mul(patterns.len());
    let bytes_in_all = |parts: &[String], uses: usize| {
        parts.iter().map(String::len).sum::<usize>().saturating_mul(uses)
    };
    let bytes = bytes_in_all(directories, patterns.len())
        .saturating_add(bytes_in_all(patterns, directories.len()));
    if count > MAX_PATHS || bytes > most_bytes {
        return Err(format!(
            "it has {count} paths of {bytes} bytes in all, and the limits are {MAX_PATHS} and \
             {most_bytes}; it must be split"
        ));
    }
    let halves: Vec<_> = patterns.iter().map(|pattern| pattern.split_once("{}")).collect();
    let mut paths = Vec::with_capacity(count);
    for directory in directories {
        paths.extend(patterns.iter().zip(&halves).map(|(pattern, halves)| match halves {
            Some((before, after)) => [before, &**directory, after].concat(),
            None => pattern.clone(),
        }));
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_come_a_directory_at_a_time_and_only_the_first_braces_are_filled_in() {
        let (directories, patterns) =
            (["/a".into(), "/{}".into()], ["/x{}/{}".into(), "/y".into()]);
        let paths = fill_in(&directories, &patterns, 100).unwrap();
        assert_eq!(paths, ["/x/a/{}", "/y", "/x/{}/{}", "/y"]);
    }

    #[test]
    fn too_many_paths_or_bytes_are_refused() {
        let many = |count, text: &str| vec![text.to_owned(); count];
        assert!(fill_in(&many(1000, ""), &many(100, ""), 0).is_ok());
        assert!(fill_in(&many(1001, ""), &many(100, ""), 0).is_err());
        assert!(fill_in(&many(10, "/a"), &many(10, "{}/b"), 600).is_ok());
        assert!(fill_in(&many(10, "/a"), &many(10, "{}/b"), 599).is_err());
    }
}
