//! The settings file. It may hold secrets, so no error quotes a line of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use oriel_server::config::{Access, Token};
use toml::Value;

use super::settings::Settings;
use super::values::read_secret;

/// Paths in the file start from its folder.
pub fn read(path: &Path) -> anyhow::Result<(Settings, Vec<Token>)> {
    let text = std::fs::read_to_string(path)?;
    let mut settings: Settings = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    let folder = path.parent().unwrap_or(Path::new(""));
    settings.paths_mut().for_each(|path| *path = resolve(folder, path));
    let tokens = match settings.tokens.take() {
        None => Vec::new(),
        Some(Value::Array(entries)) => (1..)
            .zip(&entries)
            .map(|(number, entry)| token(entry, folder).with_context(|| format!("token {number}")))
            .collect::<anyhow::Result<_>>()?,
        Some(_) => bail!("start each token with [[tokens]]"),
    };
    Ok((settings, tokens))
}

fn resolve(folder: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

fn token(entry: &Value, folder: &Path) -> anyhow::Result<Token> {
    const KEYS: [&str; 4] = ["secret", "secret_file", "access", "prefix"];
    let table = entry.as_table().context("start each token with [[tokens]]")?;
    if table.keys().any(|key| !KEYS.contains(&key.as_str())) {
        bail!("has a key other than {}; other settings go above the first table", KEYS.join(", "));
    }
    let text =
        |key| table.get(key).map(|value| value.as_str().with_context(|| format!("put `{key}` in quotes"))).transpose();
    let secret = match (text("secret")?, text("secret_file")?) {
        (Some(secret), None) => secret.to_owned(),
        (None, Some(path)) => read_secret(&resolve(folder, Path::new(path))).context("secret_file")?,
        _ => bail!("needs either `secret` or `secret_file`"),
    };
    let access = match text("access")? {
        Some("read-only") => Access::ReadOnly,
        Some("read-write") => Access::ReadWrite,
        _ => bail!("needs `access`, as \"read-only\" or \"read-write\""),
    };
    Ok(Token::new(secret, access).confined_to(text("prefix")?.unwrap_or_default()))
}
