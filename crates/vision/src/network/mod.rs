//! Someone else's neural network, run by ONNX Runtime.
//!
//! A [`Network`] is plain data until it is first run, so a model that holds one can be read, copied
//! and inspected with no runtime. Each thread that runs it at once has a session of its own, on one
//! core. A crop is always run in a batch of the same size, so its values have the same bits whatever
//! comes with it.

mod detector;
mod error;
mod graph;
mod pixels;
mod runtime;
mod survey;
#[allow(unsafe_code)]
mod telemetry;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ort::session::Session;

pub use detector::{Area, Detection, Detector, DetectorError, Format as DetectorFormat};
pub use error::NetworkError;
pub use graph::Graph;
pub use pixels::{Colours, Convention, Element, Input, Layout, Scaling};
pub use runtime::{Provider, Runtime, fall_back_on};
pub use survey::Wishes;
pub use telemetry::disable_telemetry;

/// The most bytes of a graph and its side files. A model is kept whole in the store.
pub const MAX_BYTES: usize = 512 << 20;
/// The most values that an embedding from elsewhere may have.
pub const MAX_LENGTH: usize = 4096;

/// How a network is fed, and where its answer is.
#[derive(Debug, Clone, PartialEq)]
pub struct Wiring {
    pub input: Input,
    /// The output that holds the embedding, and its number of values.
    pub output: String,
    pub length: usize,
}

/// Clones share the graph and its sessions.
#[derive(Clone)]
pub struct Network(Arc<Parts>);

struct Parts {
    name: String,
    graph: Graph,
    wiring: Wiring,
    runtime: OnceLock<Runtime>,
    idle: Mutex<Vec<Session>>,
}

impl Network {
    pub fn new(name: String, graph: Graph, wiring: Wiring) -> Self {
        Self(Arc::new(Parts {
            name,
            graph,
            wiring,
            runtime: OnceLock::new(),
            idle: Mutex::default(),
        }))
    }

    /// Finds out how a graph is wired, and runs it once.
    pub fn import(name: String, graph: Graph, wishes: &Wishes) -> Result<Self, NetworkError> {
        let mut session = Runtime::default().open(&graph)?;
        let wiring = survey::wiring(&mut session, wishes)?;
        Ok(Self::new(name, graph, wiring))
    }

    /// The same network, fed in another way.
    pub fn with_scaling(&self, scaling: Scaling) -> Self {
        let mut wiring = self.wiring().clone();
        wiring.input.scaling = scaling;
        Self::new(self.name().to_owned(), self.graph().clone(), wiring)
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn graph(&self) -> &Graph {
        &self.0.graph
    }

    pub fn wiring(&self) -> &Wiring {
        &self.0.wiring
    }

    /// Says how to run it, unless it has run already, and checks that it does run.
    pub fn start(&self, runtime: &Runtime) -> Result<(), NetworkError> {
        self.0.runtime.get_or_init(|| runtime.clone());
        let input = &self.wiring().input;
        self.run(&vec![0.0; input.values()]).map(drop)
    }

    /// A row for each crop of at most one batch, as [`Input::append`] lays them out.
    pub fn run(&self, pixels: &[f32]) -> Result<Vec<Vec<f32>>, NetworkError> {
        let idle = || self.0.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop();
        let mut session = match waiting {
            Some(session) => session,
            None => (self.0.runtime.get_or_init(Runtime::default)).open(self.graph())?,
        };
        let Wiring {
            input,
            output,
            length,
        } = self.wiring();
        // A session that fails is dropped, since its device may have been lost.
        let outputs = runtime::run(&mut session, input, pixels)?;
        idle().push(session);
        let found = outputs.iter().find(|tensor| tensor.name == *output);
        let Some(found) = found.filter(|output| output.values.len() == input.batch * length) else {
            let cause =
                format!("its output {output:?} does not hold {length} values for each crop");
            return Err(NetworkError::Failed { cause });
        };
        let rows = found.values.chunks_exact(*length).map(<[f32]>::to_vec);
        Ok(rows.take(pixels.len() / input.values()).collect())
    }
}

impl PartialEq for Network {
    fn eq(&self, other: &Self) -> bool {
        self.wiring() == other.wiring() && self.graph() == other.graph()
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Network({})", self.name())
    }
}
