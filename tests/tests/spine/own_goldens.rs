//! Oriel's own golden renders, of the level that `oriel demo` builds.

use oriel_client::PrivateServer;
use oriel_golden::Suite;
use oriel_tests::{binary, repository};
use tokio::sync::OnceCell;

async fn suite() -> Suite {
    static LEVEL: OnceCell<()> = OnceCell::const_new();
    let folder = repository().join("tests/goldens");
    let write_level = async || {
        let mut demo = binary("oriel");
        demo.args(["demo", "--size", "16x9", "--level"]).arg(folder.join("museum.glb"));
        let output = demo.arg("--output").arg(format!("{}/demo.png", env!("CARGO_TARGET_TMPDIR"))).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    };
    LEVEL.get_or_init(write_level).await;
    Suite::open(folder.join("suite.toml")).unwrap()
}

#[tokio::test]
async fn the_museum_looks_as_it_did() {
    suite().await.client(oriel_tests::client().await).check().await.unwrap().assert_passed();
}

#[tokio::test]
#[ignore = "needs a second Vulkan driver, whose manifest ORIEL_SECOND_DRIVER names"]
async fn the_default_tolerance_holds_on_another_driver() {
    let manifest = std::env::var("ORIEL_SECOND_DRIVER").unwrap();
    let server =
        PrivateServer::builder().env("VK_ICD_FILENAMES", manifest).arg("--adapter=llvmpipe").start().await.unwrap();
    let (other, usual) = (server.connect().await.unwrap(), oriel_tests::client().await);
    assert_ne!(
        other.info().await.unwrap().adapter.unwrap().driver,
        usual.info().await.unwrap().adapter.unwrap().driver
    );
    let report = suite().await.report_path(repository().join("tests/goldens/second.report.html"));
    let report = report.client(other).check().await.unwrap();
    report.cases.iter().for_each(|case| println!("{}: {:?}", case.name, case.score));
    report.assert_passed();
}
