use oriel_client::v1::asset_ref::Kind;

/// The flags that name an asset. At most one of them may be given.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[group(multiple = false)]
pub struct AssetArgs {
    /// The mesh of this id
    #[arg(long, value_name = "ID")]
    mesh: Option<String>,
    /// The material of this id
    #[arg(long, value_name = "ID")]
    material: Option<String>,
    /// The texture of this id
    #[arg(long, value_name = "ID")]
    texture: Option<String>,
    /// The clip of this id
    #[arg(long, value_name = "ID")]
    clip: Option<String>,
}

impl AssetArgs {
    pub fn asset(self) -> Option<Kind> {
        self.mesh
            .map(Kind::Mesh)
            .or(self.material.map(Kind::Material))
            .or(self.texture.map(Kind::Texture))
            .or(self.clip.map(Kind::Clip))
    }
}
