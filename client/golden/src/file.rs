//! Reads a suite's file into cases: one for each table, or for each file that a table's pattern matches.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, mem,
    path::{Path, PathBuf},
};

use crate::{
    Error,
    case::Case,
    pattern::{self, is_pattern},
    table::Table,
};

pub(crate) fn folder_of(suite: &Path) -> &Path {
    suite.parent().unwrap_or(Path::new(""))
}

pub(crate) fn read(path: &Path) -> Result<Vec<Case>, Error> {
    let text = fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
    parse(&text, folder_of(path)).map_err(|error| Error::in_file(path, error))
}

/// Every suite in a folder with its cases, since they all share its references.
pub(crate) fn suites_in(folder: &Path) -> BTreeMap<PathBuf, Vec<Case>> {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let files = entries.map(|entry| folder.join(entry.file_name()));
    let suites = files.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")));
    suites.filter_map(|path| read(&path).ok().map(|cases| (path, cases))).collect()
}

/// The file of a case's scene, however its suite spells the path.
pub(crate) fn scene_of(case: &Case, folder: &Path) -> Option<PathBuf> {
    let path = Path::new(".").join(folder).join(case.scene.as_ref()?);
    Some(fs::canonicalize(&path).unwrap_or(path))
}

struct ListedCase {
    case: Case,
    line: usize,
    from_pattern: bool,
}

fn parse(text: &str, folder: &Path) -> Result<Vec<Case>, Error> {
    let mut defaults: Table = toml::from_str(text).map_err(Error::new)?;
    let line = |offset: usize| text[..offset].matches('\n').count() + 1;
    let cases = mem::take(&mut defaults.case).into_iter();
    let mut tables: Vec<_> = cases.map(|table| (line(table.span().start), table.into_inner().or(&defaults))).collect();
    match (tables.is_empty(), &defaults) {
        (true, Table { scene: None, .. }) => return Err(Error::new("there is no `scene` and no [[case]]")),
        (true, _) => tables.push((1, defaults)),
        (false, Table { name: Some(_), .. }) => return Err(Error::new("a `name` belongs in a [[case]]")),
        (false, _) => {}
    }
    let mut listed = Vec::new();
    for (line, table) in tables {
        let found = table.validate().map_err(Error::new).and_then(|()| expand(&table, line, folder));
        listed.extend(found.map_err(|fault| fault_in(table.name.as_deref(), line, fault))?);
    }
    // A file's own case stands in for the one of the same name that a pattern makes.
    let key = |listed: &ListedCase| (listed.case.name.clone(), scene_of(&listed.case, folder));
    let own: BTreeSet<_> = listed.iter().filter(|listed| !listed.from_pattern).map(key).collect();
    listed.retain(|listed| !listed.from_pattern || !own.contains(&key(listed)));

    // Some file systems ignore letter case, so such names would share a reference.
    let mut scenes = BTreeMap::new();
    for ListedCase { case, line, .. } in &listed {
        if let Some(earlier) = scenes.insert(case.name.to_lowercase(), &case.scene) {
            let of = earlier.as_ref().map_or(String::new(), |scene| format!(", of {},", scene.display()));
            let fault = format_args!("an earlier case{of} has this name, letter case aside");
            return Err(fault_in(Some(&case.name), *line, fault));
        }
    }
    Ok(listed.into_iter().map(|listed| listed.case).collect())
}

fn fault_in(name: Option<&str>, line: usize, fault: impl std::fmt::Display) -> Error {
    let case = name.map_or("the case".to_owned(), |name| format!("case {name:?}"));
    Error::new(format_args!("{case} at line {line}: {fault}"))
}

