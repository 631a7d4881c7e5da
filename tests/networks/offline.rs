//! No command contacts a host that its user did not name, or leaves anything in their home folder.
//!
//! The commands run in a network namespace that has only loopback, so nothing can get out even if
//! this test fails. strace shows every address that they try.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use crate::harness::video::{H264, PETS, detector_yaml, ffmpeg};
use crate::harness::{BINARY, Site, simulate};

const COMMANDS: &str = r#"
reidd() { "$BINARY" "$@"; }
reidd import networks/retail-0286.onnx --input intel --out net
reidd inspect net
reidd replay site/manifest.csv --model net --out crops
reidd replay clip.mp4 --detector networks/yolox-nano.onnx --render --out video
reidd demo --duration 1s
reidd check --config reidd.yaml
"$BINARY" run --config reidd.yaml &
trap "kill $!; wait" EXIT
curl --noproxy '*' -fsS --retry 60 --retry-delay 1 --retry-connrefused --data-binary "@$CROP" \
    'http://127.0.0.1:8470/v1/cameras/gate/crops?track=1&end=true'
for command in status events learning "report visitors" "search $CROP"; do
    reidd $command --config reidd.yaml
done
"#;

#[test]
#[ignore = "needs root, ip, strace, curl, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn no_command_contacts_another_host_or_writes_to_the_home_folder() {
    let site = Site::new(&format!(
        "listen: 127.0.0.1:8470\nmodel: net\n{}\
         cameras: [{{ id: gate }}, {{ id: yard, video: {{ url: clip.mp4 }} }}]",
        detector_yaml()
    ));
    let data = std::env::var("REIDD_DATA").unwrap();
    std::os::unix::fs::symlink(data + "/networks", site.path("networks")).unwrap();
    ffmpeg(&site, &format!("{PETS} -t 1 {H264} clip.mp4"));
    let crops = simulate(&site.path("site"), &["--people", "1", "--duration", "20s"]);
    site.write("commands.sh", COMMANDS);
    fs::create_dir(site.path("home")).unwrap();

    let traced = "ip link set lo up && exec strace -f --seccomp-bpf -o calls \
                  -e trace=connect,sendto,sendmsg,sendmmsg sh -e commands.sh";
    let output = Command::new("unshare")
        .args(["--net", "sh", "-c", traced])
        .current_dir(site.path(""))
        // ONNX Runtime also keeps quiet if it finds a variable that CI systems set.
        .env_clear()
        .envs(["PATH", "ORT_DYLIB_PATH"].map(|name| (name, std::env::var(name).unwrap())))
        .env("HOME", site.path("home"))
        .env("BINARY", BINARY)
        .env("CROP", format!("site/{}", crops[0].path))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");

    let calls = fs::read_to_string(site.path("calls")).unwrap();
    let (to_daemon, others): (Vec<_>, Vec<_>) = (calls.lines())
        .filter(|call| call.contains("sa_family=AF_INET"))
        .partition(|call| call.contains(r#"htons(8470), sin_addr=inet_addr("127.0.0.1")"#));
    assert!(to_daemon.len() >= 6, "strace missed calls: {calls}");
    assert_eq!(others, [""; 0]);
    let left = fs::read_dir(site.path("home")).unwrap();
    assert_eq!(
        Vec::from_iter(left.map(|entry| entry.unwrap().file_name())),
        [""; 0]
    );
}
