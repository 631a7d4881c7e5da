//! Reading a request's path and query, with a [`Problem`] for what is wrong with them.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::Uri;
use axum::http::request::Parts;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::problem::Problem;

/// The one variable part of a route's path.
pub struct Segment<T>(pub T);

impl<T: std::str::FromStr<Err: ToString>, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let text = Path::<String>::from_request_parts(parts, state).await;
        let text = text.map_err(Problem::bad_request)?;
        text.parse().map(Self).map_err(Problem::bad_request)
    }
}

/// The query. A parameter with no value counts as left out.
pub struct Parameters<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        read(&pairs(&parts.uri)).map(Self)
    }
}

/// A query in which one parameter may be repeated: the others, and its values.
pub fn with_repeated<T, V>(uri: &Uri, name: &str) -> Result<(T, Vec<V>), Problem>
where
    T: DeserializeOwned,
    V: DeserializeOwned,
{
    let is_repeated = |pair: &&str| pair.split('=').next() == Some(name);
    let (repeated, others): (Vec<_>, Vec<_>) = pairs(uri).into_iter().partition(is_repeated);
    let values = read::<Vec<(String, V)>>(&repeated)?.into_iter();
    Ok((read(&others)?, values.map(|(_, value)| value).collect()))
}

fn pairs(uri: &Uri) -> Vec<&str> {
    (uri.query().unwrap_or_default().split('&'))
        .filter(|pair| !matches!(pair.split_once('='), Some((_, ""))))
        .collect()
}

fn read<T: DeserializeOwned>(given: &[&str]) -> Result<T, Problem> {
    let uri = Uri::try_from(format!("/?{}", given.join("&"))).map_err(Problem::bad_request)?;
    let Query(parameters) = Query::try_from_uri(&uri).map_err(|rejection| {
        let hint = match given.iter().any(|pair| pair.contains('+')) {
            true => " (in a query, + stands for a space: write a plus sign as %2B)",
            false => "",
        };
        // The cause names the parameter, without axum's own preamble.
        let cause = std::error::Error::source(&rejection)
            .map_or_else(|| rejection.body_text(), ToString::to_string);
        Problem::bad_request(format!("{cause}{hint}"))
    })?;
    Ok(parameters)
}

/// Reads an optional parameter by its type's `FromStr`.
pub fn parsed<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    let text = String::deserialize(input)?;
    text.parse().map(Some).map_err(D::Error::custom)
}

/// Reads a flag as any language's HTTP client writes one.
pub fn flag<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    match String::deserialize(input)?.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(D::Error::custom("expected true or false")),
    }
}