fn expand(table: &Table, line: usize, folder: &Path) -> Result<Vec<ListedCase>, Error> {
    let Some(pattern) = table.scene.as_ref().filter(|scene| is_pattern(scene) && !folder.join(scene).exists()) else {
        let stem = table.scene.as_ref().and_then(|scene| scene.file_stem()).unwrap_or_default().to_string_lossy();
        let case = table.to_case(table.name.clone().unwrap_or(stem.into_owned()), table.scene.clone());
        return Ok(vec![ListedCase { case, line, from_pattern: false }]);
    };
    let fixed: PathBuf = pattern.components().take_while(|part| !is_pattern(part)).collect();
    let wild: PathBuf = pattern.components().skip_while(|part| !is_pattern(part)).collect();
    let mut listed = Vec::new();
    for below in pattern::files(&Path::new(".").join(folder).join(&fixed), &wild)? {
        let stem = below.with_extension("");
        let parts: Vec<_> = stem.iter().map(|part| part.to_string_lossy()).collect();
        let prefix = table.name.as_ref().map_or(String::new(), |name| format!("{name}-"));
        let case = table.to_case(prefix + &parts.join("/"), Some(fixed.join(below)));
        listed.push(ListedCase { case, line, from_pattern: true });
    }
    if listed.is_empty() {
        return Err(Error::new(format_args!("no file matches {}", pattern.display())));
    }
    Ok(listed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::{CaseLens, Pose};

    const HALL: &str = "[[case]]\nname = \"hall\"\nscene = \"level.glb\"\neye = [0, 1.6, 4]\ntarget = [0, 1.6, 0]\n";

    fn cases(text: &str) -> Result<Vec<Case>, Error> {
        parse(text, Path::new(""))
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            ("sise = [640, 360]", "line 6", "sise"),
            ("size = \"640x360\"", "line 6", "invalid type"),
            ("size = [0, 360]", "line 6", "nonzero"),
            ("size = [1,280, 720]", "line 6", "2 numbers, not 3"),
            ("up = [0, 0,5, 2]", "line 6", "3 numbers, not 4"),
            ("up = [0, 1]", "line 6", "3 numbers, not 2"),
            ("path = [{ eye = [0, 0,5, 2], target = [0, 0, 0] }]", "line 6", "3 numbers, not 4"),
            ("options.background = [0, 0, 0, 0,5]", "line 6", "4 numbers, not 5"),
            ("options.culling = \"frustum\"", "line 6", "full, frustum_only, none"),
            ("tolerance.mean = 5", "line 6", "from 0 to 1"),
            ("edits = [{ despwan = \"a\" }]", "line 6", "despwan"),
            ("edits = [{ put.transform.scale.y = 2 }]", "line 6", "op.put.transform.scale: an axis that is left out"),
            ("outputs = []", "line 1", "checks nothing"),
            ("outputs = []\nexpect.blank = false", "line 1", "checks nothing"),
            ("[[case]]\nscene = 'absent/*.glb'", "line 6", "no file matches absent/*.glb"),
            (&HALL.replace("hall", "Hall"), "line 6", "an earlier case"),
        ];
        for (mistake, line, cause) in mistakes {
            let message = cases(&format!("{HALL}{mistake}")).unwrap_err().to_string();
            assert!(message.contains(line) && message.contains(cause), "{message}");
        }
        assert!(cases("").is_err());
    }

    #[test]
    fn a_vector_in_an_edit_may_be_a_list() {
        let edits =
            |scale| cases(&format!("{HALL}edits = [{{ put.transform.scale = {scale} }}]")).unwrap().remove(0).edits;
        let named = r#"{"put": {"transform": {"scale": {"x": 5, "y": 6, "z": 7}}}}"#;
        for scale in ["[5, 6, 7]", "{ x = 5, y = 6, z = 7 }"] {
            assert_eq!(edits(scale), [oriel_client::json::from_str(named).unwrap()]);
        }
    }

    #[test]
    fn a_suite_reads_the_same_as_windows_saves_it() {
        let windows = format!("\u{feff}{}", HALL.replace('\n', "\r\n"));
        assert_eq!(format!("{:?}", cases(&windows).unwrap()), format!("{:?}", cases(HALL).unwrap()));
    }

    #[test]
    fn defaults_equal_the_same_keys_in_each_case() {
        let shared = "scene = 'a.glb'\nsize = [64, 32]\noptions.shadows = true\nexpect.max_materials = 2\n";
        let own = "options.exposure = 2\nexpect.max_textures = 1\ntolerance.mean = 0.1\n";
        let (once, each) = (format!("{shared}[[case]]\n{own}"), format!("[[case]]\n{shared}{own}"));
        assert_eq!(format!("{:?}", cases(&once).unwrap()), format!("{:?}", cases(&each).unwrap()));

        let top = "scene = 'a.glb'\neye = [0, 0, 1]\ntarget = [0, 0, 0]\nfov_y_degrees = 40\noptions.antialias = true";
        let text = format!("{top}\n[[case]]\ncamera = 'Spy'\northographic_height = 2\noptions.antialias = false");
        let case = &cases(&text).unwrap()[0];
        assert!(matches!((&case.pose, case.lens), (Pose::Node(_), Some(CaseLens::Orthographic(_)))), "{case:?}");
        assert!(case.path.is_empty() && !case.view.options.as_ref().unwrap().antialias);
    }

    #[test]
    fn a_pattern_makes_a_case_of_each_file() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("suite [1]");
        fs::create_dir_all(&folder).unwrap();
        fs::create_dir_all(root.path().join("art/props")).unwrap();
        for file in ["chair v1.2.glb", "LAMP.GLB", "._chair.glb", "notes.txt", "props/cup.glb"] {
            fs::write(root.path().join("art").join(file), "").unwrap();
        }
        let names = |text: &str| Vec::from_iter(parse(text, &folder).unwrap().into_iter().map(|case| case.name));
        assert_eq!(names("scene = '../art/*.glb'"), ["LAMP", "chair v1.2"]);
        assert_eq!(names("scene = '../art/**/c*.glb'\n[[case]]\nname = 'top'"), ["top-chair v1.2", "top-props/cup"]);
        let with_own = "[[case]]\nscene = '../art/*.glb'\n[[case]]\nscene = '../art/LAMP.GLB'\nsize = [8, 8]";
        assert_eq!(names(with_own), ["chair v1.2", "LAMP"]);
        assert_eq!(names(&with_own.replacen("../", "./../", 1)), ["chair v1.2", "LAMP"]);
    }
}
