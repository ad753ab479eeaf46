//! Files of a header and then one record a line, so that a large one is never in memory whole.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::Path,
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{files, record::Format};
use crate::model::fnv;

/// Room for about 400,000 instances.
const MAX_BYTES: u64 = 512 << 20;
const MAX_LINE_BYTES: u64 = 1 << 20;
const TEMPORARY: &str = ".writing-";
/// A temporary file of this age is left over from a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    at: Timestamp,
    /// Of the lines that follow.
    checksum: u64,
}

fn mix(checksum: u64, line: &[u8]) -> u64 {
    checksum.rotate_left(7).wrapping_add(fnv(line))
}

fn encode<'a>(record: &impl Serialize, line: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    line.clear();
    serde_json::to_writer(&mut *line, record)?;
    line.push(b'\n');
    Ok(line)
}

/// Empty at the end of the file. A line that is too long is cut, and so fails to parse.
fn next_line<'a>(reader: &mut BufReader<File>, line: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    line.clear();
    reader.take(MAX_LINE_BYTES).read_until(b'\n', line).ok()?;
    Some(line)
}

/// Opening a pipe would wait for ever.
fn open(path: &Path) -> Option<(BufReader<File>, u64)> {
    let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    Some((BufReader::with_capacity(1 << 16, File::open(path).ok()?), size))
}

/// The file's time and its records. `None` if it is missing, damaged, too large or of another format.
pub(super) fn load<R: DeserializeOwned, T>(
    path: &Path,
    mut convert: impl FnMut(R) -> T,
) -> Option<(Timestamp, Vec<T>)> {
    let (mut reader, _) = open(path).filter(|(_, size)| *size <= MAX_BYTES)?;
    let mut line = Vec::new();
    let format = Format::of_file(next_line(&mut reader, &mut line)?).ok()?;
    let header: Header = format.read(&line).ok()?;
    let (mut records, mut checksum) = (Vec::new(), 0);
    while !next_line(&mut reader, &mut line)?.is_empty() {
        checksum = mix(checksum, &line);
        records.push(convert(format.read(&line).ok()?));
    }
    (checksum == header.checksum).then_some((header.at, records))
}

pub(super) fn checksum(mut records: impl Iterator<Item = impl Serialize>) -> io::Result<u64> {
    let mut line = Vec::new();
    records.try_fold(0, |checksum, record| Ok(mix(checksum, encode(&record, &mut line)?)))
}

/// Atomic, and only the owner can read it. A file that a later refit wrote is left as it is.
pub(super) fn save(
    path: &Path,
    at: Timestamp,
    checksum: u64,
    mut records: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    let mut line = Vec::new();
    let found =
        open(path).and_then(|(mut reader, _)| Format::of_file(next_line(&mut reader, &mut line)?).err());
    if found.is_some_and(|it| it.is_newer()) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    files::create_private(folder)?;
    remove_abandoned(folder);
    let mut out =
        BufWriter::with_capacity(1 << 16, tempfile::NamedTempFile::with_prefix_in(TEMPORARY, folder)?);
    out.write_all(encode(&Header { format: Format::CURRENT as u32, at, checksum }, &mut line)?)?;
    records.try_for_each(|record| out.write_all(encode(&record, &mut line)?))?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?.persist(path)?;
    Ok(())
}

fn remove_abandoned(folder: &Path) {
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMPORARY) && age(&entry) > Some(ABANDONED_AFTER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
