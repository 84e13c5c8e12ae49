//! Makes and upgrades the schema `oriel`.

use tokio_postgres::Client;

use crate::error::Error;

/// Each takes the schema from one version to the next. A release that stores ops which the one before would not
/// understand must add one, even if it is empty, since that is what stops the older nodes.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];

pub(super) fn check_version(found: i32) -> Result<(), Error> {
    let (found, known) = (found.cast_unsigned(), MIGRATIONS.len() as u32);
    if found > known { Err(Error::NewerSchema { found, known }) } else { Ok(()) }
}

/// All of it is one transaction, and nodes that start together take turns.
pub(super) async fn migrate(client: &mut Client) -> Result<(), Error> {
    let transaction = client.transaction().await?;
    transaction
        .batch_execute("SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(x'6f72696c00000000'::bigint)")
        .await?;
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'oriel' AND tablename = 'format'";
    let found: i32 = match transaction.query_opt(exists, &[]).await? {
        Some(_) => transaction.query_one("SELECT version FROM oriel.format", &[]).await?.try_get(0)?,
        None => 0,
    };
    check_version(found)?;
    for migration in &MIGRATIONS[found as usize..] {
        transaction.batch_execute(migration).await?;
        transaction.batch_execute("UPDATE oriel.format SET version = version + 1").await?;
    }
    Ok(transaction.commit().await?)
}
