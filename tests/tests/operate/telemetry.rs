use oriel_client::{Edit, PrivateServer};
use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn metrics_count_what_happened() {
    let address = own_address();
    let server = start(&["--metrics-listen", &address.to_string()]).await;
    let client = server.connect().await.unwrap();
    let world = client.create_world("w").await.unwrap();
    client.create_world("gone").await.unwrap().delete().await.unwrap();
    let revision = world.edit(cube()).await.unwrap().revision;
    world.edit(Edit::new().despawn("nobody")).await.unwrap_err();
    let _watch = world.watch(revision).await.unwrap();
    let drawing: f32 = [world.render(view().color()).await, world.render(view().color()).await]
        .map(|frame| frame.unwrap().timings().draw_ms)
        .iter()
        .sum();

    let expected = [
        ("oriel_worlds", 1.0),
        ("oriel_streams", 1.0),
        ("oriel_edits_total", 1.0),
        ("oriel_frames_total", 2.0),
        ("oriel_panics_total", 0.0),
        (r#"oriel_calls_total{method="CreateWorld",code="Ok"}"#, 2.0),
        (r#"oriel_calls_total{method="Edit",code="Ok"}"#, 1.0),
        (r#"oriel_calls_total{method="Edit",code="NotFound"}"#, 1.0),
        (r#"oriel_call_seconds_count{method="Render"}"#, 2.0),
    ];
    // A call is counted just after its client has the answer.
    let metrics = eventually("the last call is counted", async || {
        Some(scrape(address).await).filter(|metrics| metrics.get(expected[8].0) == Some(&2.0))
    })
    .await;
    assert_eq!(expected.map(|(series, _)| (series, metrics.get(series).copied().unwrap_or(f64::NAN))), expected);
    assert!((metrics[r#"oriel_frame_stage_seconds_sum{stage="draw"}"#] * 1e3 - f64::from(drawing)).abs() < 0.01);
    assert!(metrics["oriel_resident_memory_bytes"] > 1e6);
}

#[tokio::test]
async fn json_logs_name_the_adapter_and_time_each_stage_of_a_frame() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let server = PrivateServer::builder().arg("--log-format=json").env("RUST_LOG", "info,oriel=debug");
    let client = server.log(log.reopen().unwrap()).start().await.unwrap().into_client().await.unwrap();
    let world = client.temporary_world().await.unwrap();
    world.edit(cube()).await.unwrap();
    let frame = world.render(view().png().ambient_occlusion(true)).await.unwrap();

    let lines = eventually("the frame's span closes", async || {
        let text = std::fs::read_to_string(&log).unwrap();
        let whole = text.rsplit_once('\n')?.0.lines();
        let lines: Vec<Value> = whole.map(|line| serde_json::from_str(line).expect(line)).collect();
        lines.iter().any(|line| line["span"]["name"] == "frame" && line["message"] == "close").then_some(lines)
    })
    .await;
    assert!(lines.iter().any(|line| line.to_string().contains(&frame.adapter().unwrap().name)));
    for stage in ["extract", "cull", "field", "draw", "encode"] {
        assert!(lines.iter().any(|line| line["span"]["name"] == stage && line["time.busy"].is_string()), "{stage}");
    }
}

#[tokio::test]
async fn the_adapter_is_chosen_by_name_and_a_software_one_can_be_refused() {
    let adapter = start(&["--adapter=LLVMpipe"]).await.connect().await.unwrap().info().await.unwrap().adapter.unwrap();
    assert!(adapter.software && adapter.name.contains("llvmpipe"), "{adapter:?}");

    for (arguments, cause) in [
        (&["--adapter=llvmpipe", "--require-hardware"][..], "software"),
        (&["--adapter=native", "--require-hardware"][..], "software"),
        (&["--adapter=no such card"][..], "llvmpipe"),
    ] {
        let log = tempfile::NamedTempFile::new().unwrap();
        PrivateServer::builder().args(arguments).log(log.reopen().unwrap()).start().await.unwrap_err();
        let log = std::fs::read_to_string(log).unwrap();
        assert!(log.contains(cause), "{arguments:?}: {log}");
    }
}
