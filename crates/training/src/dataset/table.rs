//! CSV as people save it: with a byte order mark, any usual separator, titles above the header,
//! empty rows, padding, and column names in any letter case or order.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use csv::{Reader, ReaderBuilder, StringRecord, Trim};

use super::{DatasetError, Fault, Place, memory};

pub const MAX_BYTES: u64 = 1 << 30;
pub const MAX_TITLE_LINES: usize = 50;
/// A file is held as it was read, as decoded, and twice while its line endings are changed.
const COPIES_OF_TEXT: u64 = 4;
/// What a row costs beside its text. About 500 were measured in a replay, and scoring adds to that.
const BYTES_A_ROW: u64 = 700;
const SEPARATORS: [u8; 4] = *b",;\t|";
const COLUMNS: [&str; 10] = [
    "path",
    "camera",
    "time",
    "track",
    "box",
    "position",
    "first_seen",
    "last_seen",
    "person",
    "role",
];

/// The first spelling of each camera and person. Another letter case may be a slip or another name.
#[derive(Default)]
struct Spellings(HashMap<(&'static str, String), String>);

impl Spellings {
    fn check(&mut self, record: &ManifestRow) -> Result<(), Fault> {
        for column in ["camera", "person"] {
            let Some(text) = record.optional(column)? else {
                continue;
            };
            let first = self.0.entry((column, text.to_lowercase()));
            let first = first.or_insert_with(|| text.to_owned());
            if first != text {
                let names = [text.to_owned(), first.clone()];
                return Err(Fault::OtherCase { column, names });
            }
        }
        Ok(())
    }
}

/// A text file's content, with every line ending as LF.
pub fn read_text(place: &Place) -> Result<String, DatasetError> {
    let file = File::open(&place.file).map_err(|error| place.error(error))?;
    let mut bytes = Vec::new();
    let stated = file.metadata().map_or(0, |metadata| metadata.len());
    if stated <= MAX_BYTES {
        memory::require(COPIES_OF_TEXT * stated).map_err(|fault| place.error(fault))?;
        (file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(|error| place.error(error))?;
    }
    if stated.max(bytes.len() as u64) > MAX_BYTES {
        return Err(place.error(Fault::TooLarge));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => {
            Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        _ => Err(place.error(Fault::NotText)),
    }
}

/// A manifest whose header has been found.
pub struct Table {
    text: String,
    separator: u8,
    header: Vec<String>,
    /// The header's line.
    place: Place,
    /// Where the rows begin in `text`.
    body: usize,
    example: &'static str,
}

impl Table {
    /// The header is the first line with a `path` column. `example` shows a good one in errors.
    pub fn read(place: &Place, example: &'static str) -> Result<Self, DatasetError> {
        let text = read_text(place)?;
        let mut body = 0;
        let mut lines = (text.split_inclusive('\n').take(MAX_TITLE_LINES)).zip(1..);
        let found = lines.find_map(|(line, number)| {
            body += line.len();
            let headers = SEPARATORS.into_iter().rev().filter_map(|separator| {
                let names = reader(line, separator).records().next()?.ok()?;
                let names: Vec<String> = names.iter().map(str::to_lowercase).collect();
                names
                    .iter()
                    .any(|name| name == "path")
                    .then_some((separator, names))
            });
            Some((number, headers.max_by_key(|(_, names)| names.len())?))
        });
        let (line, (separator, header)) =
            found.ok_or_else(|| place.error(Fault::NoHeader { example }))?;
        let place = place.at(line);
        let repeated = |column: &&str| header.iter().filter(|name| name == column).count() > 1;
        if let Some(column) = COLUMNS.into_iter().find(repeated) {
            return Err(place.error(Fault::RepeatedColumn { column }));
        }
        Ok(Self {
            text,
            separator,
            header,
            place,
            body,
            example,
        })
    }

    pub fn has(&self, column: &str) -> bool {
        self.header.iter().any(|name| name == column)
    }

    /// Parses every row that holds anything, but for repeats of the header.
    pub fn rows<T>(
        &self,
        required: &[&'static str],
        parse: impl Fn(&ManifestRow) -> Result<T, Fault>,
    ) -> Result<Vec<T>, DatasetError> {
        if let Some(&column) = required.iter().find(|column| !self.has(column)) {
            let example = self.example;
            return Err(self.place.error(Fault::MissingColumn { column, example }));
        }
        let body = &self.text[self.body..];
        self.require_memory(body)?;
        let (mut line, mut counted) = (self.place.line.unwrap_or(0) + 1, 0);
        let (mut rows, mut spellings) = (Vec::new(), Spellings::default());
        for fields in reader(body, self.separator).into_records() {
            let fields = fields.map_err(|error| self.place.error(std::io::Error::from(error)))?;
            // The reader's position lies before any empty lines that it skipped.
            let start = fields
                .position()
                .map_or(counted, |position| position.byte() as usize);
            let start = body.len() - body[start..].trim_start_matches('\n').len();
            line += body[counted..start].matches('\n').count() as u64;
            counted = start;

            let found = fields
                .iter()
                .zip(1..)
                .filter(|(field, _)| !field.is_empty())
                .last();
            let Some((_, found)) = found else { continue };
            let repeats = |(field, name): (&str, &String)| field.eq_ignore_ascii_case(name);
            if fields.iter().zip(&self.header).all(repeats) {
                continue;
            }
            let (place, expected) = (self.place.at(line), self.header.len());
            if found > expected {
                return Err(place.error(Fault::ExtraFields { found, expected }));
            }
            let record = ManifestRow {
                header: &self.header,
                fields,
                place,
            };
            let row = spellings.check(&record).and_then(|()| parse(&record));
            rows.push(row.map_err(|fault| record.place.error(fault))?);
        }
        if rows.is_empty() {
            return Err(Place::of(&self.place.file).error(Fault::Empty));
        }
        Ok(rows)
    }

    /// A row holds its path twice: as it is written, and joined to the manifest's folder.
    fn require_memory(&self, body: &str) -> Result<(), DatasetError> {
        let rows = body.lines().filter(|line| !line.is_empty()).count() as u64;
        let folder = self.place.folder().as_os_str().len() as u64;
        memory::require(rows * (BYTES_A_ROW + folder) + 2 * body.len() as u64)
            .map_err(|fault| Place::of(&self.place.file).error(fault))
    }
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    (ReaderBuilder::new().delimiter(separator))
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
}

/// One row of a manifest.
pub struct ManifestRow<'a> {
    header: &'a [String],
    fields: StringRecord,
    pub place: Place,
}

impl ManifestRow<'_> {
    /// A column's value, unless it is empty or absent.
    pub fn optional(&self, column: &'static str) -> Result<Option<&str>, Fault> {
        let index = self.header.iter().position(|name| name == column);
        match index.and_then(|index| self.fields.get(index)) {
            Some(text) if text.contains('\n') => Err(Fault::OpenQuote { column }),
            // A space before the opening quote makes the reader keep the quotes.
            Some(text) if text.len() > 1 && text.starts_with('"') && text.ends_with('"') => {
                Ok(Some(&text[1..text.len() - 1]).filter(|text| !text.is_empty()))
            }
            text => Ok(text.filter(|text| !text.is_empty())),
        }
    }

    pub fn required(&self, column: &'static str) -> Result<&str, Fault> {
        self.optional(column)?.ok_or(Fault::EmptyField { column })
    }

    pub fn parsed<T: FromStr<Err: Into<Fault>>>(
        &self,
        column: &'static str,
    ) -> Result<Option<T>, Fault> {
        (self.optional(column)?.map(str::parse).transpose()).map_err(Into::into)
    }

    /// The image that `path` names. Backslashes separate folders, unless a file has them in its name.
    pub fn file(&self) -> Result<PathBuf, Fault> {
        let (folder, path) = (self.place.folder(), self.required("path")?);
        let file = folder.join(path);
        Ok(if path.contains('\\') && !file.exists() {
            folder.join(path.replace('\\', "/"))
        } else {
            file
        })
    }
}
