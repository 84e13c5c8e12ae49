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
    /// The PSNR of luma, as video coding measures it, and that of red, green and blue.
    psnr: [f64; 2],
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
        let cost = Cost {
            bytes_a_frame: bytes as f64 / FRAMES as f64,
            psnr: [luma, rgb].map(|error| psnr(&pictures, &originals, error)),
        };
        let name =
            format!("{encoding:?} {quality}: {:.1?} dB (luma, RGB), encoded in {encode_ms:.1} ms, a frame", cost.psnr);
        figure(&name, cost.bytes_a_frame / 1024.0, "KiB");
        cost
    };
    let jpeg = cost(Encoding::Jpeg, 85).await;
    let mut video = Vec::new();
    for quality in [60, 85, 95, 100] {
        video.push(cost(Encoding::H264, quality).await);
    }
    for (metric, name) in ["luma", "RGB"].into_iter().enumerate() {
        let share = bytes_at(&video, metric, jpeg.psnr[metric]) / jpeg.bytes_a_frame;
        at_most(&format!("H.264 bytes / JPEG bytes at equal {name} PSNR, key frame included"), share, "x", 0.2);
    }
}

/// Bytes grow about exponentially with decibels. Outside the measured range there is no figure.
fn bytes_at(costs: &[Cost], metric: usize, psnr: f64) -> f64 {
    let between = costs.array_windows().find(|[low, high]| (low.psnr[metric]..=high.psnr[metric]).contains(&psnr));
    between.map_or(f64::NAN, |[low, high]| {
        let share = (psnr - low.psnr[metric]) / (high.psnr[metric] - low.psnr[metric]);
        low.bytes_a_frame * (high.bytes_a_frame / low.bytes_a_frame).powf(share)
    })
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

fn luma([red, green, blue]: [f64; 3]) -> f64 {
    (0.299 * red + 0.587 * green + 0.114 * blue).powi(2)
}

fn rgb(differences: [f64; 3]) -> f64 {
    differences.iter().map(|difference| difference * difference).sum::<f64>() / 3.0
}

fn psnr(a: &[Picture], b: &[Picture], squared_error: fn([f64; 3]) -> f64) -> f64 {
    let pixels = a.iter().flatten().zip(b.iter().flatten());
    let squares: f64 = pixels
        .map(|(a, b)| squared_error([0, 1, 2].map(|channel| f64::from(a[channel]) - f64::from(b[channel]))))
        .sum();
    10.0 * (255.0 * 255.0 * (a.len() * a[0].len()) as f64 / squares).log10()
}
