//! Labelled sets as the people that the rule is fitted on.

use super::described::embed_items;
use super::rule::{Labelled, People};
use super::{FEWEST_RULE_PEOPLE, TrainingError};
use crate::dataset::LabelledSet;
use crate::descriptor::Source;
use crate::domain::Progress;
use crate::metric::Classes;
use crate::model::Model;

/// Embeds the crops that have a person and a camera, with a model.
pub fn people_of(
    set: &LabelledSet,
    model: &Model,
    progress: &dyn Progress,
) -> Result<People, TrainingError> {
    let usable =
        |&place: &usize| set.items[place].person.is_some() && set.items[place].camera.is_some();
    let places = Vec::from_iter((0..set.items.len()).filter(usable));
    let items = Vec::from_iter(places.iter().map(|&place| set.items[place].clone()));
    let people = Classes::new(items.iter().map(|item| &item.person));
    let cameras = Classes::new(items.iter().map(|item| &item.camera));
    if people.count() < FEWEST_RULE_PEOPLE {
        let (place, people) = (set.place.clone(), people.count());
        return Err(TrainingError::TooFewForRule { place, people });
    }
    let embeddings = embed_items(model, &items, progress)?;
    let rows = set.stream.as_ref().map(|stream| &stream.rows);
    let crops = embeddings
        .into_iter()
        .enumerate()
        .map(|(crop, embedding)| Labelled {
            person: people.labels()[crop],
            camera: cameras.labels()[crop],
            seconds: rows.map(|rows| rows[places[crop]].time.seconds_since(rows[0].time)),
            embedding: embedding.as_slice().to_vec(),
        });
    let by_network = !matches!(model.descriptor().source(), Source::HandMade(_));
    Ok(People::new(set.name(), by_network, crops.collect()))
}
