//! A backup's files: `blobs/SHA256` for all its data, and `backup.json`, which is written last.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use oriel_proto::BlobId;
use serde::Deserialize;
use tokio::fs;
use tokio::io::AsyncWriteExt;
use tonic::Code;

use super::Manifest;
use crate::blobs::off_runtime;
use crate::{Error, Result};

const FORMAT: u32 = 1;
const HEAD: &str = "backup.json";
const BLOBS: &str = "blobs";

/// What `backup.json` holds. The manifest is a blob, so that damage to it shows as well.
#[derive(Deserialize)]
struct Head {
    format: u32,
    #[serde(default)]
    manifest: String,
}

#[derive(Debug)]
pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub async fn create(path: &Path) -> Result<Self> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        let failed = |error| Error::file("write", path, &error);
        builder.recursive(true).create(path).await.map_err(failed)?;
        if fs::read_dir(path).await.map_err(failed)?.next_entry().await.map_err(failed)?.is_some() {
            return Err(Error::local(
                Code::AlreadyExists,
                format!("{} is not empty; a backup needs a folder of its own", path.display()),
            ));
        }
        builder.create(path.join(BLOBS)).await.map_err(failed)?;
        Ok(Self::at(path))
    }

    /// Only a well-formed name becomes part of a path.
    fn path_of(&self, name: &str) -> Result<PathBuf> {
        let id: BlobId = name.parse().map_err(|error| Error::local(Code::DataLoss, format!("in a backup, {error}")))?;
        Ok(self.0.join(BLOBS).join(id.to_string()))
    }

    pub async fn has_blob(&self, name: &str) -> Result<bool> {
        Ok(fs::try_exists(self.path_of(name)?).await.unwrap_or(false))
    }

    /// Returns the blob's name.
    pub async fn write_blob(&self, bytes: Bytes) -> Result<String> {
        let name = name_of(bytes.clone()).await?;
        if !self.has_blob(&name).await? {
            write(&self.path_of(&name)?, &bytes).await?;
        }
        Ok(name)
    }

    pub async fn read_blob(&self, name: &str) -> Result<Bytes> {
        let path = self.path_of(name)?;
        let damaged =
            |how: &str| Error::local(Code::DataLoss, format!("the backup is damaged: {} {how}", path.display()));
        let bytes = match fs::read(&path).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(damaged("is missing")),
            read => Bytes::from(read.map_err(|error| Error::file("read", &path, &error))?),
        };
        if name_of(bytes.clone()).await? == name { Ok(bytes) } else { Err(damaged("has changed")) }
    }

    pub async fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let manifest = self.write_blob(serde_json::json!(manifest).to_string().into()).await?;
        sync_names(&self.0.join(BLOBS)).await?;
        let head = serde_json::json!({ "format": FORMAT, "manifest": manifest });
        write(&self.0.join(HEAD), format!("{head:#}\n").as_bytes()).await?;
        sync_names(&self.0).await
    }

    pub async fn read_manifest(&self) -> Result<Manifest> {
        let path = self.0.join(HEAD);
        let unfinished = |error| Error::file("read", &path, &error).context("this is no backup, or an unfinished one");
        let malformed =
            |error| Error::local(Code::DataLoss, format!("the backup is damaged: {}: {error}", path.display()));
        let head: Head = serde_json::from_slice(&fs::read(&path).await.map_err(unfinished)?).map_err(malformed)?;
        if head.format != FORMAT {
            let message = format!("{} is of format {}, and this version reads {FORMAT}", path.display(), head.format);
            return Err(Error::local(Code::FailedPrecondition, message));
        }
        serde_json::from_slice(&self.read_blob(&head.manifest).await?).map_err(malformed)
    }
}

async fn name_of(bytes: Bytes) -> Result<String> {
    off_runtime(move || BlobId::of(&bytes).to_string()).await
}

async fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let durably = async {
        let mut file = fs::File::create(path).await?;
        file.write_all(bytes).await?;
        file.flush().await?;
        file.sync_all().await
    };
    durably.await.map_err(|error| Error::file("write", path, &error))
}

/// Syncing a file makes its bytes durable, and only syncing its folder its name.
async fn sync_names(folder: &Path) -> Result<()> {
    let synced = async { if cfg!(unix) { fs::File::open(folder).await?.sync_all().await } else { Ok(()) } };
    synced.await.map_err(|error| Error::file("write", folder, &error))
}
