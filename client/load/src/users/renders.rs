use futures_util::{StreamExt, stream};
use tokio::time::{sleep_until, timeout_at};

use super::{User, Viewers};
use crate::{CameraPath, record::Kind};

/// Past this a user's calls wait their turn, still timed from when they were due.
const CALLS_IN_FLIGHT: usize = 1024;

impl Viewers {
    pub(crate) async fn call(self, path: CameraPath, user: User) {
        let User { number, world, schedule, deadline, recorder, .. } = &user;
        let when_due = stream::iter(0..schedule.requests).then(|request| async move {
            sleep_until(schedule.due(request)).await;
            request
        });
        let render = |request| {
            let (view, due) = (self.view_from(path.at(*number, schedule.since_first(request))), schedule.due(request));
            async move {
                match timeout_at(*deadline, world.render(view)).await {
                    Ok(Ok(frame)) => {
                        recorder.frame(&frame);
                        recorder.answered(Kind::Renders, due, false);
                    }
                    Ok(Err(error)) => recorder.failed(Kind::Renders, error.code()),
                    Err(_) => recorder.unanswered(Kind::Renders, due),
                }
            }
        };
        when_due.for_each_concurrent(CALLS_IN_FLIGHT, render).await;
    }
}
