//! Export, erasure and the filter by identity, held to a plain model of who has which track.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::IndexedRandom;

use super::*;
use crate::query::Filter;

#[derive(Default)]
struct Track {
    owner: u64,
    ended: bool,
    /// The time of each crop.
    crops: Vec<i64>,
}

/// Makes up events as a matcher might, and remembers what they mean.
struct Site {
    random: ChaCha8Rng,
    store: Store,
    now: i64,
    numbers: u64,
    tracks: BTreeMap<u64, Track>,
    live: BTreeSet<u64>,
    /// What each id that is not erased now is.
    current: BTreeMap<u64, u64>,
    /// The track that the crop of each time shows.
    shows: BTreeMap<i64, u64>,
    /// Cut tracks: the time of the last crop, and the next track.
    cuts: BTreeMap<u64, (i64, u64)>,
}

fn number_in(value: &Value) -> Option<u64> {
    value.as_str()?.parse().ok()
}

fn id_in(value: &Value) -> Option<u64> {
    Some(value.as_str()?.parse::<IdentityId>().unwrap().to_bits())
}

fn ids(events: &[Value]) -> Vec<u64> {
    (events.iter().filter_map(|event| number_in(&event["id"]))).collect()
}

fn parsed(events: &[Box<serde_json::value::RawValue>]) -> Vec<Value> {
    let parse = |event: &serde_json::value::RawValue| serde_json::from_str(event.get()).unwrap();
    events.iter().map(|event| parse(event)).collect()
}

fn filtered(store: &Store, identity: u64) -> query::EventPage {
    let filter = Filter {
        identity: Some(who(identity)),
        ..Filter::default()
    };
    let page = (store.reader()).event_page(Some(EventId::new(0)), &filter, 10_000);
    page.unwrap()
}

fn all_events(store: &Store) -> Vec<Value> {
    let events = store.reader().events_after(EventId::new(0), 10_000);
    let parse = |event: StoredEvent| serde_json::from_str(&event.line).unwrap();
    events.unwrap().into_iter().map(parse).collect()
}

impl Site {
    fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    fn pick(&mut self, among: impl IntoIterator<Item = u64>) -> Option<u64> {
        Vec::from_iter(among).choose(&mut self.random).copied()
    }

    fn someone_but(&mut self, not: u64) -> Option<u64> {
        let others = Vec::from_iter(self.live.iter().copied().filter(|id| *id != not));
        self.pick(others)
    }

    fn someone_new(&mut self) -> u64 {
        let id = self.number();
        self.live.insert(id);
        self.current.insert(id, id);
        id
    }

    fn tracks_of(&self, identity: u64) -> Vec<u64> {
        let own = self
            .tracks
            .iter()
            .filter(|(_, track)| track.owner == identity);
        own.map(|(key, _)| *key).collect()
    }

    fn open_track(&mut self) -> Option<u64> {
        let open = self.tracks.iter().filter(|(_, track)| !track.ended);
        self.pick(Vec::from_iter(open.map(|(key, _)| *key)))
    }

    fn emit(&mut self, kind: &str, time: i64, subject: u64, data: Value) {
        let line = json!({ "time": second(time), "subject": who(subject), "type": format!("reidd.{kind}"), "data": data });
        commit(&mut self.store, vec![serde_json::from_value(line).unwrap()]);
    }

    fn see(&mut self, key: u64) {
        self.now += 1;
        let track = self.tracks.entry(key).or_default();
        track.crops.push(self.now);
        self.shows.insert(self.now, key);
    }

    /// The decision is dated by the track's last crop, and rests on any of them.
    fn decide(&mut self, kind: &str, key: u64, subject: u64) {
        let runner_up = self
            .someone_but(subject)
            .filter(|_| self.random.random_bool(0.4));
        let track = self.tracks.get_mut(&key).unwrap();
        let from = Some(std::mem::replace(&mut track.owner, subject)).filter(|from| *from != 0);
        let (time, crop) = (
            *track.crops.last().unwrap(),
            *track.crops.choose(&mut self.random).unwrap(),
        );
        let data = json!({
            "camera": "gate", "track": "7", "track_key": key.to_string(), "from": from.map(who),
            "probability": 0.9, "crop": { "ref": crop.to_string() },
            "runner_up": runner_up.map(|id| json!({ "identity": who(id), "probability": 0.1 })),
        });
        self.emit(kind, time, subject, data);
    }

    fn decide_first(&mut self, key: u64) {
        match self.someone_but(0).filter(|_| self.random.random_bool(0.6)) {
            Some(known) => self.decide("identity.matched", key, known),
            None => {
                let new = self.someone_new();
                self.decide("identity.created", key, new);
            }
        }
    }

    fn arrive(&mut self) -> Option<()> {
        let key = self.number();
        (0..3).for_each(|_| self.see(key));
        self.decide_first(key);
        Some(())
    }

    fn stay(&mut self) -> Option<()> {
        let key = self.open_track()?;
        self.see(key);
        Some(())
    }

