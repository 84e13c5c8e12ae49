//! H.264 against JPEG along a smooth walk, at equal PSNR.

use glam::{Quat, Vec3};
use openh264::decoder::Decoder;
use oriel_client::v1::{Encoding, OutputKind};
use oriel_client::{Camera, StreamOptions, View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{at_most, figure};

/// Two seconds at 30 frames a second.
const FRAMES: usize = 60;
const METRES_A_FRAME: f32 = 1.2 / 30.0;
const RADIANS_A_FRAME: f32 = 0.2 / 30.0;

type Picture = Vec<[u8; 4]>;

#[derive(Clone, Copy, Debug)]
struct Cost {
    bytes_a_frame: f64,
    psnr: f64,
}

/// Walks ahead and turns slowly, from the first camera of the tour that has room for it.
pub async fn walk(world: &World, tour: &Tour) -> Vec<Camera> {
    for start in &tour.cameras {
        let (eye, ahead) =
            (Vec3::from(start.eye), (Vec3::from(start.target) - Vec3::from(start.eye)).with_y(0.0).normalize());
        let hit = world.raycast([(eye, ahead)]).await.unwrap().remove(0);
        if hit.is_some_and(|hit| hit.distance > 2.0 * METRES_A_FRAME * FRAMES as f32) {
            let camera = |frame: f32| {
                let eye = eye + ahead * METRES_A_FRAME * frame;
                Camera::look_at(eye, eye + Quat::from_rotation_y(RADIANS_A_FRAME * frame) * ahead)
            };
            return (0..FRAMES).map(|frame| camera(frame as f32)).collect();
        }
    }
    panic!("no camera of the tour has room for a walk");
}

pub async fn against_jpeg(world: &World, tour: &Tour) {
    let walk = walk(world, tour).await;
    let originals = film(world, &walk, Encoding::Raw, 0).await.0;
    let cost = async |encoding, quality| {
        let (pictures, bytes, encode_ms) = film(world, &walk, encoding, quality).await;
        let cost = Cost { bytes_a_frame: bytes as f64 / FRAMES as f64, psnr: psnr(&pictures, &originals) };
        let name =
            format!("{encoding:?} at quality {quality}: {:.1} dB, {encode_ms:.1} ms to encode, a frame", cost.psnr);
        figure(&name, cost.bytes_a_frame / 1024.0, "KiB");
        cost
    };
    let jpeg = cost(Encoding::Jpeg, 85).await;
    let mut video = Vec::new();
    for quality in [60, 85, 95, 100] {
        video.push(cost(Encoding::H264, quality).await);
    }
    // Bytes grow about exponentially with decibels. Outside the measured range there is no figure.
    let between = video.windows(2).find(|pair| (pair[0].psnr..=pair[1].psnr).contains(&jpeg.psnr));
    let bytes = between.map_or(f64::NAN, |pair| {
        let share = (jpeg.psnr - pair[0].psnr) / (pair[1].psnr - pair[0].psnr);
        pair[0].bytes_a_frame * (pair[1].bytes_a_frame / pair[0].bytes_a_frame).powf(share)
    });
    at_most("H.264 bytes / JPEG bytes at equal RGB PSNR, key frame included", bytes / jpeg.bytes_a_frame, "x", 0.2);
}

/// The decoded pictures, their bytes in all, and the mean time to encode one.
async fn film(world: &World, walk: &[Camera], encoding: Encoding, quality: u32) -> (Vec<Picture>, usize, f32) {
    let view = View::new(&walk[0]).encoded(encoding, quality);
    let (mut sender, mut receiver) = world.open_view(view, StreamOptions::lockstep()).await.unwrap();
    for camera in &walk[1..] {
        sender.set_camera(camera).await.unwrap();
    }
    drop(sender);
    let (mut decoder, mut pictures, mut bytes, mut encode_ms) = (Decoder::new().unwrap(), Vec::new(), 0, 0.0);
    while let Some(frame) = receiver.next().await.unwrap() {
        bytes += frame.image_bytes();
        encode_ms += frame.timings().encode_ms / FRAMES as f32;
        pictures.push(if encoding == Encoding::H264 {
            let mut picture = vec![[0; 4]; (frame.width() * frame.height()) as usize];
            let planes = decoder.decode(frame.image(OutputKind::Color).unwrap().1).unwrap().unwrap();
            planes.write_rgba8(picture.as_flattened_mut());
            picture
        } else {
            frame.color().unwrap().into_vec()
        });
    }
    (pictures, bytes, encode_ms)
}

fn psnr(a: &[Picture], b: &[Picture]) -> f64 {
    let pixels = a.iter().flatten().zip(b.iter().flatten());
    let squares: u64 =
        pixels.map(|(a, b)| (0..3).map(|channel| u64::from(a[channel].abs_diff(b[channel])).pow(2)).sum::<u64>()).sum();
    10.0 * (255.0 * 255.0 * (3 * a.len() * a[0].len()) as f64 / squares as f64).log10()
}
