//! Why a network cannot be imported or run.

use super::{MAX_BYTES, MAX_LENGTH};

const EXPECTED: &str = "expected a re-identification network, which takes one person's picture \
                        and gives one row of values";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NetworkError {
    #[error(
        "a network needs ONNX Runtime 1.18 or later, which was not found ({cause}). If pip installed \
         reidd, run `pip install onnxruntime` in the same environment. Otherwise run \
         `pip install --no-deps --target DIR onnxruntime`, and name \
         DIR/onnxruntime/capi/libonnxruntime.so.* in ORT_DYLIB_PATH or under `onnxruntime` in the \
         configuration"
    )]
    NoRuntime { cause: String },
    #[error(
        "this build of ONNX Runtime cannot use the provider {provider} ({cause}): get a build that \
         has it, or leave out network.provider"
    )]
    NoProvider {
        provider: &'static str,
        cause: String,
    },
    #[error(
        "it is not an ONNX graph, or is damaged: it begins \"{}\"; expected a .onnx file, as \
         torch.onnx.export or tf2onnx writes",
        start.escape_ascii()
    )]
    NotAGraph { start: Vec<u8> },
    #[error("it is past the limit of {} MiB for a network with its weights", MAX_BYTES >> 20)]
    TooLarge,
    #[error("its weights are in {name:?}, which must be a file beside it: {cause}")]
    SideFile { name: String, cause: String },
    #[error(
        "ONNX Runtime cannot load its graph, which may be damaged or need a later runtime: {cause}"
    )]
    Unloadable { cause: String },
    #[error("it takes {found}; {EXPECTED}, with one input of N x 3 x H x W or N x H x W x 3")]
    Input { found: String },
    #[error(
        "it takes pictures of any size: give the size that it was trained at, such as --size 128x256"
    )]
    NoSize,
    #[error("it takes pictures of {width}x{height} only: leave out --size")]
    FixedSize { width: u32, height: u32 },
    #[error(
        "it gives {found}, as a detector or a segmenter does; {EXPECTED}, 2 to {MAX_LENGTH} of them"
    )]
    NoEmbedding { found: String },
    #[error(
        "its output {output:?} sums to 1, as a classifier's probabilities do; {EXPECTED}: export it without its last layer"
    )]
    Classifier { output: String },
    #[error("choose the output that holds the embedding with --output: it has {found}")]
    WhichOutput { found: String },
    #[error("its output {output:?} {flaw}: check --input, or export it again")]
    Useless { output: String, flaw: &'static str },
    #[error("the network failed: {cause}")]
    Failed { cause: String },
}
