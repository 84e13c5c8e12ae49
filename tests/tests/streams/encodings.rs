//! Encoded frames against the raw ones.

use openh264::decoder::Decoder;
use openh264::formats::YUVSource;
use oriel_client::v1::{Encoding, OutputKind};
use oriel_client::{Code, Frame, StreamOptions, View};

use crate::stage::*;

/// Odd on both sides, which is the hard case for JPEG and H.264.
fn odd_view() -> View {
    view().size(161, 91)
}

fn mean_error(a: &[[u8; 4]], b: &[[u8; 4]]) -> f32 {
    assert_eq!(a.len(), b.len());
    let differences = a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| f32::from(a.abs_diff(*b)));
    differences.sum::<f32>() / (4 * a.len()) as f32
}

fn encoding(frame: &Frame) -> Encoding {
    frame.image(OutputKind::Color).unwrap().0.encoding()
}

fn is_key_frame(frame: &Frame) -> bool {
    frame.image(OutputKind::Color).unwrap().0.key_frame
}

fn decode_video(decoder: &mut Decoder, frame: &Frame) -> Vec<[u8; 4]> {
    let planes = decoder.decode(frame.image(OutputKind::Color).unwrap().1).unwrap().unwrap();
    let mut pixels = vec![[0; 4]; planes.rgba8_len() / 4];
    planes.write_rgba8(pixels.as_flattened_mut());
    let rows = pixels.chunks(planes.dimensions().0).take(frame.height() as usize);
    rows.flat_map(|row| &row[..frame.width() as usize]).copied().collect()
}

#[tokio::test]
async fn png_is_exact_and_jpeg_is_close() {
    let world = cube_world().await;
    let raw = world.render(odd_view().color()).await.unwrap();
    let png = world.render(odd_view().png()).await.unwrap();
    let jpeg = world.render(odd_view().jpeg(90)).await.unwrap();
    assert_eq!([&raw, &png, &jpeg].map(encoding), [Encoding::Raw, Encoding::Png, Encoding::Jpeg]);
    assert!(png.color().unwrap()[..] == raw.color().unwrap()[..]);
    assert!(mean_error(&jpeg.color().unwrap(), &raw.color().unwrap()) < 2.0);
    assert!(jpeg.image_bytes() * 10 < raw.image_bytes());
}

#[tokio::test]
async fn h264_follows_the_camera_and_a_requested_key_frame_starts_a_new_decoder() {
    let world = cube_world().await;
    let video = odd_view().encoded(Encoding::H264, 0);
    let (mut sender, mut receiver, first) = open(&world, video, StreamOptions::latest()).await;
    let mut decoder = Decoder::new().unwrap();
    assert!(is_key_frame(&first));
    decode_video(&mut decoder, &first);
    let mut raw = Vec::new();
    for z in [2.8, 2.5, 2.0] {
        sender.set_camera(camera(z)).await.unwrap();
        let frame = frame(&mut receiver).await;
        raw = world.render(odd_view().camera(camera(z)).color()).await.unwrap().color().unwrap().into_vec();
        assert!(!is_key_frame(&frame));
        assert!(mean_error(&decode_video(&mut decoder, &frame), &raw) < 2.5);
    }
    sender.request_key_frame().await.unwrap();
    let key = frame(&mut receiver).await;
    assert!(is_key_frame(&key));
    assert!(mean_error(&decode_video(&mut Decoder::new().unwrap(), &key), &raw) < 2.5);
}

#[tokio::test]
async fn in_lockstep_a_key_frame_comes_where_it_was_asked_for() {
    let world = cube_world().await;
    let (mut sender, mut receiver) =
        world.open_view(view().encoded(Encoding::H264, 0), StreamOptions::lockstep()).await.unwrap();
    for step in 2..=6 {
        if step == 4 {
            sender.request_key_frame().await.unwrap();
        }
        sender.set_camera(camera(3.0)).await.unwrap();
    }
    let frames = frames_until(&mut receiver, |frame| frame.sequence() == 6).await;
    assert_eq!(frames.iter().map(is_key_frame).collect::<Vec<_>>(), [true, false, false, true, false, false]);
}

#[tokio::test]
async fn at_rest_the_last_frame_comes_once_more_without_loss() {
    let world = cube_world().await;
    let cheap = odd_view().jpeg(20).at_rest(Encoding::Png).ids();
    let (mut sender, mut receiver) = world.open_view(cheap, StreamOptions::latest()).await.unwrap();
    let sequence = sender.set_camera(camera(2.0)).await.unwrap();
    let moving = frame_where(&mut receiver, |frame| frame.sequence() == sequence).await;
    let resting = frame(&mut receiver).await;
    assert_eq!([&moving, &resting].map(encoding), [Encoding::Jpeg, Encoding::Png]);
    assert_eq!((resting.number(), resting.sequence(), resting.revision()), (moving.number() + 1, sequence, 1));
    assert_eq!(resting.entity_at(80, 45), Some("cube"));
    let exact = world.render(odd_view().camera(camera(2.0)).color()).await.unwrap();
    assert!(resting.color().unwrap()[..] == exact.color().unwrap()[..]);
    assert_silent(&mut receiver).await;
}

#[tokio::test]
async fn a_size_that_h264_cannot_hold_is_refused_before_it_is_drawn() {
    let error = cube_world().await.render(view().size(4000, 16).encoded(Encoding::H264, 0)).await.unwrap_err();
    assert_eq!((error.code(), error.field()), (Code::InvalidArgument, Some("view.outputs[0].encoding")));
}
