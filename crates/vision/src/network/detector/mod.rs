//! Finding the people in a frame, with a YOLO that the user supplies.
//!
//! A frame is shrunk to fit the network's input, and padded at the right and bottom. If the graph
//! can do without, the padding stops at the next whole cell.

mod any_size;
mod area;
mod outputs;

use std::num::NonZeroUsize;

use crossbeam_channel::{Receiver, Sender, bounded};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;
use ort::session::Session;
use ort::value::{TensorElementType, ValueType};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::area::Area;
use self::outputs::{Answer, STRIDES, Table};
use super::runtime::{self, Output};
use super::{Colours, Element, Graph, Input, Layout, NetworkError, Runtime, Scaling};

/// The grey that both families pad with in training.
const PADDING: f32 = 114.0;
/// Each side of an input is a multiple of the largest stride.
const CELL: u32 = STRIDES[2];
/// For a graph that leaves its size open.
const USUAL_SIDE: i64 = 640;
const MAX_SIDE: i64 = 2048;
/// A box that comes within this many of the input's pixels of a region's side is cut by it.
const EDGE_PIXELS: f32 = 2.0;

/// A family of detectors, which says how one is fed and how its output is laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "daemon", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DetectorFormat")]
pub enum Format {
    /// Megvii's YOLOX
    #[serde(alias = "YOLOX")]
    Yolox,
    /// Ultralytics' YOLOv8, its later models, and its RT-DETR
    #[serde(alias = "YOLOv8")]
    Yolov8,
}

impl Format {
    fn scaling(self) -> Scaling {
        let (colours, std) = match self {
            Self::Yolox => (Colours::Bgr, [1.0; 3]),
            Self::Yolov8 => (Colours::Rgb, [255.0; 3]),
        };
        let mean = [0.0; 3];
        Scaling { colours, mean, std }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DetectorError {
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error(
        "it takes {found}; expected a detector, with one input of 1 x 3 x H x W real numbers, where \
         H and W are multiples of {CELL} up to {MAX_SIDE}"
    )]
    Input { found: String },
    #[error("its output of {shape:?} is laid out as the other format's: say that it is {other}")]
    OtherFormat {
        shape: Vec<i64>,
        other: &'static str,
    },
    #[error(
        "its output of {shape:?} is not a table of boxes: expected YOLOX, or Ultralytics' export \
         of RT-DETR or of a detect, pose or segment model from YOLOv8 on"
    )]
    Output { shape: Vec<i64> },
}

/// Something that may be a person.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Detection {
    pub area: Area,
    /// From 0 to 1.
    pub score: f32,
}

/// Threads may share one. They take turns at a bounded number of sessions, each on one core.
pub struct Detector {
    runtime: Runtime,
    graph: Graph,
    /// At its full size.
    input: Input,
    takes_any_size: bool,
    table: Table,
    /// Each slot of the pool holds a session, once that has been opened.
    turns: (Sender<Option<Session>>, Receiver<Option<Session>>),
}

/// One of the detector's turns, which goes back however its use ends.
struct Turn<'a> {
    session: Option<Session>,
    back: &'a Sender<Option<Session>>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.back.send(self.session.take());
    }
}

impl Detector {
    /// Finds out how a graph is fed, and checks that it runs and is of this format.
    pub fn new(
        mut graph: Graph,
        format: Format,
        runtime: Runtime,
        sessions: NonZeroUsize,
    ) -> Result<Self, DetectorError> {
        let mut session = runtime.open(&graph)?;
        let (name, input) = survey(&session, format)?;
        let table = try_out(&mut session, &input, format)?;

        let smaller = Input {
            width: CELL.max(input.width - CELL),
            height: CELL.max(input.height.saturating_sub(2 * CELL)),
            ..input.clone()
        };
        let rewritten = any_size::rewrite(&graph.bytes, &name).and_then(|bytes| {
            let graph = Graph {
                bytes: bytes.into(),
                ..graph.clone()
            };
            let mut session = runtime.open(&graph).ok()?;
            // Only an output with a row for each grid cell proves, by its shape, that the graph
            // accepts the new size.
            let follows = table.has_cells() && try_out(&mut session, &smaller, format) == Ok(table);
            follows.then_some((graph, session))
        });
        let takes_any_size = rewritten.is_some();
        if let Some(rewritten) = rewritten {
            (graph, session) = rewritten;
        }

        let (turns, mut first) = (bounded(sessions.get()), Some(session));
        while turns.0.try_send(first.take()).is_ok() {}
        Ok(Self {
            runtime,
            graph,
            input,
            takes_any_size,
            table,
            turns,
        })
    }

    /// The width and height to which it shrinks what it is given.
    pub fn input_size(&self) -> (u32, u32) {
        (self.input.width, self.input.height)
    }

    /// The people in some regions of a frame, best first, in the frame's pixels. It waits for a turn.
    pub fn detect(
        &self,
        frame: &RgbImage,
        regions: &[Area],
    ) -> Result<Vec<Detection>, DetectorError> {
        let mut turn = Turn {
            session: self.turns.1.recv().expect("the detector holds a sender"),
            back: &self.turns.0,
        };
        // A session that fails is dropped, since its device may have been lost.
        let mut session = match turn.session.take() {
            Some(session) => session,
            None => self.runtime.open(&self.graph)?,
        };
        let mut found = Vec::new();
        for &region in regions {
            found.extend(self.detect_in(&mut session, frame, region)?);
        }
        turn.session = Some(session);
        Ok(outputs::distinct(found))
    }

