use super::*;
use crate::domain::Observation;

fn observation(model: &Model) -> Observation {
    let embedding = vec![0.25; model.dimensions()].into();
    let mut observation = Observation::new(
        "gate".parse().unwrap(),
        Timestamp::from_millis(5),
        embedding,
    );
    observation.track = "7".parse().ok();
    observation.crop.region = "1,2,3,4".parse().ok();
    observation.position = observation.crop.region;
    observation
}

fn with_everything(model: &Model) -> Observation {
    let mut crop = observation(model);
    crop.quality = Quality::default().with(Flag::Tiny).with(Flag::Colourless);
    crop.position = "-1,6,7,8".parse().ok();
    crop.first_seen = Some(Timestamp::from_millis(3));
    crop.last_seen = Some(Timestamp::from_millis(9));
    crop
}

fn entry(model: &Model, observation: Observation) -> Entry {
    Entry::new(model, Observed::Crop(observation, Extras::default()), false)
}

/// A batch of one entry, made short enough to spell out.
fn batch(observation: fn(&Model) -> Observation) -> Batch {
    let model = Model::bundled();
    let mut entry = entry(&model, observation(&model));
    let crop = entry.crop.as_mut().unwrap();
    (crop.model, crop.embedding) = ("ab".to_owned(), vec![1.0]);
    Batch {
        previous: Some(2),
        more: true,
        entries: vec![(3, entry)],
    }
}

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

#[test]
fn version_2_keeps_its_bytes() {
    let bytes = bytes(
        "020104010106 0467617465 010137 0a0000 01 026162 010000803f 050000 0102040304 \
         01010c0708 0106 0112 00 00 00",
    );
    assert_eq!(encode(&batch(with_everything)), bytes);
    assert_eq!(Batch::decode(&bytes), Ok(batch(with_everything)));
    for length in 0..bytes.len() {
        let truncated = Batch::decode(&bytes[..length]);
        assert!(matches!(truncated, Err(DecodeError::Malformed { .. })));
    }
}

#[test]
fn an_entry_spooled_by_version_1_is_read() {
    let spooled = bytes("01 0467617465 010137 0a0000 01 026162 010000803f 000000 0102040304");
    assert_eq!(
        Entry::decode(&spooled),
        Ok(batch(observation).entries.remove(0).1)
    );
}

#[test]
fn a_batch_of_another_version_is_refused_as_such() {
    assert_eq!(Batch::decode(&[VERSION + 1, 0]), Err(DecodeError::Newer));
    assert_eq!(Batch::decode(&[VERSION - 1, 0]), Err(DecodeError::Older));
}

#[test]
fn a_hub_gets_all_that_the_edge_knew() {
    let model = Model::bundled();
    let seen = with_everything(&model);
    let spooled = encode(&entry(&model, seen.clone()));
    let item = Entry::decode(&spooled).unwrap().into_submission(&model);
    assert_eq!((item.position, item.crop), (seen.position, seen.crop));
    assert_eq!(
        [item.first_seen, item.time, item.last_seen],
        [seen.first_seen, Some(seen.time), seen.last_seen]
    );
    assert!(matches!(item.payload, Payload::Described(crop)
        if crop.embedding == seen.embedding && crop.quality == seen.quality));
}

#[test]
fn only_the_hubs_own_model_is_taken() {
    let model = Model::bundled();
    let mut entry = entry(&model, observation(&model));
    entry.crop.as_mut().unwrap().model = "0".repeat(MODEL_DIGITS);
    let refused = entry.into_submission(&model).payload;
    assert!(matches!(refused, Payload::Refused(why) if why.reason() == "other_model"));
}

#[test]
fn a_sketch_reaches_the_hub_unless_it_is_of_another_length() {
    let model = Model::bundled();
    for (length, arrives) in [(4096, true), (100, false)] {
        let extras = Extras {
            sketch: Some(Sketch(vec![-3; length])),
            warmth: Some(-7),
        };
        let sighting = Observed::Crop(observation(&model), extras.clone());
        let spooled = encode(&Entry::new(&model, sighting, false));
        let item = Entry::decode(&spooled).unwrap().into_submission(&model);
        let Payload::Described(crop) = item.payload else {
            panic!("{:?}", item.payload);
        };
        assert_eq!(crop.extras.warmth, extras.warmth);
        assert_eq!(crop.extras.sketch, extras.sketch.filter(|_| arrives));
    }
}
