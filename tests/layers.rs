//! Holds the modules within each crate to the order given in docs/explanation/code.md.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may use those after it here, and no others. Between crates, the compiler sees to that.
const MODULES: &[&[&str]] = &[
    &["cli", "daemon", "api", "feed", "sink", "client"],
    &["video", "pipeline", "config"],
    &["training", "simulate", "dataset"],
    &[
        "engine", "presence", "learning", "quality", "report", "identity", "eval",
    ],
    &["model", "descriptor", "metric", "network", "crop"],
    &["domain", "linalg", "simd"],
];
/// The crates that have several top-level modules.
const ROOTS: [&str; 4] = [
    "src",
    "crates/training/src",
    "crates/core/src",
    "crates/vision/src",
];

struct SourceFile {
    path: PathBuf,
    module: String,
    /// Without comment lines.
    code: String,
}

fn sources() -> Vec<SourceFile> {
    ROOTS.into_iter().flat_map(sources_in).collect()
}

fn sources_in(root: &str) -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let paths = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let sources: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .filter(|path| *path != root.join("lib.rs") && *path != root.join("main.rs"))
        .map(|path| {
            let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            SourceFile {
                module: top.to_string_lossy().trim_end_matches(".rs").to_owned(),
                code: code.collect::<Vec<_>>().join("\n"),
                path,
            }
        })
        .collect();
    assert!(sources.len() > 20, "the source was not found");
    sources
}

fn rank(module: &str) -> Option<usize> {
    MODULES.concat().iter().position(|name| *name == module)
}

/// What some code names directly below a root, in `root::a` or `root::{a, b::c}`.
fn names_after(root: &str, code: &str) -> Vec<String> {
    let path = Regex::new(&format!(r"\b{root}::(\w+|\{{[^;]*)")).unwrap();
    let name = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let paths = path
        .captures_iter(code)
        .map(|found| found.get(1).unwrap().as_str());
    paths
        .flat_map(|path| name.captures_iter(path).map(|found| found[1].to_owned()))
        .collect()
}

/// The top-level modules that some code names.
fn used_modules(code: &str) -> Vec<String> {
    let mut names = names_after("crate", code);
    names.retain(|name| rank(name).is_some());
    names
}

#[test]
fn imports_are_found_in_every_spelling() {
    let code = "use crate::api::Error;\nuse crate::{feed, sink::Log};\nlet x = crate::cli::main();";
    assert_eq!(used_modules(code), ["api", "feed", "sink", "cli"]);
}

#[test]
fn modules_use_only_those_below_or_to_their_right() {
    for source in sources() {
        let own = rank(&source.module).unwrap_or_else(|| panic!("{:?} has no layer", source.path));
        for used in used_modules(&source.code) {
            assert!(rank(&used) >= Some(own), "{:?} uses {used}", source.path);
        }
    }
}

#[test]
fn the_matchers_parts_use_only_those_after_them() {
    let parts = [
        "matcher",
        "records",
        "search",
        "reports",
        "decider",
        "transcript",
        "apply",
        "policy",
        "association",
        "mapping",
        "evidence",
        "gallery",
        "settings",
    ];
    let place = |name: &str| {
        parts
            .iter()
            .position(|part| *part == name.trim_end_matches(".rs"))
    };
    let import = Regex::new(r"\b(?:super|identity)::(\w+)").unwrap();
    let mut imports = 0;
    for source in sources()
        .iter()
        .filter(|source| source.module == "identity")
    {
        let below = source
            .path
            .iter()
            .rev()
            .take_while(|name| *name != "identity");
        let Some(own) = below.last().and_then(|name| place(name.to_str()?)) else {
            continue;
        };
        for used in import
            .captures_iter(&source.code)
            .filter_map(|found| place(&found[1]))
        {
            assert!(used >= own, "{:?} uses {}", source.path, parts[used]);
            imports += 1;
        }
    }
    assert!(imports > 20, "the imports were not found");
}

#[test]
fn each_backend_stays_in_its_module() {
    let mut sources = sources();
    sources.extend(sources_in("crates/store/src"));
    for (pattern, home) in [
        (r"\bunsafe (\{|fn|impl)", "simd"),
        (r"\b(faer|ndarray_linalg)::", "linalg"),
        (r"\bserde_yaml::", "config"),
        (r"\banyhow::", "cli"),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        for source in sources.iter().filter(|source| source.module != home) {
            // Only the environment can turn off ONNX Runtime's telemetry.
            let code = (source.code).replace(r#"unsafe { std::env::set_var(SWITCH, "1") }"#, "");
            assert_eq!(pattern.find(&code), None, "in {:?}", source.path);
        }
    }
}

#[test]
fn files_of_one_folder_do_not_use_each_other_in_a_ring() {
    let mut sources = sources();
    sources.extend(sources_in("crates/store/src"));
    let beside = |source: &SourceFile| {
        let names = names_after("super", &source.code).into_iter();
        let paths = names.map(|name| source.path.with_file_name(name + ".rs"));
        Vec::from_iter(paths.filter(|path| path.is_file() && *path != source.path))
    };
    let files = sources
        .iter()
        .filter(|source| !source.path.ends_with("mod.rs"));
    let mut uses = BTreeMap::from_iter(files.map(|source| (&source.path, beside(source))));
    assert!(
        uses.values().flatten().count() > 200,
        "no imports were found"
    );
    // Whatever uses nothing that is left is in no ring.
    while let Some(&free) =
        (uses.keys()).find(|file| !uses[**file].iter().any(|used| uses.contains_key(used)))
    {
        uses.remove(free);
    }
    assert!(uses.is_empty(), "{:#?}", uses.keys());
}

/// The compiler says nothing about a file that no module declares.
#[test]
fn every_file_is_declared_as_a_module() {
    let mut sources = sources();
    sources.extend(sources_in("crates/store/src"));
    for source in &sources {
        let module = match source.path.ends_with("mod.rs") {
            true => source.path.parent().unwrap().to_owned(),
            false => source.path.with_extension(""),
        };
        let (folder, name) = (module.parent().unwrap(), module.file_name().unwrap());
        let declaration = format!("mod {};", name.display());
        let parents = [
            folder.join("mod.rs"),
            folder.join("lib.rs"),
            folder.with_extension("rs"),
        ];
        let declares =
            |parent| fs::read_to_string(parent).is_ok_and(|code| code.contains(&declaration));
        assert!(parents.into_iter().any(declares), "{:?}", source.path);
    }
}
