//! The body of a frame: JSON alone, or a form with pictures beside it.

use std::collections::HashMap;
use std::convert::Infallible;

use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use bytes::Bytes;
use multer::Multipart;

use super::request::MAX_PEOPLE;
use crate::api::problem::Problem;
use crate::pipeline::{Payload, Submission};

/// A crop for each person, the frame and its picture.
const MAX_PARTS: usize = MAX_PEOPLE + 2;

pub struct Parts {
    pub json: Bytes,
    /// By name.
    pub pictures: HashMap<String, Bytes>,
}

impl Parts {
    pub async fn of(headers: &HeaderMap, body: Bytes) -> Result<Self, Problem> {
        let kind = headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let Some(kind) = kind.filter(|kind| kind.to_ascii_lowercase().starts_with("multipart/"))
        else {
            return Ok(Self {
                json: body,
                pictures: HashMap::new(),
            });
        };
        let broken = |cause| Problem::bad_request(format!("the form cannot be read: {cause}"));
        let boundary = multer::parse_boundary(kind).map_err(broken)?;
        let body = futures_util::stream::iter([Ok::<_, Infallible>(body)]);
        let (mut form, mut pictures) = (Multipart::new(body, boundary), HashMap::new());
        while let Some(part) = form.next_field().await.map_err(broken)? {
            let name = part.name().unwrap_or_default().to_owned();
            if pictures.contains_key(&name) {
                let detail = format!("the form has two parts named `{name:.64}`: rename one");
                return Err(Problem::bad_request(detail));
            }
            if pictures.len() == MAX_PARTS {
                let detail = format!("the form is past the limit of {MAX_PARTS} parts");
                return Err(Problem::bad_request(detail));
            }
            pictures.insert(name, part.bytes().await.map_err(broken)?);
        }
        let missing = || Problem::bad_request("the form needs a part named `frame`, with the JSON");
        let json = pictures.remove("frame").ok_or_else(missing)?;
        Ok(Self { json, pictures })
    }

    /// A frame whose pictures all go unused would look taken, and show no one.
    pub fn check_some_are_used(&self, people: &[Submission]) -> Result<(), Problem> {
        let only_signs = people
            .iter()
            .all(|person| matches!(person.payload, Payload::SignOfLife));
        match self.pictures.keys().min() {
            Some(name) if only_signs && !people.is_empty() => Err(Problem::bad_request(format!(
                "no one is taken from the part `{name:.64}`: name the whole picture `image` and \
                 give each person a box, or name each person's part in their `image`"
            ))),
            _ => Ok(()),
        }
    }
}