    fn end(&mut self, key: u64, next: Option<u64>) {
        let track = self.tracks.get_mut(&key).unwrap();
        track.ended = true;
        let (owner, first, last) = (track.owner, track.crops[0], *track.crops.last().unwrap());
        let data = json!({
            "camera": "gate", "track": "7", "track_key": key.to_string(), "first": second(first),
            "last": second(last), "crops": track.crops.len(),
            "reason": next.map(|_| "switched"), "next": next.map(|next| next.to_string()),
        });
        self.emit("track.ended", self.now, owner, data);
    }

    fn leave(&mut self) -> Option<()> {
        let key = self.open_track()?;
        self.end(key, None);
        Some(())
    }

    fn cut(&mut self) -> Option<()> {
        let key = self.open_track()?;
        let next = self.number();
        let crops = &mut self.tracks.get_mut(&key)?.crops;
        if crops.len() < 2 {
            return None;
        }
        let crops = crops.split_off(self.random.random_range(1..crops.len()));
        self.shows.extend(crops.iter().map(|time| (*time, next)));
        self.tracks.entry(next).or_default().crops = crops;
        self.cuts
            .insert(key, (*self.tracks[&key].crops.last()?, next));
        self.end(key, Some(next));
        self.decide_first(next);
        Some(())
    }

    /// Moves some of an identity's tracks, but never all.
    fn part(&mut self, split: bool) -> Option<()> {
        let from = self.someone_but(0)?;
        let mut keys = self.tracks_of(from);
        keys.remove(self.random.random_range(0..keys.len()));
        if keys.is_empty() {
            return None;
        }
        let (to, count) = match split {
            true => (self.someone_new(), self.random.random_range(1..=keys.len())),
            false => (self.someone_but(from)?, 1),
        };
        for &key in &keys[..count] {
            self.decide("identity.reassigned", key, to);
        }
        Some(())
    }

    fn merge(&mut self) -> Option<()> {
        let from = self.someone_but(0)?;
        let into = self.someone_but(from)?;
        self.live.remove(&from);
        let owners = self.tracks.values_mut().map(|track| &mut track.owner);
        for id in owners.chain(self.current.values_mut()) {
            if *id == from {
                *id = into;
            }
        }
        let data = json!({ "from": who(from), "probability": 0.9 });
        self.emit("identity.merged", self.now, into, data);
        Some(())
    }

    fn expire(&mut self) -> Option<()> {
        let id = self.someone_but(0)?;
        for key in self.tracks_of(id) {
            if !self.tracks[&key].ended {
                self.end(key, None);
            }
        }
        self.live.remove(&id);
        let data = json!({ "reason": "retention" });
        self.emit("identity.expired", self.now, id, data);
        Some(())
    }

    fn is_now(&self, value: &Value, identity: u64) -> bool {
        id_in(value).and_then(|id| self.current.get(&id)) == Some(&identity)
    }

    fn has(&self, identity: u64, track: u64) -> bool {
        (self.tracks.get(&track)).is_some_and(|track| track.owner == identity)
    }

    fn owns(&self, identity: u64, event: &Value) -> bool {
        match number_in(&event["data"]["track_key"]) {
            Some(track) => self.has(identity, track),
            None => self.is_now(&event["subject"], identity),
        }
    }

    fn is_named(&self, identity: u64, event: &Value) -> bool {
        let data = &event["data"];
        [
            &event["subject"],
            &data["from"],
            &data["runner_up"]["identity"],
        ]
        .into_iter()
        .any(|id| self.is_now(id, identity))
    }

    /// Whether a decision is dated after its track had switched to the identity.
    fn may_show(&self, identity: u64, event: &Value) -> bool {
        let time: Timestamp = serde_json::from_value(event["time"].clone()).unwrap();
        let mut key = number_in(&event["data"]["track_key"]);
        while let Some(&(last, next)) = key.and_then(|key| self.cuts.get(&key))
            && event["data"]["crop"].is_object()
            && time > second(last)
        {
            if self.has(identity, next) {
                return true;
            }
            key = Some(next);
        }
        false
    }

    fn forget(&mut self) -> Option<()> {
        let id = self.pick(Vec::from_iter(self.current.values().copied()))?;
        let before = all_events(&self.store);
        let data = json!({ "reason": "requested" });
        self.emit("identity.erased", self.now, id, data);
        let mut after = all_events(&self.store);
        let erasure = after.remove(before.len());
        assert_eq!(parsed(&filtered(&self.store, id).events), [erasure]);

        for (old, new) in before.iter().zip(&after) {
            if self.owns(id, old) || self.is_named(id, old) || self.may_show(id, old) {
                assert_eq!(new["type"], "reidd.redacted", "{old}");
            } else {
                assert_eq!(new, old);
            }
        }
        for event in &after {
            let shown =
                number_in(&event["data"]["crop"]["ref"]).map(|number| self.shows[&(number as i64)]);
            assert!(!shown.is_some_and(|track| self.has(id, track)), "{event}");
            for (name, _) in self.current.iter().filter(|(_, now)| **now == id) {
                assert!(
                    !event.to_string().contains(&format!("\"{}\"", who(*name))),
                    "{event}"
                );
            }
        }
        self.live.remove(&id);
        self.current.retain(|_, now| *now != id);
        self.tracks.retain(|_, track| track.owner != id);
        self.check_fold();
        Some(())
    }

