//! What needs no ONNX Runtime. tests/networks.rs runs real graphs.

use super::runtime::Output;
use super::survey::choose_output;
use super::*;
use crate::crop::Crop;

fn choose(
    outputs: &[(&str, &[i64])],
    batch: usize,
    named: Option<&str>,
) -> Result<usize, NetworkError> {
    let output = |(name, shape): &(&str, &[i64])| Output {
        name: name.to_string(),
        shape: shape.to_vec(),
        values: Vec::new(),
    };
    choose_output(&Vec::from_iter(outputs.iter().map(output)), batch, named)
}

#[test]
fn the_embedding_is_found_among_several_outputs() {
    assert_eq!(
        choose(
            &[("map", &[1, 64, 16, 8]), ("out", &[1, 256, 1, 1])],
            1,
            None
        ),
        Ok(1)
    );
    let two: [(&str, &[i64]); 2] = [("logits", &[8, 751]), ("Features", &[8, 512])];
    assert_eq!(choose(&two, 8, None), Ok(1));
    assert_eq!(choose(&two, 8, Some("logits")), Ok(0));
    let unknown = choose(&two, 8, Some("nothing")).unwrap_err().to_string();
    assert!(
        unknown.contains(r#""logits" of 8 x 751, "Features" of 8 x 512"#),
        "{unknown}"
    );
    let vague = choose(&[("a", &[1, 128]), ("b", &[1, 512])], 1, None);
    assert!(matches!(vague, Err(NetworkError::WhichOutput { .. })));
}

#[test]
fn a_detector_is_told_from_an_embedding() {
    let raw: &[(&str, &[i64])] = &[("output", &[1, 3549, 85])];
    let picked: &[(&str, &[i64])] = &[("boxes", &[1, 100, 4]), ("scores", &[1, 100])];
    for outputs in [raw, picked] {
        assert!(matches!(
            choose(outputs, 1, None),
            Err(NetworkError::NoEmbedding { .. })
        ));
    }
}

#[test]
fn pixels_are_laid_out_and_scaled_as_asked() {
    let crop = Crop::from_rgb(2, 1, vec![10, 20, 30, 40, 50, 60]);
    let laid_out = |layout, scaling| {
        let (mut batch, element) = (Vec::new(), Element::F32);
        Input {
            width: 2,
            height: 1,
            layout,
            element,
            batch: 1,
            scaling,
        }
        .append(&crop, &mut batch);
        batch
    };
    let intel = Convention::Intel.scaling();
    assert_eq!(
        laid_out(Layout::Nchw, intel),
        [30.0, 60.0, 20.0, 50.0, 10.0, 40.0]
    );
    let scaled = Scaling {
        colours: Colours::Rgb,
        mean: [10.0, 0.0, 30.0],
        std: [2.0, 4.0, 1.0],
    };
    assert_eq!(
        laid_out(Layout::Nhwc, scaled),
        [0.0, 5.0, 0.0, 15.0, 12.5, 30.0]
    );
}

/// A graph whose one weight is in a side file.
fn graph_with_side_file(name: &str) -> Vec<u8> {
    let field = |tag: u8, bytes: &[u8]| [&[tag << 3 | 2, bytes.len() as u8], bytes].concat();
    let entry = [field(1, b"location"), field(2, name.as_bytes())].concat();
    field(7, &field(5, &field(13, &entry)))
}

#[test]
fn side_files_are_gathered_only_from_the_graphs_own_folder() {
    let gather = |name| Graph::gather(&graph_with_side_file(name), |asked| Ok(asked.into()));
    assert_eq!(
        *gather("net.data").unwrap().side_files["net.data"],
        *b"net.data"
    );
    for name in ["../net.data", "/net.data"] {
        assert!(matches!(gather(name), Err(NetworkError::SideFile { .. })));
    }
}

#[test]
fn other_files_are_not_graphs() {
    for bytes in [
        &b""[..],
        b"person\nbicycle\ncar\n",
        &graph_with_side_file("net.data")[..9],
    ] {
        let gathered = Graph::gather(bytes, |_| unreachable!());
        assert!(matches!(gathered, Err(NetworkError::NotAGraph { .. })));
    }
}
