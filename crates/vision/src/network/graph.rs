//! An ONNX file, with any side files that hold its weights.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::sync::Arc;

use prost::Message;

use super::{MAX_BYTES, NetworkError};

#[derive(Clone, PartialEq)]
pub struct Graph {
    pub bytes: Arc<[u8]>,
    /// By the names that the graph gives them.
    pub side_files: BTreeMap<String, Arc<[u8]>>,
}

impl Graph {
    /// `read` is asked for each side file, by a name that stays inside the graph's own folder.
    pub fn gather(
        bytes: &[u8],
        mut read: impl FnMut(&str) -> Result<Vec<u8>, String>,
    ) -> Result<Self, NetworkError> {
        let model = ModelProto::decode(bytes).ok();
        let Some(graph) = model.and_then(|model| model.graph) else {
            let start = bytes[..bytes.len().min(16)].to_vec();
            return Err(NetworkError::NotAGraph { start });
        };
        let (mut side_files, mut total) = (BTreeMap::new(), bytes.len());
        for name in graph.side_files() {
            let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let contents = if Path::new(&name).components().all(plain) {
                read(&name)
            } else {
                Err("it is outside that folder".to_owned())
            };
            let contents = contents.map_err(|cause| NetworkError::SideFile {
                name: name.clone(),
                cause,
            })?;
            total += contents.len();
            if total > MAX_BYTES {
                return Err(NetworkError::TooLarge);
            }
            side_files.insert(name, contents.into());
        }
        Ok(Self {
            bytes: bytes.into(),
            side_files,
        })
    }
}

// Of ONNX's messages, only the fields that lead to a side file's name.

#[derive(Message)]
struct ModelProto {
    #[prost(message, tag = "7")]
    graph: Option<GraphProto>,
}

#[derive(Message)]
struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<NodeProto>,
    #[prost(message, repeated, tag = "5")]
    initializers: Vec<TensorProto>,
}

#[derive(Message)]
struct NodeProto {
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<AttributeProto>,
}

#[derive(Message)]
struct AttributeProto {
    #[prost(message, tag = "5")]
    tensor: Option<TensorProto>,
    #[prost(message, tag = "6")]
    graph: Option<GraphProto>,
}

#[derive(Message)]
struct TensorProto {
    #[prost(btree_map = "string, string", tag = "13")]
    external_data: BTreeMap<String, String>,
}

impl GraphProto {
    fn side_files(&self) -> BTreeSet<String> {
        let attributes = self.nodes.iter().flat_map(|node| &node.attributes);
        let constants = attributes
            .clone()
            .filter_map(|attribute| attribute.tensor.as_ref());
        let tensors = self.initializers.iter().chain(constants);
        let own = tensors.filter_map(|tensor| tensor.external_data.get("location").cloned());
        let inner = attributes.filter_map(|attribute| attribute.graph.as_ref());
        own.chain(inner.flat_map(Self::side_files)).collect()
    }
}
