//! Clients on several nodes under a seeded schedule of faults. `ORIEL_FAULT_SEED` chooses another schedule.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::future::join_all;
use oriel_client::{Code, Mesh, PrivateServer, World, v1};
use oriel_tests::fleet::{Database, signal};
use tokio::time::{sleep, timeout};

use super::history::{History, Observation, Operation, Violation};
use super::relay::{Interruption, Relay};
use super::{add, world_on};
use crate::support::*;

const NODES: usize = 3;
/// A client goes to another node after this long, while the first may yet do what it was asked.
const PATIENCE: Duration = Duration::from_millis(1500);
const EDITS_BETWEEN_FAULTS: u64 = 25;

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillNode,
    PauseNode(Duration),
    CutCommit(Interruption),
    RestartDatabase,
    Promote,
}

struct Cluster {
    nodes: Vec<(PrivateServer, SocketAddr)>,
    /// The primary comes first.
    databases: Vec<(Database, Relay)>,
    is_synchronous: bool,
    url: String,
}

impl Cluster {
    /// A standby that is not synchronous does not follow at all, which is the most that it can lag.
    async fn start(is_synchronous: bool) -> Self {
        let primary = Database::start().await;
        let node = primary.node(&[]).await;
        impatient(node.url()).await.create_world("w").await.unwrap().edit(cube()).await.unwrap();
        let standby = if is_synchronous { primary.synchronous_standby().await } else { primary.copy().await };
        let relays = [Relay::to(primary.address).await, Relay::to(standby.address).await];
        let url = Database::url_of(&relays.each_ref().map(|relay| relay.address));
        let databases = [primary, standby].into_iter().zip(relays).collect();
        let mut cluster = Self { nodes: Vec::new(), databases, is_synchronous, url };
        for _ in 0..NODES {
            cluster.start_node(own_address()).await;
        }
        cluster
    }

    async fn start_node(&mut self, address: SocketAddr) {
        self.nodes.push((
            start(&["--allow-unauthenticated", "--store", &self.url, "--listen", &address.to_string()]).await,
            address,
        ));
    }

    async fn suffer(&mut self, fault: Fault, node: usize) {
        let has_standby = self.databases.len() > 1;
        let (primary, relay) = &mut self.databases[0];
        match fault {
            Fault::KillNode => {
                let (server, address) = self.nodes.swap_remove(node);
                server.kill();
                self.start_node(address).await;
            }
            Fault::PauseNode(time) => {
                signal(self.nodes[node].0.pid(), "STOP");
                sleep(time).await;
                signal(self.nodes[node].0.pid(), "CONT");
            }
            Fault::CutCommit(cut) => {
                relay.arm(cut);
                eventually("a commit", async || relay.has_fired().then_some(())).await;
            }
            Fault::RestartDatabase => {
                primary.crash();
                primary.resume().await;
                if has_standby {
                    primary.wait_for_standby().await;
                }
            }
            Fault::Promote => {
                drop(self.databases.remove(0));
                if !self.is_synchronous {
                    self.databases[0].0.resume().await;
                }
                self.databases[0].0.promote().await;
            }
        }
    }
}

/// The clients, who send each attempt to any node.
struct Clients {
    worlds: Vec<World>,
    random: RefCell<Rng>,
    operations: RefCell<Vec<Operation>>,
    applied: Cell<u64>,
    /// The revision of the latest answer.
    seen: Cell<u64>,
    is_over: Cell<bool>,
    /// Whether the database is set up to lose writes.
    may_lose: bool,
}

impl Clients {
    fn any_node(&self) -> &World {
        &self.worlds[self.random.borrow_mut().usize(..NODES)]
    }

    async fn persist<T>(&self, attempt: impl AsyncFn(&World) -> oriel_client::Result<T>) -> oriel_client::Result<T> {
        let answered = async || {
            let outcome = timeout(PATIENCE, attempt(self.any_node())).await.ok()?;
            (!outcome.as_ref().is_err_and(|error| error.code() == Code::Unavailable)).then_some(outcome)
        };
        eventually("a node answers", answered).await
    }

