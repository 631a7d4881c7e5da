//! From a detector's output to the people in it. Class 0 is taken to be `person`, as in COCO.

use super::{Area, Detection, Format};

/// The sides of the cells in each of a YOLO's three grids.
pub const STRIDES: [u32; 3] = [8, 16, 32];
/// A box that scores less is not even good for carrying on a track. It is ByteTrack's figure.
const LEAST_SCORE: f32 = 0.1;
/// Of two boxes that overlap by more, only the better is kept. It is YOLOX's figure.
const SAME_PERSON: f32 = 0.45;
/// The most people taken from one frame, best first.
pub const MAX_PEOPLE: usize = 128;
/// An end-to-end export gives 300 objects unless told otherwise. Far more rows are anchors, as in YOLOv5.
const MAX_OBJECTS: usize = 1000;

/// How the boxes are laid out in an output of `1 x rows x columns`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    /// YOLOX's: a row for each cell, of offsets in cells, log sizes, objectness and class scores.
    CellOffsets,
    /// The same, exported with `--decode_in_inference`: centre and size in pixels.
    CellPixels,
    /// Ultralytics': a column for each cell, of centre and size in pixels, and class scores.
    Columns,
    /// Ultralytics' end to end: a row for each object, of two corners, a score and a class.
    /// Key points or a mask's weights may follow.
    Objects,
    /// RT-DETR's: a row for each query, of centre and size in shares of the input, and then a score
    /// and a class, or else class scores.
    Queries,
}

impl Table {
    pub fn has_cells(self) -> bool {
        !matches!(self, Self::Objects | Self::Queries)
    }
}

/// Whether an input has this many cells: in the usual grids, with or without a finer one (P2) and a
/// coarser one (P6).
fn is_cell_count(count: usize, (width, height): (u32, u32)) -> bool {
    let grid = |stride: u32| (width.div_ceil(stride) * height.div_ceil(stride)) as usize;
    let usual: usize = STRIDES.map(grid).iter().sum();
    [0, grid(4), grid(64), grid(4) + grid(64)]
        .iter()
        .any(|more| usual + more == count)
}

/// The column, row and stride of every cell of an input, in the order of the output.
fn cells((width, height): (u32, u32)) -> impl Iterator<Item = [f32; 3]> {
    STRIDES.into_iter().flat_map(move |stride| {
        let (columns, rows) = (width / stride, height / stride);
        (0..rows * columns)
            .map(move |n| [n % columns, n / columns, stride].map(|number| number as f32))
    })
}

/// The first picture's part of an output, for an input of `size`.
pub struct Answer<'a> {
    pub size: (u32, u32),
    pub rows: usize,
    pub columns: usize,
    pub values: &'a [f32],
}

impl Answer<'_> {
    /// How it is laid out, if it has a shape that this format gives.
    pub fn table(&self, format: Format) -> Option<Table> {
        let cells = cells(self.size).count();
        match format {
            Format::Yolox if self.rows == cells && self.columns >= 6 => {
                // An offset is a few cells at most, and the last cell's centre is at the far side.
                let last_x = self.values[(self.rows - 1) * self.columns];
                let in_pixels = last_x > self.size.0 as f32 / 2.0;
                Some(if in_pixels {
                    Table::CellPixels
                } else {
                    Table::CellOffsets
                })
            }
            Format::Yolov8 if is_cell_count(self.columns, self.size) && self.rows >= 5 => {
                Some(Table::Columns)
            }
            Format::Yolov8 if self.rows != cells && (1..=MAX_OBJECTS).contains(&self.rows) => {
                self.table_of_objects()
            }
            _ => None,
        }
    }

    fn table_of_objects(&self) -> Option<Table> {
        let rows = || self.values.chunks_exact(self.columns);
        let is_in_shares = |row: &[f32]| row[..4].iter().all(|&value| value > 0.0 && value <= 1.0);
        if rows().all(is_in_shares) {
            return Some(Table::Queries);
        }
        // Seven columns are rotated boxes, whose corners come in another order.
        let has_classes =
            matches!(self.columns, 6 | 8..) && rows().all(|row| row[5].fract() == 0.0);
        has_classes.then_some(Table::Objects)
    }

    /// Every box that may be a person, in the input's pixels.
    pub fn candidates(&self, table: Table) -> Vec<Detection> {
        let mut found = Vec::new();
        let mut offer = |score: f32, area: &dyn Fn() -> Area| {
            if score >= LEAST_SCORE {
                let area = area();
                found.push(Detection { area, score });
            }
        };
        let rows = self.values.chunks_exact(self.columns);
        match table {
            Table::CellOffsets => {
                for (row, [column, line, stride]) in rows.zip(cells(self.size)) {
                    offer(row[4] * row[5], &|| {
                        let cells = [row[0] + column, row[1] + line, row[2].exp(), row[3].exp()];
                        Area::around(cells.map(|value| value * stride))
                    });
                }
            }
            Table::CellPixels => {
                for row in rows {
                    offer(row[4] * row[5], &|| {
                        Area::around([row[0], row[1], row[2], row[3]])
                    });
                }
            }
            Table::Columns => {
                for column in 0..self.columns {
                    let value = |row: usize| self.values[row * self.columns + column];
                    offer(value(4), &|| Area::around([0, 1, 2, 3].map(value)));
                }
            }
            Table::Queries => {
                let (width, height) = (self.size.0 as f32, self.size.1 as f32);
                for row in rows.filter(|row| row.len() != 6 || row[5] < 0.5) {
                    offer(row[4], &|| {
                        Area::around([
                            row[0] * width,
                            row[1] * height,
                            row[2] * width,
                            row[3] * height,
                        ])
                    });
                }
            }
            Table::Objects => {
                for row in rows.filter(|row| row[5] == 0.0) {
                    offer(row[4], &|| Area {
                        left: row[0],
                        top: row[1],
                        right: row[2],
                        bottom: row[3],
                    });
                }
            }
        }
        found
    }
}

