use oriel_proto::v1;
/// The protocol's own enums. Once parsed, neither is `Unspecified`.
pub use oriel_proto::v1::{Encoding, OutputKind};

use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub kind: OutputKind,
    pub encoding: Encoding,
    /// The quality, from 1 to 100.
    pub quality: u8,
    pub rest_encoding: Option<Encoding>,
}

impl Output {
    const DEFAULT_QUALITY: u8 = 85;

    fn parse(source: &v1::Output) -> Result<Self, Error> {
        let kind: OutputKind = check::known(source.kind).at("kind")?;
        if kind == OutputKind::Unspecified {
            return Err(check::missing().at("kind"));
        }
        let encoding = |value| match check::known(value)? {
            Encoding::Unspecified => Ok(None),
            encoding if encoding == Encoding::Raw || kind == OutputKind::Color => Ok(Some(encoding)),
            encoding => Err(Error::invalid(format_args!(
                "{} is for colour; {} is sent raw",
                encoding.as_str_name(),
                kind.as_str_name()
            ))),
        };
        let quality = check::within(source.quality, 0..=100).at("quality")? as u8;
        Ok(Self {
            kind,
            encoding: encoding(source.encoding).at("encoding")?.unwrap_or(Encoding::Raw),
            quality: if quality == 0 { Self::DEFAULT_QUALITY } else { quality },
            rest_encoding: encoding(source.rest_encoding).at("rest_encoding")?,
        })
    }
}

pub(super) fn parse_all(sources: &[v1::Output]) -> Result<Vec<Output>, Error> {
    let mut seen = Vec::new();
    check::each("outputs", sources, |source| {
        let output = Output::parse(source)?;
        if seen.contains(&output.kind) {
            return Err(Error::invalid(format_args!("{} is asked for twice", output.kind.as_str_name())).at("kind"));
        }
        seen.push(output.kind);
        Ok(output)
    })
}
