//! Holds the configurations in the manual to `reidd check`.

use std::path::Path;

use crate::harness::{Site, json_of};

#[test]
fn every_configuration_in_the_integration_pages_is_valid() {
    let certified = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let named = regex::Regex::new(r"/etc/reidd/([\w.-]+)|/srv/([\w/]+)").unwrap();
    for page in [
        "tutorials/frigate",
        "how-to/frigate",
        "how-to/mqtt",
        "how-to/sinks",
        "how-to/hosts",
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{page}.md"));
        let text = std::fs::read_to_string(path).unwrap();
        let blocks = text
            .split("```yaml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        let configurations: Vec<_> = blocks
            .filter(|block| block.contains("state_dir:"))
            .collect();
        assert!(!configurations.is_empty(), "{page} has no configuration");
        for configuration in configurations {
            let site = Site::new(
                &configuration
                    .replace("/var/lib/", "")
                    .replace("/etc/reidd/", "")
                    .replace("/srv/", ""),
            );
            for found in named.captures_iter(configuration) {
                match found.get(1).map(|name| name.as_str()) {
                    Some(name) if name.ends_with(".pem") => site.write(name, certified.cert.pem()),
                    Some(name) => site.write(name, format!("whsec_{}", "A".repeat(32))),
                    None => std::fs::create_dir_all(site.path(&found[2])).unwrap(),
                }
            }
            assert!(json_of(site.run(&["check", "--json"]))["cameras"].as_u64() > Some(0));
        }
    }
}

#[test]
fn the_configuration_beside_the_compose_file_is_valid() {
    let site = Site::new(
        &include_str!("../../examples/compose/reidd.yaml").replace("/var/lib/reidd/", ""),
    );
    let output = site
        .command(&["check", "--json"])
        .env("REIDD_TOKEN", "a".repeat(64))
        .output();
    assert_eq!(json_of(output.unwrap())["cameras"], 2);
}
