//! Animation and variants from the command line.

use image::RgbaImage;

use crate::shell::Shell;
use crate::support::sliding_cube;

/// It shows x from -2 to 2 at 16 pixels a metre.
const RENDER: &str = "render cube.glb --eye 0,0,5 --target 0,0,0 --orthographic 4 --size 64x64 --no-ambient-occlusion";

async fn shell() -> Shell {
    let shell = Shell::new(Some(oriel_tests::server_url().await));
    std::fs::write(shell.path("cube.glb"), sliding_cube().await).unwrap();
    shell
}

/// The middle and the width, in metres, of what is bright in a channel.
fn extent(picture: &RgbaImage, channel: usize) -> (f32, f32) {
    let bright = Vec::from_iter((0..64).filter(|&x| picture[(x, 32)][channel] > 160));
    ((bright[0] + bright[bright.len() - 1] + 1) as f32 / 32.0 - 2.0, bright.len() as f32 / 16.0)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_moment_a_range_and_a_turn_are_drawn_as_asked() {
    let shell = shell().await;
    shell.run(&format!("{RENDER} --animation Slide --time 0.75 --variant lime -o one.png"));
    assert_eq!(extent(&shell.picture("one.png"), 1), (0.5, 1.0));

    shell.run(&format!("{RENDER} --animation 0 --time 0.25.. --fps 4 -o at##.png"));
    assert_eq!(["at00.png", "at01.png", "at02.png"].map(|name| extent(&shell.picture(name), 0).0), [-0.5, 0.0, 0.5]);
    assert!(!shell.path("at03.png").exists());

    shell.run(&format!("{RENDER} --animation Slide --time 0 --turntable --fps 1 -o turn.png"));
    let middles = [0, 1, 3].map(|frame| extent(&shell.picture(&format!("turn-{frame:04}.png")), 0).0);
    assert_eq!(middles, [-1.0, -0.5, 1.0]);

    assert!(shell.fail(&format!("{RENDER} --animation Hop -o x.png")).contains("0 \"Slide\""));
    assert!(shell.fail(&format!("{RENDER} --variant plum -o x.png")).contains("\"lime\""));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_video_has_a_sample_for_each_frame_of_the_clip() {
    let shell = shell().await;
    shell.run(&format!("{RENDER} --animation Slide --fps 12 -o slide.mp4"));
    let file = std::fs::read(shell.path("slide.mp4")).unwrap();
    let after = |name: &[u8]| &file[file.windows(4).position(|found| found == name).unwrap() + 4..];
    assert_eq!((&file[4..8], &after(b"stsz")[8..12]), (&b"ftyp"[..], &12u32.to_be_bytes()[..]));
    assert!(after(b"avcC")[0] == 1 && !after(b"mdat").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn golden_cases_take_the_same_keys_and_leave_nothing_for_the_next() {
    let shell = shell().await;
    let suite =
        "scene = 'cube.glb'\nsize = [64, 64]\neye = [0, 0, 5]\ntarget = [0, 0, 0]\northographic_height = 4\ncase = [
        { name = 'late', animation = 'Slide', time = 0.75, variant = 'lime' },
        { name = 'early', animation = 0, time = 0.25 },
        { name = 'still' }]";
    std::fs::write(shell.path("suite.toml"), suite).unwrap();
    shell.run("golden update suite.toml");
    shell.run("golden check suite.toml");
    let middle = |(name, channel)| extent(&shell.picture(&format!("golden/{name}.png")), channel).0;
    assert_eq!([("late", 1), ("early", 0), ("still", 0)].map(middle), [0.5, -0.5, 0.0]);
}
