//! Values that read the same in a flag, a variable and the file.

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// `HOST:PORT`.
#[derive(Clone, Copy)]
pub struct Address(pub SocketAddr);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
        found.map(Self).ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:50051".into())
    }
}

/// A time with its unit.
#[derive(Clone, Copy)]
pub struct Wait(pub Duration);

impl FromStr for Wait {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        humantime::parse_duration(text).map(Self).map_err(|_| "expected a time with a unit, such as \"10s\"".into())
    }
}

/// A number, or a size with its unit.
struct Amount(u64);

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = text.trim().parse::<ByteSize>();
        size.map(|size| Self(size.0)).map_err(|_| "expected a whole number, or a size such as \"64MiB\"".into())
    }
}

macro_rules! deserialize_as_text {
    ($($value:ty),*) => {$(
        impl<'de> Deserialize<'de> for $value {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match toml::Value::deserialize(deserializer)? {
                    toml::Value::String(text) => text.parse(),
                    other => other.to_string().parse(),
                }
                .map_err(D::Error::custom)
            }
        }
    )*};
}

deserialize_as_text!(Address, Wait, Amount);

/// `NAME=VALUE`.
#[derive(Clone)]
pub struct LimitValue {
    pub name: String,
    pub value: u64,
}

impl FromStr for LimitValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as worlds=100")?;
        Ok(Self { name: name.trim().into(), value: value.parse::<Amount>()?.0 })
    }
}

pub fn limit_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<LimitValue>, D::Error> {
    let table = BTreeMap::<String, Amount>::deserialize(deserializer)?;
    Ok(table.into_iter().map(|(name, Amount(value))| LimitValue { name, value }).collect())
}

/// The error leaves out the path, which may be a secret that was put in the wrong place.
pub fn read_secret(path: &Path) -> anyhow::Result<String> {
    Ok(std::fs::read_to_string(path).context("cannot read the file")?.trim().to_owned())
}