    async fn repeat(&self, call: impl AsyncFn(u64) -> Observation) {
        for step in (0..).take_while(|_| !self.is_over.get()) {
            let (began, outcome) = (Instant::now(), call(step).await);
            if let Observation::Applied { revision, .. } | Observation::Read { revision, .. } = outcome {
                self.seen.set(revision);
            }
            self.operations.borrow_mut().push(Operation { began, ended: Instant::now(), outcome });
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Every third edit has a condition, and every tenth names a blob that some node was given.
    async fn edit(&self, editor: usize, step: u64) -> Observation {
        let id = format!("{editor}/{step}");
        let mut edit = add(&id);
        if step % 10 == 1 {
            let upload = async |world: &World| world.upload((step as f32).to_le_bytes().repeat(9)).await;
            let positions = Some(v1::Buffer::blob(self.persist(upload).await.unwrap()));
            edit = edit.put_mesh(Mesh::new("spare", v1::Primitive { positions, ..Default::default() }));
        }
        let expected = step.is_multiple_of(3).then(|| self.seen.get());
        let edit = expected.into_iter().fold(edit, oriel_client::Edit::expect_revision);
        match self.persist(async |world| world.edit(&edit).await).await {
            Ok(answer) => {
                self.applied.set(self.applied.get() + 1);
                Observation::Applied { id, revision: answer.revision, expected }
            }
            // A database that loses writes loses uploads too.
            Err(error) if matches!(error.code(), Code::Aborted | Code::FailedPrecondition) => {
                assert!(error.code() == Code::Aborted || self.may_lose, "{id}: {error}");
                Observation::Aborted { id }
            }
            Err(error) => panic!("{id}: {error}"),
        }
    }

    async fn read(&self) -> Observation {
        let frame = self.persist(async |world| world.render(view()).await).await.unwrap();
        Observation::Read { revision: frame.revision(), instances: frame.cull().instances.into() }
    }

    /// Follows the world to `last`, and moves to another node whenever one fails it or is silent.
    async fn watch(&self, last: &Cell<u64>) -> Vec<(u64, String)> {
        let mut changes = Vec::new();
        while (changes.len() as u64) < last.get() {
            let after = changes.len() as u64;
            let watch = self.persist(async |world| world.watch(after).await).await;
            let Ok(mut watch) = watch.inspect_err(|error| assert!(self.may_lose, "{error}")) else { break };
            while let Ok(Ok(change)) = timeout(PATIENCE, watch.next()).await {
                changes.push((change.revision, change.request_id));
            }
        }
        changes
    }

    async fn progress(&self) {
        let goal = self.applied.get() + EDITS_BETWEEN_FAULTS;
        eventually("edits go on", async || (self.applied.get() >= goal).then_some(())).await;
    }
}

async fn run(mut cluster: Cluster, schedule: &[Fault], mut random: Rng) -> History {
    let clients = &Clients {
        worlds: join_all(cluster.nodes.iter().map(|(node, _)| world_on(node))).await,
        random: random.fork().into(),
        operations: RefCell::default(),
        applied: Cell::new(0),
        seen: Cell::new(1),
        is_over: Cell::new(false),
        may_lose: !cluster.is_synchronous,
    };
    let last = &Cell::new(u64::MAX);
    let faults = async {
        for &fault in schedule {
            clients.progress().await;
            println!("{fault:?}, at revision {}", clients.seen.get());
            cluster.suffer(fault, random.usize(..NODES)).await;
        }
        clients.progress().await;
        clients.is_over.set(true);
    };
    let calls = async {
        let editors = (0..4).map(|editor| clients.repeat(async move |step| clients.edit(editor, step).await));
        tokio::join!(join_all(editors), join_all((0..2).map(|_| clients.repeat(async |_| clients.read().await))));
        last.set(clients.persist(async |world| world.info().await).await.unwrap().revision);
    };
    let ((), (), watches) = tokio::join!(faults, calls, join_all((0..2).map(|_| clients.watch(last))));

    let witness = cluster.databases[0].0.node(&[]).await;
    let mut history = History { operations: clients.operations.take(), watches, ..History::default() };
    let mut log = world_on(&witness).await.watch(0).await.unwrap();
    while log.revision() < last.get() {
        let change = log.next().await.unwrap();
        history.log.insert(change.revision, change.request_id);
    }
    println!("{} calls and {} revisions", history.operations.len(), history.log.len());
    history
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_lost_or_applied_twice_and_no_read_goes_back_in_time() {
    let mut random = Rng::with_seed(std::env::var("ORIEL_FAULT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let pause = |milliseconds| Fault::PauseNode(Duration::from_millis(milliseconds));
    // The long pause outlasts a lock, and the patience of every client.
    let mut schedule = vec![Fault::Promote, pause(4000), Fault::CutCommit(Interruption::Stall)];
    for _ in 0..3 {
        schedule.extend([Fault::KillNode, pause(random.u64(100..2000)), Fault::RestartDatabase]);
        schedule.extend([Interruption::Before, Interruption::After].map(Fault::CutCommit));
    }
    random.shuffle(&mut schedule);
    assert_eq!(run(Cluster::start(true).await, &schedule, random).await.violations(), [].into());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn the_checker_catches_the_promotion_of_a_standby_that_lags() {
    let violations = run(Cluster::start(false).await, &[Fault::Promote], Rng::with_seed(1)).await.violations();
    assert!(
        [Violation::Lost, Violation::BackInTime].iter().all(|kind| violations.contains_key(kind)),
        "{violations:?}"
    );
}
