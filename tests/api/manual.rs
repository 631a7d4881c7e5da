//! The manual's links, and its two pages that are generated from the source. `REIDD_WRITE_MANUAL=1`
//! writes those pages, where they would otherwise be compared.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use crate::harness::{printed, reidd};
use crate::{office, repository};

const HOW_MADE: &str = "This page is generated from the source, by `REIDD_WRITE_MANUAL=1 cargo test --test api manual`.";

#[track_caller]
fn assert_page(name: &str, text: &str) {
    let path = repository(&format!("docs/reference/{name}"));
    if std::env::var_os("REIDD_WRITE_MANUAL").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "{name} is out of date. {HOW_MADE}"
    );
}

/// The help of a command, and then of each one under it.
fn help(words: &[&str]) -> String {
    let text = printed(
        reidd()
            .env("COLUMNS", "100")
            .args(words)
            .arg("--help")
            .output()
            .unwrap(),
    );
    let lines = Vec::from_iter(text.lines().map(str::trim_end));
    let title = [&["reidd"], words].concat().join(" ");
    let mut page = format!("\n## {title}\n\n```text\n{}\n```\n", lines.join("\n"));
    let listed = lines
        .iter()
        .skip_while(|line| **line != "Commands:")
        .skip(1);
    // A line that only continues a description has no name in the first column.
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        page += &help(&[words, &[name]].concat());
    }
    page
}

#[test]
fn the_page_of_commands_is_their_help() {
    assert_page(
        "commands.md",
        &format!("# Commands\n\n{HOW_MADE}\n{}", help(&[])),
    );
}

/// The schema that a key leads to, past any reference, list or option. Says whether it was a list.
fn resolve<'a>(key: &'a Value, root: &'a Value) -> (&'a Value, bool) {
    if let Some(reference) = key["$ref"].as_str() {
        return resolve(root.pointer(&reference[1..]).unwrap(), root);
    }
    if key["items"].is_object() {
        return (resolve(&key["items"], root).0, true);
    }
    match key["anyOf"][1]["type"] == "null" {
        true => resolve(&key["anyOf"][0], root),
        false => (key, false),
    }
}

fn choices(schema: &Value) -> Vec<String> {
    let listed = schema["enum"].as_array().into_iter().flatten();
    let own = listed.chain([&schema["const"]]).filter_map(Value::as_str);
    let nested = schema["oneOf"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(choices);
    own.map(|choice| format!("`{choice}`"))
        .chain(nested)
        .collect()
}

/// A row for each key of a section, and for each key under those.
fn rows(prefix: &str, section: &Value, root: &Value) -> String {
    let mut table = String::new();
    for (name, key) in section["properties"].as_object().into_iter().flatten() {
        let (inner, is_list) = resolve(key, root);
        let is_required = section["required"]
            .as_array()
            .is_some_and(|names| names.contains(&name.as_str().into()));
        let default = match &key["default"] {
            _ if is_required => "required".to_owned(),
            Value::Null | Value::Object(_) => String::new(),
            value => format!("`{}`", value.to_string().replace('"', "")),
        };
        let description = key["description"].as_str();
        let mut meaning = description
            .unwrap_or_else(|| panic!("{prefix}{name} has no description"))
            .replace('\n', " ");
        if !choices(inner).is_empty() {
            meaning += &format!(" Values: {}.", choices(inner).join(", "));
        }
        let path = format!("{prefix}{name}{}", if is_list { "[]" } else { "" });
        table += &format!("| `{path}` | {default} | {meaning} |\n");
        table += &rows(&format!("{path}."), inner, root);
    }
    table
}

#[test]
fn the_page_of_keys_is_the_configurations_schema() {
    let (_site, daemon) = office("");
    let schema = daemon.get("/v1/schemas/config.json").ok();
    let page = format!(
        "# Configuration keys\n\n{HOW_MADE}\n[Configuration](configuration.md) explains how to write values. `[]` marks a \
         list. A key is required only if its section is present.\n\n| Key | Default | Meaning |\n|---|---|---|\n{}",
        rows("", &schema, &schema)
    );
    assert_page("keys.md", &page);
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page)
        .unwrap()
        .split("```")
        .step_by(2)
        .collect()
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let kept = |letter: &char| letter.is_alphanumeric() || "-_ ".contains(*letter);
    let slug = |title: &str| {
        String::from_iter(title.chars().filter(kept))
            .trim()
            .to_lowercase()
            .replace(' ', "-")
    };
    prose(page)
        .lines()
        .any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_in_the_index() {
    let files = walkdir::WalkDir::new(repository("docs")).into_iter();
    let files = files.map(|entry| entry.unwrap().into_path());
    let pages =
        Vec::from_iter(files.filter(|path| path.extension().is_some_and(|ending| ending == "md")));
    let index = prose(&repository("docs/README.md"));
    for page in pages.iter().filter(|page| !page.ends_with("README.md")) {
        let name = page.strip_prefix(repository("docs")).unwrap().display();
        assert!(
            index.contains(&format!("({name})")),
            "{name} is not in the index"
        );
    }

    let (link, mut broken) = (
        Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap(),
        Vec::new(),
    );
    for page in pages
        .into_iter()
        .chain(["README.md", "CHANGELOG.md", "models/README.md"].map(repository))
    {
        for found in link.captures_iter(&prose(&page)) {
            let target: PathBuf = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            if !target.exists()
                || found
                    .get(2)
                    .is_some_and(|anchor| !has_anchor(&target, anchor.as_str()))
            {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
