//! Encodes records as JSON, and verifies checksums when reading them.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::{Result, StoreError};

/// A file whose checksum is not in the manifest. `checksum` is the CRC-32 of the text of `content`.
#[derive(Serialize, Deserialize)]
struct Checksummed {
    checksum: u32,
    content: Box<RawValue>,
}

pub fn encode_compact(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("records have only string keys")
}

pub fn encode_pretty(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(record).expect("records have only string keys")
}

pub fn add_checksum(json: Vec<u8>) -> Vec<u8> {
    let content = serde_json::from_slice(&json).expect("the argument is JSON");
    encode_compact(&Checksummed { checksum: crc32fast::hash(&json), content })
}

fn verify_checksum(file: &Path, bytes: &[u8], checksum: u32) -> Result<()> {
    let is_intact = checksum == crc32fast::hash(bytes);
    if is_intact { Ok(()) } else { Err(StoreError::damaged(file, "its checksum does not match")) }
}

pub fn read_bytes(file: &Path, checksum: Option<u32>) -> Result<Vec<u8>> {
    let bytes = fs::read(file).map_err(|error| StoreError::damaged(file, error))?;
    checksum.map_or(Ok(()), |checksum| verify_checksum(file, &bytes, checksum))?;
    Ok(bytes)
}

pub fn read_json<T: DeserializeOwned>(file: &Path, checksum: Option<u32>) -> Result<T> {
    serde_json::from_slice(&read_bytes(file, checksum)?).map_err(|error| StoreError::damaged(file, error))
}

/// Reads a file that [`add_checksum`] wrapped.
pub fn read_checksummed<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let Checksummed { checksum, content } = read_json(file, None)?;
    verify_checksum(file, content.get().as_bytes(), checksum)?;
    serde_json::from_str(content.get()).map_err(|error| StoreError::damaged(file, error))
}