/// One box for each person, best first: non-maximum suppression.
pub fn distinct(mut candidates: Vec<Detection>) -> Vec<Detection> {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for candidate in candidates {
        let is_known = |known: &Detection| known.area.overlap(candidate.area) > SAME_PERSON;
        if kept.len() < MAX_PEOPLE && !kept.iter().any(is_known) {
            kept.push(candidate);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: (u32, u32) = (64, 32);
    const CELLS: usize = 32 + 8 + 2;

    fn read(format: Format, rows: usize, values: &[f32]) -> Option<Vec<([f32; 4], f32)>> {
        let answer = Answer {
            size: SIZE,
            rows,
            columns: values.len() / rows,
            values,
        };
        let found = answer.candidates(answer.table(format)?).into_iter();
        Some(
            found
                .map(|found| (found.area.centre_and_size(), found.score))
                .collect(),
        )
    }

    #[test]
    fn yolox_rows_are_placed_by_their_cell_unless_already_in_pixels() {
        let mut rows = [[0.0; 7]; CELLS];
        // The second cell of the second row of the grid of 16, and then something else.
        rows[32 + 5] = [0.5, 0.25, 0.0, 0.0, 0.5, 0.5, 0.0];
        rows[3] = [0.0, 0.0, 0.0, 0.0, 0.9, 0.01, 0.9];
        let found = read(Format::Yolox, CELLS, rows.as_flattened());
        assert_eq!(found, Some(vec![([24.0, 20.0, 16.0, 16.0], 0.25)]));
        assert_eq!(read(Format::Yolov8, CELLS, rows.as_flattened()), None);

        rows[32 + 5][..4].copy_from_slice(&[24.0, 20.0, 16.0, 16.0]);
        rows[CELLS - 1][0] = 48.0;
        assert_eq!(read(Format::Yolox, CELLS, rows.as_flattened()), found);
    }

    #[test]
    fn both_of_the_layouts_of_ultralytics_are_read() {
        let person = Some(vec![([20.0, 16.0, 8.0, 24.0], 0.75)]);
        let mut rows = [[0.0; CELLS]; 6];
        for (row, value) in rows.iter_mut().zip([20.0, 16.0, 8.0, 24.0, 0.75]) {
            row[9] = value;
        }
        rows[5][11] = 0.9;
        assert_eq!(read(Format::Yolov8, 6, rows.as_flattened()), person);
        assert_eq!(read(Format::Yolox, 6, rows.as_flattened()), None);

        let objects = [
            [1.0, 1.0, 9.0, 9.0, 0.9, 2.0],
            [16.0, 4.0, 24.0, 28.0, 0.75, 0.0],
        ];
        assert_eq!(read(Format::Yolov8, 2, objects.as_flattened()), person);
    }

    #[test]
    fn rt_detr_pose_and_p2_heads_are_read_and_rotated_boxes_are_not() {
        let person = Some(vec![([16.0, 16.0, 8.0, 24.0], 0.75)]);
        let queries = [
            [0.25, 0.5, 0.125, 0.75, 0.75, 0.0],
            [0.5, 0.5, 0.5, 0.5, 0.9, 2.0],
        ];
        assert_eq!(read(Format::Yolov8, 2, queries.as_flattened()), person);

        let mut pose = [9.0; 57];
        pose[..6].copy_from_slice(&[12.0, 4.0, 20.0, 28.0, 0.75, 0.0]);
        assert_eq!(read(Format::Yolov8, 1, &pose), person);
        assert_eq!(read(Format::Yolov8, 1, &pose[..7]), None);

        let mut fine = [[0.0; 128 + CELLS]; 5];
        for (row, value) in fine.iter_mut().zip([16.0, 16.0, 8.0, 24.0, 0.75]) {
            row[150] = value;
        }
        assert_eq!(read(Format::Yolov8, 5, fine.as_flattened()), person);
    }

    #[test]
    fn a_region_cuts_a_box_only_where_the_frame_goes_on() {
        let (frame, region) = (Area::of_size((400, 200)), Area::of_size((200, 200)));
        let is_cut = |x| Area::around([x, 150.0, 40.0, 100.0]).is_cut_by(region, frame, 2.0);
        assert_eq!([20.0, 100.0, 180.0].map(is_cut), [false, false, true]);
    }

    #[test]
    fn each_person_keeps_their_best_box_up_to_the_limit() {
        let at = |x: f32, score| Detection {
            area: Area::around([x, 50.0, 40.0, 100.0]),
            score,
        };
        let kept = distinct(vec![at(0.0, 0.5), at(4.0, 0.8), at(30.0, 0.3)]);
        assert_eq!(kept, [at(4.0, 0.8), at(30.0, 0.3)]);
        let crowd = (0..500).map(|place| at(50.0 * place as f32, 0.5));
        assert_eq!(distinct(crowd.collect()).len(), MAX_PEOPLE);
    }

    #[test]
    fn a_box_is_trimmed_to_the_frame_and_nonsense_is_dropped() {
        let placed = |sides| Area::around(sides).scaled_into(2.0, Area::of_size((100, 100)));
        assert_eq!(
            placed([0.0, 25.0, 20.0, 20.0]).map(Area::centre_and_size),
            Some([10.0, 50.0, 20.0, 40.0])
        );
        for sides in [
            [f32::NAN, 5.0, 9.0, 9.0],
            [5.0, 5.0, f32::INFINITY, 9.0],
            [80.0, 80.0, 20.0, 20.0],
        ] {
            assert_eq!(placed(sides), None);
        }
    }
}
