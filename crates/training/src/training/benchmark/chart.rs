//! Line charts as SVG. They hold no text of the user's.

use std::error::Error;
use std::ops::Range;

use plotters::prelude::*;

/// One for each method, told apart by most people with a colour deficiency (Okabe and Ito).
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(140, 140, 140),
];

/// The colour of the curve at this place, for CSS.
pub fn colour(index: usize) -> String {
    let RGBColor(red, green, blue) = COLOURS[index % COLOURS.len()];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Curves of a percentage, with the names of the two axes.
pub fn lines(curves: &[Vec<(f64, f64)>], across: Range<f64>, names: [&str; 2]) -> String {
    let mut svg = String::new();
    let mut draw = || -> Result<(), Box<dyn Error>> {
        let area = SVGBackend::with_string(&mut svg, (540, 380)).into_drawing_area();
        let mut chart = (ChartBuilder::on(&area).margin(14))
            .x_label_area_size(44)
            .y_label_area_size(52)
            .build_cartesian_2d(across.clone(), 0.0..100.0)?;
        let whole = |value: &f64| {
            if value.fract() == 0.0 {
                format!("{value:.0}")
            } else {
                String::new()
            }
        };
        (chart.configure_mesh().max_light_lines(0))
            .bold_line_style(RGBColor(228, 228, 228))
            .label_style(("sans-serif", 16))
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .x_desc(names[0])
            .y_desc(names[1])
            .draw()?;
        for (curve, colour) in curves.iter().zip(COLOURS.iter().cycle()) {
            chart.draw_series(LineSeries::new(
                curve.iter().copied(),
                colour.stroke_width(2),
            ))?;
        }
        Ok(area.present()?)
    };
    draw().expect("drawing into a string cannot fail");
    svg
}
