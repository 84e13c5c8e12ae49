//! A group of edits between being applied and being durable.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use oriel_pipeline::Pipeline;
use oriel_proto::v1;
use oriel_scene::Applied;
use oriel_store::{Commit, Journal};
use tonic::Code;

use super::checks::check_revision;
use super::queue::{Queued, Reply};
use crate::error::Error;
use crate::message;
use crate::work::guarded;

/// The edits of a group are settled one by one for this long, so that each is told the warnings that it raised. The
/// rest are settled together, which a flood of costly edits needs, and the last is told of all their warnings.
const SETTLING_APART: Duration = Duration::from_millis(2);

/// An edit that is in the world, and not yet durable.
pub(super) struct Uncommitted {
    pub applied: Applied,
    pub request_id: String,
    pub author: String,
    pub response: v1::EditResponse,
    /// The edit's own reply, then those of its retries in the same group.
    pub replies: Vec<Reply>,
    is_settled: bool,
}

impl Uncommitted {
    fn new(mut applied: Applied, request_id: String, author: String, reply: Reply) -> Self {
        let response = v1::EditResponse {
            revision: applied.revision,
            warning_count: applied.warnings.len() as u32,
            warnings: message::listed(std::mem::take(&mut applied.warnings)),
            undo: std::mem::take(&mut applied.undo),
        };
        Self { applied, request_id, author, response, replies: vec![reply], is_settled: false }
    }

    /// Adds what the later stages have to say. The edit stands even if they fail.
    fn add_warnings(&mut self, pipeline: &mut Pipeline) {
        if std::mem::replace(&mut self.is_settled, true) {
            return;
        }
        match guarded(|| Ok(pipeline.new_warnings(message::WARNINGS))) {
            Ok((_, 0)) => {}
            Ok((warnings, count)) => {
                self.response.warnings.extend(warnings);
                self.response.warnings = message::listed(std::mem::take(&mut self.response.warnings));
                self.response.warning_count += count;
            }
            Err(error) => tracing::error!(%error, "an edit was not settled"),
        }
    }
}

/// An edit that was refused. That may be because of an uncommitted one, so it is told only once those are durable.
pub(super) type Refused = (Reply, Error);

/// Applies the edits that can be, and answers at once the retries of earlier groups.
pub(super) fn apply(
    group: Vec<Queued>,
    pipeline: &mut Pipeline,
    journal: &Journal,
) -> (Vec<Uncommitted>, Vec<Refused>) {
    let (mut uncommitted, mut by_request_id) = (Vec::<Uncommitted>::new(), BTreeMap::<String, usize>::new());
    let (started, mut refused) = (Instant::now(), Vec::new());
    for Queued { ready, expected_revision, request_id, author, want_undo, reply } in group {
        if let Some(obstacle) = reply.obstacle() {
            reply.send(Err(obstacle));
            continue;
        }
        if !request_id.is_empty() {
            if let Some(&index) = by_request_id.get(&request_id) {
                uncommitted[index].replies.push(reply);
                continue;
            }
            if let Some(response) = journal.answer(&request_id) {
                reply.send(Ok(response));
                continue;
            }
        }
        if let Some(previous) = uncommitted.last_mut().filter(|_| started.elapsed() < SETTLING_APART) {
            previous.add_warnings(pipeline);
        }
        let world = pipeline.world_mut();
        let outcome = check_revision(expected_revision, world.revision()).and(ready);
        match outcome.and_then(|ready| guarded(|| Ok(world.apply(ready.edit, want_undo)?))) {
            Ok(applied) => {
                by_request_id.insert(request_id.clone(), uncommitted.len());
                uncommitted.push(Uncommitted::new(applied, request_id, author, reply));
            }
            Err(error) if error.code() == Code::Unavailable => reply.send(Err(error)),
            Err(error) => refused.push((reply, error)),
        }
    }
    if let Some(last) = uncommitted.last_mut() {
        last.add_warnings(pipeline);
    }
    (uncommitted, refused)
}

pub(super) fn append(group: &[Uncommitted], journal: &mut Journal, summary: &v1::World) -> Result<(), Error> {
    let commits = group.iter().map(|Uncommitted { applied, request_id, author, response, .. }| Commit {
        request_id,
        author,
        response,
        ops: &applied.ops,
        made_blobs: &applied.new_blobs,
        named_blobs: &applied.named_blobs,
        undo_blobs: if response.undo.is_empty() { &[] } else { &applied.released_blobs },
    });
    Ok(journal.append(&commits.collect::<Vec<_>>(), summary)?)
}

pub(super) fn roll_back(group: Vec<Uncommitted>, world: &mut oriel_scene::World, error: &Error) {
    for edit in group.into_iter().rev() {
        world.revert(edit.applied);
        edit.replies.into_iter().for_each(|reply| reply.send(Err(error.clone())));
    }
}
