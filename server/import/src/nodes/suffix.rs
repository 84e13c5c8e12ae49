//! Godot's naming of rooms and portals.

/// What a node's name makes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Suffix {
    Room,
    RoomGroup,
    Bound,
    Portal,
}

const SUFFIXES: [(&str, Suffix); 4] = [
    ("-room", Suffix::Room),
    ("-roomgroup", Suffix::RoomGroup),
    ("-bound", Suffix::Bound),
    ("-portal", Suffix::Portal),
];
const BOUND_PREFIX: &str = "Bound_";

/// The suffix, and the name that stands before it and before any `*`.
pub fn parse(name: &str) -> Option<(Suffix, &str)> {
    let name = without_copy_number(name);
    let suffixed = SUFFIXES.iter().find_map(|&(text, suffix)| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(text.len())?)?;
        end.eq_ignore_ascii_case(text).then_some((suffix, stem))
    });
    let (suffix, stem) = suffixed.or_else(|| {
        let (start, stem) = name.split_at_checked(BOUND_PREFIX.len())?;
        start.eq_ignore_ascii_case(BOUND_PREFIX).then_some((Suffix::Bound, stem))
    })?;
    Some((suffix, stem.split_once('*').map_or(stem, |(before, _)| before)))
}

/// Strips the number that Blender gives a copy, as in `NAME.001`.
fn without_copy_number(name: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once('.').filter(|(_, number)| is_number(number)).map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_godot_and_blender_write_them() {
        let cases = [
            ("Hall-room", Some((Suffix::Room, "Hall"))),
            ("Hall-ROOM.001", Some((Suffix::Room, "Hall"))),
            ("House-RoomGroup", Some((Suffix::RoomGroup, "House"))),
            ("Room_1_0_-3*12-portal", Some((Suffix::Portal, "Room_1_0_-3"))),
            ("Hall*a*b-Portal.014", Some((Suffix::Portal, "Hall"))),
            ("-portal", Some((Suffix::Portal, ""))),
            ("*2-portal", Some((Suffix::Portal, ""))),
            ("Bound_Hall.002", Some((Suffix::Bound, "Hall"))),
            ("Küche-bound", Some((Suffix::Bound, "Küche"))),
            ("Hall-room.", None),
            ("Hall-room-lamp", None),
            ("mushroom", None),
            ("❤❤❤", None),
        ];
        for (name, expected) in cases {
            assert_eq!(parse(name), expected, "{name}");
        }
    }
}