    /// Someone whom the region cuts is left out.
    fn detect_in(
        &self,
        session: &mut Session,
        frame: &RgbImage,
        region: Area,
    ) -> Result<Vec<Detection>, DetectorError> {
        let mut input = self.input.clone();
        let shrinking =
            (region.width() / input.width as f32).max(region.height() / input.height as f32);
        let shrunk = |side: f32, most: u32| ((side / shrinking).round() as u32).clamp(1, most);
        let width = shrunk(region.width(), input.width);
        let height = shrunk(region.height(), input.height);
        if self.takes_any_size {
            input.width = width.next_multiple_of(CELL);
            input.height = height.next_multiple_of(CELL);
        }
        let planes = planes(&resized(frame, region, width, height), &input);
        let outputs = runtime::run(session, &input, &planes)?;

        let whole = Area::of_size(frame.dimensions());
        let candidates = answer(&outputs, &input)?.candidates(self.table);
        let placed = candidates.into_iter().filter_map(|found| {
            let area = found.area.scaled_into(shrinking, region)?;
            (!area.is_cut_by(region, whole, EDGE_PIXELS * shrinking))
                .then_some(Detection { area, ..found })
        });
        Ok(placed.collect())
    }
}

/// The name and the form of a graph's input.
fn survey(session: &Session, format: Format) -> Result<(String, Input), DetectorError> {
    let [only] = session.inputs() else {
        let found = format!("{} inputs", session.inputs().len());
        return Err(DetectorError::Input { found });
    };
    let unfit = || DetectorError::Input {
        found: only.dtype().to_string(),
    };
    let ValueType::Tensor { ty, shape, .. } = only.dtype() else {
        return Err(unfit());
    };
    let element = match ty {
        TensorElementType::Float32 => Element::F32,
        TensorElementType::Float16 => Element::F16,
        _ => return Err(unfit()),
    };
    let [..=1, 3, height, width] = shape[..] else {
        return Err(unfit());
    };
    let side = |stated: i64| {
        let side = if stated > 0 { stated } else { USUAL_SIDE };
        let fits = side <= MAX_SIDE && (side as u32).is_multiple_of(CELL);
        fits.then_some(side as u32).ok_or_else(unfit)
    };
    let input = Input {
        width: side(width)?,
        height: side(height)?,
        layout: Layout::Nchw,
        element,
        batch: 1,
        scaling: format.scaling(),
    };
    Ok((only.name().to_owned(), input))
}

/// Runs a graph on padding alone, to see how its output is laid out.
fn try_out(session: &mut Session, input: &Input, format: Format) -> Result<Table, DetectorError> {
    let outputs = runtime::run(session, input, &planes(&RgbImage::new(1, 0), input))?;
    let answer = answer(&outputs, input)?;
    let shape = outputs[0].shape.clone();
    let (other_format, other) = match format {
        Format::Yolox => (Format::Yolov8, "yolov8"),
        Format::Yolov8 => (Format::Yolox, "yolox"),
    };
    match (answer.table(format), answer.table(other_format)) {
        (Some(Table::Objects), _) if is_rt_detr(session) => Ok(Table::Queries),
        (Some(table), _) => Ok(table),
        (None, Some(_)) => Err(DetectorError::OtherFormat { shape, other }),
        (None, None) => Err(DetectorError::Output { shape }),
    }
}

fn is_rt_detr(session: &Session) -> bool {
    let head = session
        .metadata()
        .ok()
        .and_then(|metadata| metadata.custom("head"));
    head.is_some_and(|head| head.starts_with("RTDETR"))
}

fn answer<'a>(outputs: &'a [Output], input: &Input) -> Result<Answer<'a>, DetectorError> {
    let shape = outputs.first().map_or(&[][..], |first| &first.shape);
    let &[1, rows @ (0..), columns @ (5..)] = shape else {
        let shape = shape.to_vec();
        return Err(DetectorError::Output { shape });
    };
    Ok(Answer {
        size: (input.width, input.height),
        rows: rows as usize,
        columns: columns as usize,
        values: &outputs[0].values,
    })
}

/// By the filter that both families are trained with, which does not widen when shrinking.
fn resized(frame: &RgbImage, region: Area, width: u32, height: u32) -> RgbImage {
    let source = TypedImageRef::<U8x3>::from_buffer(frame.width(), frame.height(), frame)
        .expect("the pixels fill the frame");
    let mut small = RgbImage::new(width, height);
    let mut target = TypedImage::from_buffer(width, height, &mut small).expect("as above");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Interpolation(FilterType::Bilinear));
    let [left, top, across, down] =
        [region.left, region.top, region.width(), region.height()].map(f64::from);
    let options = options.crop(left, top, across, down);
    (Resizer::new().resize_typed(&source, &mut target, &options))
        .expect("the region is within the frame");
    small
}

/// An input with the picture at its top left.
fn planes(picture: &RgbImage, input: &Input) -> Vec<f32> {
    let gain = input.scaling.std[0].recip();
    let order = match input.scaling.colours {
        Colours::Rgb => [0, 1, 2],
        Colours::Bgr => [2, 1, 0],
    };
    let mut planes = vec![PADDING * gain; input.values()];
    let pixels = picture.as_chunks::<3>().0;
    for (plane, colour) in planes.chunks_exact_mut(input.values() / 3).zip(order) {
        let lines = plane.chunks_exact_mut(input.width as usize);
        for (line, row) in lines.zip(pixels.chunks_exact(picture.width() as usize)) {
            for (value, pixel) in line.iter_mut().zip(row) {
                *value = f32::from(pixel[colour]) * gain;
            }
        }
    }
    planes
}
