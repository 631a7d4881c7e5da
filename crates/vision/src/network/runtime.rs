//! The calls to ONNX Runtime, which is loaded when first needed and then serves the whole process.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use half::f16;
use ort::environment::{Environment, EnvironmentBuilder};
use ort::ep::{self, ArbitrarilyConfigurableExecutionProvider, ExecutionProviderDispatch};
use ort::logging::LogLevel;
use ort::session::{Session, SessionInputValue};
use ort::value::{DynValue, Tensor, TensorRef};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Element, Graph, Input, NetworkError, disable_telemetry};
use crate::simd::without_subnormals;

/// The library's names on the system's path: with its headers, and without.
const SYSTEM_NAMES: [&str; 2] = ["libonnxruntime.so", "libonnxruntime.so.1"];

static FALLBACK: OnceLock<fn() -> Option<PathBuf>> = OnceLock::new();

/// Says how to look for the library if none is named and the system has none.
pub fn fall_back_on(find: fn() -> Option<PathBuf>) {
    let _ = FALLBACK.set(find);
}

fn load_unnamed() -> Result<EnvironmentBuilder, String> {
    let fallback = std::iter::once_with(|| FALLBACK.get()?()).flatten();
    let mut failure = String::new();
    for path in SYSTEM_NAMES.map(PathBuf::from).into_iter().chain(fallback) {
        match ort::init_from(path) {
            Ok(builder) => return Ok(builder),
            Err(cause) => failure = cause.to_string(),
        }
    }
    Err(failure)
}

/// One of ONNX Runtime's execution providers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    #[serde(alias = "CPU")]
    Cpu,
    #[serde(alias = "OpenVINO")]
    Openvino,
    #[serde(alias = "XNNPACK")]
    Xnnpack,
    #[serde(alias = "CUDA")]
    Cuda,
}

/// Where ONNX Runtime is, and what it runs on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Runtime {
    /// `ORT_DYLIB_PATH` comes before this, and the system's library path after it.
    pub library: Option<PathBuf>,
    pub provider: Provider,
    /// The provider's own options.
    pub options: BTreeMap<String, String>,
}

/// One of a network's outputs that holds real numbers.
pub struct Output {
    pub name: String,
    pub shape: Vec<i64>,
    pub values: Vec<f32>,
}

fn failed(error: impl ToString) -> NetworkError {
    NetworkError::Failed {
        cause: error.to_string(),
    }
}

impl Runtime {
    fn environment(&self) -> Result<Environment, NetworkError> {
        static LOADED: Mutex<Option<Environment>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(environment) = &*loaded {
            return Ok(environment.clone());
        }
        disable_telemetry();
        let stated = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty());
        let builder = match stated.map(PathBuf::from).or(self.library.clone()) {
            Some(path) => ort::init_from(path).map_err(|cause| cause.to_string()),
            None => load_unnamed(),
        };
        let builder = builder.map_err(|cause| NetworkError::NoRuntime { cause })?;
        let environment = builder.with_telemetry(false).build().map_err(failed)?;
        // Errors come back to the caller, which reports them.
        environment.set_log_level(LogLevel::Fatal);
        Ok(loaded.insert(environment).clone())
    }

    fn provider(&self) -> Option<ExecutionProviderDispatch> {
        fn with<P>(provider: P, options: &BTreeMap<String, String>) -> ExecutionProviderDispatch
        where
            P: ArbitrarilyConfigurableExecutionProvider + Into<ExecutionProviderDispatch>,
        {
            let set = |provider: P, (key, value)| provider.with_arbitrary_config(key, value);
            options.iter().fold(provider, set).into()
        }
        match self.provider {
            Provider::Cpu => None,
            Provider::Openvino => Some(with(ep::OpenVINO::default(), &self.options)),
            Provider::Xnnpack => Some(with(ep::XNNPACK::default(), &self.options)),
            Provider::Cuda => Some(with(ep::CUDA::default(), &self.options)),
        }
    }

    /// A session that works on the thread that calls it, and no other.
    pub(super) fn open(&self, graph: &Graph) -> Result<Session, NetworkError> {
        let builder = Session::builder(&self.environment()?).map_err(failed)?;
        let builder = builder.with_intra_threads(1).map_err(failed)?;
        let mut builder = builder.with_log_level(LogLevel::Fatal).map_err(failed)?;
        for (name, bytes) in &graph.side_files {
            builder = (builder.with_external_initializer_file_in_memory(name, bytes.clone()))
                .map_err(failed)?;
        }
        if let Some(provider) = self.provider() {
            provider
                .register(&mut builder)
                .map_err(|cause| NetworkError::NoProvider {
                    provider: provider.name(),
                    cause: cause.to_string(),
                })?;
        }
        (builder.commit_from_memory(&graph.bytes)).map_err(|cause| NetworkError::Unloadable {
            cause: cause.to_string(),
        })
    }
}

/// Runs one batch, filled up with zeros.
pub fn run(
    session: &mut Session,
    input: &Input,
    pixels: &[f32],
) -> Result<Vec<Output>, NetworkError> {
    let (shape, mut pixels) = (input.shape(), Cow::Borrowed(pixels));
    if pixels.len() < input.batch * input.values() {
        pixels.to_mut().resize(input.batch * input.values(), 0.0);
    }
    let tensor: Result<SessionInputValue, _> = match input.element {
        Element::F32 => TensorRef::from_array_view((shape, &*pixels)).map(Into::into),
        Element::F16 => {
            let halves = Vec::from_iter(pixels.iter().map(|&value| f16::from_f32(value)));
            Tensor::from_array((shape, halves)).map(Into::into)
        }
        Element::U8 => {
            let bytes = Vec::from_iter(pixels.iter().map(|&value| value as u8));
            Tensor::from_array((shape, bytes)).map(Into::into)
        }
    };
    let inputs = [tensor.map_err(failed)?];
    let outputs = without_subnormals(|| session.run(inputs)).map_err(failed)?;
    Ok(outputs
        .iter()
        .filter_map(|(name, value)| numbers(name, &value))
        .collect())
}

fn numbers(name: &str, value: &DynValue) -> Option<Output> {
    let (shape, values) = match value.try_extract_tensor::<f32>() {
        Ok((shape, values)) => (shape, values.to_vec()),
        Err(_) => {
            let (shape, halves) = value.try_extract_tensor::<f16>().ok()?;
            (shape, halves.iter().map(|half| half.to_f32()).collect())
        }
    };
    Some(Output {
        name: name.to_owned(),
        shape: shape.to_vec(),
        values,
    })
}
