//! Turns an absolute path into a relative one that can be placed under a folder, and back.

use std::path::{Component, Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};

/// Makes `absolute` relative. A Windows drive or share becomes the first folder.
pub fn without_root(absolute: &Path) -> PathBuf {
    let mut relative = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::Prefix(drive) => {
                let drive = drive.as_os_str().as_encoded_bytes();
                relative.push(percent_encode(drive, NON_ALPHANUMERIC).to_string());
            }
            Component::Normal(name) => relative.push(name),
            _ => {}
        }
    }
    relative
}

/// The inverse of [`without_root`].
pub fn with_root(relative: &Path) -> PathBuf {
    let mut parts = relative.components();
    let mut root = String::new();
    if cfg!(windows)
        && let Some(drive) = parts.next()
    {
        root += &percent_decode(drive.as_os_str().as_encoded_bytes()).decode_utf8_lossy();
    }
    root.push(std::path::MAIN_SEPARATOR);
    Path::new(&root).join(parts)
}
