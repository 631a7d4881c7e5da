//! A network, or the description of a producer's vectors, as a model file holds it.

use super::ModelError;
use super::file::Tensors;
use super::header::v2;
use crate::descriptor::{Descriptor, Source};
use crate::network::{
    Colours, Element, Graph, Input, Layout, MAX_LENGTH, Network, Scaling, Wiring,
};

const GRAPH: &str = "network.graph";
const SIDE_FILE: &str = "network.file.";

/// `None` for a hand-made descriptor, which its name says all about.
pub fn write(descriptor: &Descriptor, tensors: &mut Tensors) -> Option<v2::Imported> {
    let (name, network) = match descriptor.source() {
        Source::HandMade(_) => return None,
        Source::Vectors { name, .. } => (name.as_str(), None),
        Source::Network(network) => (network.name(), Some(write_network(network, tensors))),
    };
    let (name, length) = (name.to_owned(), descriptor.len());
    Some(v2::Imported {
        name,
        length,
        network,
    })
}

fn write_network(network: &Network, tensors: &mut Tensors) -> v2::Network {
    let mut put = |name: &str, bytes: &[u8]| {
        tensors.put_bytes(name, &[bytes.len()], bytemuck::cast_slice(bytes))
    };
    put(GRAPH, &network.graph().bytes);
    for (name, bytes) in &network.graph().side_files {
        put(&format!("{SIDE_FILE}{name}"), bytes);
    }
    let Wiring { input, output, .. } = network.wiring();
    v2::Network {
        width: input.width as u16,
        height: input.height as u16,
        colours_first: input.layout == Layout::Nchw,
        element: match input.element {
            Element::F32 => v2::Element::F32,
            Element::F16 => v2::Element::F16,
            Element::U8 => v2::Element::U8,
        },
        batch: input.batch as u8,
        bgr: input.scaling.colours == Colours::Bgr,
        mean: input.scaling.mean,
        std: input.scaling.std,
        output: output.clone(),
    }
}

pub fn read(imported: &v2::Imported, tensors: &Tensors) -> Result<Descriptor, ModelError> {
    let v2::Imported {
        name,
        length,
        network,
    } = imported.clone();
    let empty =
        |network: &v2::Network| network.width == 0 || network.height == 0 || network.batch == 0;
    if !(2..=MAX_LENGTH).contains(&length) || network.as_ref().is_some_and(empty) {
        return Err(ModelError::damaged("its descriptor has an impossible size"));
    }
    let Some(stored) = network else {
        return Ok(Source::Vectors { name, length }.into());
    };
    let get = |name: &str| -> Result<&[u8], ModelError> {
        Ok(bytemuck::cast_slice(tensors.bytes(name, [None])?.1))
    };
    let side_file = |name: &str| match get(&format!("{SIDE_FILE}{name}")) {
        Ok(bytes) => Ok(bytes.to_vec()),
        Err(_) => Err("it is missing".to_owned()),
    };
    let graph = Graph::gather(get(GRAPH)?, side_file).map_err(ModelError::damaged)?;
    let input = Input {
        width: stored.width.into(),
        height: stored.height.into(),
        layout: if stored.colours_first {
            Layout::Nchw
        } else {
            Layout::Nhwc
        },
        element: match stored.element {
            v2::Element::F32 => Element::F32,
            v2::Element::F16 => Element::F16,
            v2::Element::U8 => Element::U8,
        },
        batch: stored.batch.into(),
        scaling: Scaling {
            colours: if stored.bgr {
                Colours::Bgr
            } else {
                Colours::Rgb
            },
            mean: stored.mean,
            std: stored.std,
        },
    };
    let wiring = Wiring {
        input,
        output: stored.output,
        length,
    };
    Ok(Source::Network(Network::new(name, graph, wiring)).into())
}