    /// A consumer that starts now comes to the same identities as the store.
    fn check_fold(&self) {
        let mut folded = BTreeMap::new();
        for event in all_events(&self.store) {
            let (subject, data) = (id_in(&event["subject"]), &event["data"]);
            if event["type"] == "reidd.identity.merged" {
                let moved = folded
                    .values_mut()
                    .filter(|id| **id == id_in(&data["from"]));
                moved.for_each(|id| *id = subject);
            } else if data["crop"].is_object() {
                folded.insert(number_in(&data["track_key"]).unwrap(), subject);
            }
        }
        let owners = self
            .tracks
            .iter()
            .map(|(key, track)| (*key, Some(track.owner)));
        assert_eq!(folded, owners.collect());
        for (key, owner) in folded {
            assert_eq!(identity_of(&self.store, key), owner.map(who));
        }
    }

    fn check_exports_and_filters(&self) {
        let events = all_events(&self.store);
        let those = |wanted: &dyn Fn(&Value) -> bool| {
            ids(&Vec::from_iter(
                events.iter().filter(|event| wanted(event)).cloned(),
            ))
        };
        for (&asked, &id) in &self.current {
            let export = self.store.reader().export(who(asked)).unwrap().unwrap();
            assert_eq!(
                ids(&parsed(&export.events)),
                those(&|event| self.owns(id, event))
            );

            let takes_a_track = |event: &Value| {
                self.is_now(&event["data"]["from"], id) && !self.is_now(&event["subject"], id)
            };
            let page = filtered(&self.store, asked);
            assert_eq!(page.identity, Some(who(id)));
            assert_eq!(
                ids(&parsed(&page.events)),
                those(&|event| self.owns(id, event) || takes_a_track(event))
            );
        }
    }
}

#[test]
fn export_erasure_and_filters_follow_the_tracks_through_moves_merges_splits_and_cuts() {
    type Step = fn(&mut Site) -> Option<()>;
    let steps: [(u32, Step); 9] = [
        (6, Site::arrive),
        (3, Site::stay),
        (1, Site::leave),
        (4, Site::cut),
        (3, |site| site.part(false)),
        (2, |site| site.part(true)),
        (2, Site::merge),
        (1, Site::expire),
        (1, Site::forget),
    ];
    let mut taken = [0; 9];
    for seed in 0..40 {
        let (_dir, store) = open();
        store.db.pragma_update(None, "synchronous", "OFF").unwrap();
        let mut site = Site {
            random: ChaCha8Rng::seed_from_u64(seed),
            store,
            now: 100,
            numbers: 0,
            tracks: BTreeMap::new(),
            live: BTreeSet::new(),
            current: BTreeMap::new(),
            shows: BTreeMap::new(),
            cuts: BTreeMap::new(),
        };
        let places = Vec::from_iter(0..steps.len());
        for step in 1..=80 {
            let place = *(places.choose_weighted(&mut site.random, |&at| steps[at].0)).unwrap();
            taken[place] += usize::from(steps[place].1(&mut site).is_some());
            if step % 20 == 0 {
                site.check_exports_and_filters();
            }
        }
        while site.forget().is_some() {
            site.check_exports_and_filters();
        }
    }
    assert!(taken.iter().all(|count| *count > 50), "{taken:?}");
}

#[test]
fn a_track_that_moved_on_stays_with_its_new_owner_when_the_old_one_is_erased() {
    let (_dir, mut store) = open();
    commit(
        &mut store,
        vec![
            decided("created", 1, 1, None),
            decided("matched", 1, 2, None),
            decided("created", 2, 3, None),
            decided("reassigned", 2, 2, Some(1)),
            departed("expired", 2),
        ],
    );
    let exported =
        |store: &Store, id| parsed(&store.reader().export(who(id)).unwrap().unwrap().events);
    assert_eq!(ids(&exported(&store, 1)), [1]);
    assert_eq!(ids(&exported(&store, 2)), [2, 3, 4, 5]);
    assert_eq!(ids(&parsed(&filtered(&store, 1).events)), [1, 4]);

    let mut expected = json!(store.reader().identity(who(2)).unwrap());
    commit(&mut store, vec![departed("erased", 1)]);
    let events = exported(&store, 2);
    assert_eq!(ids(&events), [3, 5, 7]);
    assert_eq!(events[2]["data"]["from"], events[2]["subject"]);
    expected["tracks"][0]["decided"] = json!("restated");
    assert_eq!(json!(store.reader().identity(who(2)).unwrap()), expected);
}

#[test]
fn the_filter_gives_a_merge_and_goes_on_with_the_successor() {
    let (_dir, mut store) = open();
    let created = (1..=3).map(|number| decided("created", number, number, None));
    let later = [merged(2, 1), decided("matched", 2, 4, None)];
    commit(&mut store, created.chain(later).collect());
    let page = filtered(&store, 1);
    assert_eq!(ids(&parsed(&page.events)), [1, 2, 4, 5]);
    assert_eq!(page.identity, Some(who(2)));
}
