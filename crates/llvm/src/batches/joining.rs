//! Joins files of PTX that define different names.

#![forbid(unsafe_code)]

use rustc_hash::FxHashSet;

/// The last line of the header that LLVM writes.
const END_OF_HEADER: &str = ".address_size 64\n";

/// How the declaration of a function that the driver defines starts. It ends at a semicolon.
const DECLARATION: &str = "\n.extern .func";

/// The header with the latest version, then each file's code. A function is only declared once.
pub fn join(files: &[String]) -> String {
    let end_of_header = |file: &str| file.find(END_OF_HEADER).map_or(0, |at| at + END_OF_HEADER.len());
    let headers = files.iter().map(|file| &file[..end_of_header(file)]);
    let mut joined = headers.max_by_key(|header| version_in(header)).unwrap_or_default().to_owned();
    let mut declared = FxHashSet::default();
    for file in files {
        let mut pieces = file[end_of_header(file)..].split(DECLARATION);
        joined += pieces.next().unwrap_or_default();
        for piece in pieces {
            let (declaration, rest) = piece.split_at(piece.find(';').map_or(0, |at| at + 1));
            if declared.insert(declaration) {
                joined.extend([DECLARATION, declaration]);
            }
            joined += rest;
        }
    }
    joined
}

/// The two numbers of `.version 8.0`.
fn version_in(header: &str) -> Option<[u32; 2]> {
    let version = header.lines().find_map(|line| line.strip_prefix(".version "))?;
    let (major, minor) = version.split_once('.')?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}
