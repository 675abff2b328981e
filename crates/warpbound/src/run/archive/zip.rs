//! The zip format, as far as NumPy uses it: members that are stored or deflated.

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceArchive};
use std::{borrow::Cow, io::Write};

/// The most bytes that all members may unpack to.
const MOST_BYTES: u64 = 16 << 30;

/// A file in an archive.
pub struct Member<'f> {
    pub name: String,
    pub contents: Cow<'f, [u8]>,
}

/// Unpacks each member whose name is `wanted`, in the order of the archive, and checks its checksum.
pub fn read(
    file: &[u8],
    wanted: impl Fn(&str) -> bool,
    mut visit: impl FnMut(Member<'_>),
) -> Result<(), String> {
    let damaged = |error: rawzip::Error| format!("the archive is damaged or cut short: {error}");
    let archive = ZipArchive::from_slice(file).map_err(damaged)?;
    let mut records = archive.entries();
    let mut count = 0;
    let mut bytes = 0u64;
    while let Some(record) = records.next_entry().map_err(damaged)? {
        count += 1;
        let name = String::from_utf8_lossy(record.file_path().as_bytes()).into_owned();
        if !wanted(&name) {
            continue;
        }
        bytes = bytes.saturating_add(record.uncompressed_size_hint());
        if bytes > MOST_BYTES {
            return Err(format!("the archive unpacks to more than the limit of {MOST_BYTES} bytes"));
        }
        let contents = unpack(&archive, &record).map_err(|problem| format!("{name:?} {problem}"))?;
        visit(Member { name, contents });
    }
    if count != archive.entries_hint() {
        return Err(format!("the archive is damaged: it lists {count} of {} files", archive.entries_hint()));
    }
    Ok(())
}

/// The contents of a member, or the end of a sentence about it.
fn unpack<'f>(
    archive: &'f ZipSliceArchive<&[u8]>,
    record: &ZipFileHeaderRecord<'_>,
) -> Result<Cow<'f, [u8]>, String> {
    if record.flags().is_encrypted() {
        return Err("is encrypted".into());
    }
    let entry = archive.get_entry(record.wayfinder()).map_err(|error| format!("is damaged: {error}"))?;
    let length = record.uncompressed_size_hint() as usize;
    let contents = match record.compression_method() {
        CompressionMethod::STORE => Cow::Borrowed(entry.data()),
        CompressionMethod::DEFLATE => decompress_to_vec_with_limit(entry.data(), length + 1)
            .map_err(|_| "is damaged: it cannot be decompressed")?
            .into(),
        other => return Err(format!("is compressed by {other}, but only deflate is read")),
    };
    if contents.len() != length || rawzip::crc32(&contents) != record.crc32() {
        return Err("is damaged: its checksum is wrong".into());
    }
    Ok(contents)
}

/// An archive that stores these members uncompressed, as `numpy.savez` does.
pub fn write<'f>(members: impl Iterator<Item = Member<'f>>) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for Member { name, contents } in members {
        let (mut entry, config) = archive.new_file(name.as_str()).start()?;
        let mut writer = config.wrap(&mut entry);
        writer.write_all(&contents)?;
        let (_, descriptor) = writer.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}
