//! A world's versions: saved from it, and opened as worlds of their own that can only be read.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use oriel_proto::v1;
use oriel_scene::{EditContext, ErrorKind, Limits};
use oriel_store::{Journal, SavedVersion};

use super::checks::{check_label, check_name};
use super::log::Log;
use super::prepare::StoreReader;
use super::{HostedWorld, Lease};
use crate::error::Error;
use crate::message;
use crate::resources::reservation::{Reservation, memory_in_use};
use crate::work::blocking;

/// How long a version that nothing reads stays in memory.
const OPEN_VERSION_TTL: Duration = Duration::from_secs(30);
/// Once this many versions of a world are open, those that nothing reads make room for the next.
const OPEN_VERSIONS: usize = 2;
/// The times that JSON and a terminal can show.
const SAVE_SECONDS: std::ops::Range<i64> = 0..253_402_300_800;

fn no_version(name: &str) -> Error {
    oriel_scene::Error::not_found("version", name).into()
}

impl HostedWorld {
    /// Edits wait meanwhile, and frames do not. Saving the same revision under the same name again changes nothing.
    pub async fn save_version(self: &Arc<Self>, request: v1::SaveVersionRequest) -> Result<v1::Version, Error> {
        let v1::SaveVersionRequest { name, author, save_time, .. } = request;
        if save_time
            .is_some_and(|time| !SAVE_SECONDS.contains(&time.seconds) || !(0..1_000_000_000).contains(&time.nanos))
        {
            return Err(Error::invalid("save_time", "must be a time in the years 1970 to 9999"));
        }
        check_name("name", &name).and(check_label("author", &author))?;
        let mut journal = self.writer().await?;
        if let Some(saved) = journal.version(&name) {
            let revision = saved.info().revision;
            let cause = format_args!("there is already a version {name:?}, of revision {revision}; delete it first");
            let taken = oriel_scene::Error::new(ErrorKind::AlreadyExists, cause).at("name");
            return if revision == *self.revision.borrow() { Ok(saved.info().clone()) } else { Err(taken.into()) };
        }
        message::check_versions(journal.versions().len() + 1)?;
        let read = self.local_turn(|pipeline| {
            let world = pipeline.world();
            Ok((world.snapshot(), world.referenced_blobs(), world.entity_count() as u32))
        });
        let (snapshot, blobs, entities) = read.await?;
        let save_time = save_time.or_else(|| Some(SystemTime::now().into()));
        let version = v1::Version { name, revision: snapshot.revision, entities, save_time, author };
        blocking(move || Ok(journal.save_version(version.clone(), snapshot.into_ops(), blobs).map(|()| version)?)).await
    }

    /// Lists the world's versions, oldest first.
    pub async fn versions(&self) -> Result<Vec<v1::Version>, Error> {
        let mut versions: Vec<v1::Version> = self.take(&self.journal).await?.versions().cloned().collect();
        versions.sort_by_key(|version| (version.revision, version.save_time.map(|time| (time.seconds, time.nanos))));
        Ok(versions)
    }

    pub async fn delete_version(self: &Arc<Self>, name: String) -> Result<(), Error> {
        let (world, mut journal) = (self.clone(), self.writer().await?);
        blocking(move || {
            journal.delete_version(&name)?.then_some(()).ok_or_else(|| no_version(&name))?;
            world.close_deleted_versions(&journal);
            Ok(())
        })
        .await
    }

    /// Ends the open versions that `journal` no longer has, or has saved anew.
    pub(super) fn close_deleted_versions(&self, journal: &Journal) {
        self.open_versions.lock().retain(|_, (info, version)| {
            let stands = journal.versions().any(|saved| saved == info);
            if !stands {
                version.end_calls(Error::Deleted(version.id.clone()));
            }
            stands
        });
    }

    /// The ops that rebuild a version. It blocks.
    pub fn read_version(&self, name: &str) -> Result<Vec<v1::Op>, Error> {
        let saved = self.take_blocking(&self.journal)?.version(name);
        self.ops_of(&saved.ok_or_else(|| no_version(name))?)
    }

    fn ops_of(&self, saved: &SavedVersion) -> Result<Vec<v1::Op>, Error> {
        let bytes = u64::from(saved.info().entities) * size_of::<v1::Op>() as u64;
        let _reservation = Reservation::new(bytes, &self.shared.config.limits)?;
        Ok(saved.ops()?)
    }

    /// The version as a world, which is built unless a recent call has left it open.
    pub async fn open_version(self: &Arc<Self>, name: &str) -> Result<Lease, Error> {
        if let Some((_, open)) = self.open_versions.lock().get(name) {
            return Ok(open.lease());
        }
        let saved = self.take(&self.journal).await?.version(name).ok_or_else(|| no_version(name))?;
        let (world, info) = (self.clone(), saved.info().clone());
        let id = self.id.replacen(&self.name, &format!("{}/{name}", self.name), 1);
        let version = self.derive(id, info.revision, move || world.ops_of(&saved)).await?;
        // It may have been deleted meanwhile, or even saved anew.
        let journal = self.take(&self.journal).await?;
        if journal.version(name).is_none_or(|saved| *saved.info() != info) {
            return Err(no_version(name));
        }
        let mut open = self.open_versions.lock();
        if open.len() >= OPEN_VERSIONS {
            open.retain(|_, (_, version)| version.idle_for().is_zero());
        }
        Ok(open.entry(name.into()).or_insert((info, version)).1.lease())
    }

    pub fn close_idle_versions(&self) {
        self.open_versions.lock().retain(|_, (_, version)| version.idle_for() < OPEN_VERSION_TTL);
    }

    /// A world that is in no list and takes no edits, made of ops that may name this one's blobs.
    pub async fn derive(
        &self,
        id: String,
        revision: u64,
        ops: impl FnOnce() -> Result<Vec<v1::Op>, Error> + Send + 'static,
    ) -> Result<Arc<Self>, Error> {
        let (shared, temporary, decoded) = (self.shared.clone(), self.temporary, self.decoded_images().await?);
        let journal = shared.store.create_world(&self.name, &self.uid, false)?;
        let build = self.slow_job(move |caller| {
            let memory_bytes = shared.config.limits.memory_bytes;
            let limits = Limits { memory_bytes, memory_in_use: memory_in_use(), ..Limits::NONE };
            let context = EditContext {
                decoded: &|blob| decoded.get(&blob).cloned(),
                cancelled: &|| caller.has_gone(),
                ..EditContext::INLINE
            };
            let (mut pipeline, mut log) = (shared.empty_pipeline(), Log::new(0));
            let edit = StoreReader::new(shared.store.blobs(), "", &limits).prepare(ops()?, context)?;
            pipeline.world_mut().apply(edit, false)?;
            pipeline.world_mut().set_revision(revision);
            pipeline.settle();
            log.restart(revision);
            Ok(Self::start(id, journal, temporary, Ok((pipeline, log)), &shared).0)
        });
        build.await
    }
}
