//! Events, as CloudEvents 1.0. The matcher reports an [`Occurrence`]; the store numbers it, which
//! makes it an [`Event`].

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AreaCrossing, BoundingBox, CameraId, CropRef, EventId, Flag, IdentityId, LineCrossing,
    Probability, Timestamp, TrackId, TrackKey, VisitEnd, VisitStart,
};

/// One line of the event log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    specversion: SpecVersion,
    /// Counts up from 1 with no gap.
    pub id: EventId,
    /// `reidd://<site>/<store id>`. With `id`, it names this event for good.
    pub source: String,
    dataschema: FormatVersion,
    /// What happened, when and to whom.
    #[serde(flatten)]
    pub occurrence: Occurrence,
}

impl Event {
    #[doc(hidden)]
    pub fn new(id: EventId, source: String, occurrence: Occurrence) -> Self {
        Self {
            specversion: SpecVersion::V1,
            id,
            source,
            dataschema: FormatVersion::V1,
            occurrence,
        }
    }

    /// Leaves only its id, source and time.
    #[doc(hidden)]
    pub fn redact(&mut self) {
        self.occurrence.subject = None;
        self.occurrence.kind = EventKind::Redacted;
    }
}

/// The version of CloudEvents.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
enum SpecVersion {
    #[serde(rename = "1.0")]
    V1,
}

/// The version of reidd's event format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
enum FormatVersion {
    #[serde(rename = "urn:reidd:event:1")]
    V1,
}

/// Something that happened, before a store gives it an id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Occurrence {
    /// Capture time, or the tick's time where no crop caused it.
    pub time: Timestamp,
    /// The identity concerned. Camera events and redacted events have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<IdentityId>,
    /// The event's `type` and `data`.
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Occurrence {
    #[doc(hidden)]
    pub fn new(time: Timestamp, subject: Option<IdentityId>, kind: EventKind) -> Self {
        Self {
            time,
            subject,
            kind,
        }
    }

    /// Whether it only says again whose a track is, because an erasure redacted that decision.
    #[doc(hidden)]
    pub fn is_restatement(&self) -> bool {
        matches!(&self.kind, EventKind::Reassigned(decision) if decision.from == self.subject)
    }
}

/// An event's `type`, with its `data`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data")]
#[non_exhaustive]
pub enum EventKind {
    /// The track is someone new.
    #[serde(rename = "reidd.identity.created")]
    Created(Decision),
    /// The track is someone already in the gallery.
    #[serde(rename = "reidd.identity.matched")]
    Matched(Decision),
    /// The track moves from `from` to the subject, which may be new. If the two are the same, it
    /// stays, and this restates a decision that was redacted.
    #[serde(rename = "reidd.identity.reassigned")]
    Reassigned(Decision),
    /// Every track of `from` now belongs to the subject.
    #[serde(rename = "reidd.identity.merged")]
    Merged(Merge),
    /// An operator undid a merge, and the subject is an identity of its own again. A reassignment
    /// of each of its tracks follows.
    #[serde(rename = "reidd.identity.unmerged")]
    Unmerged(Unmerge),
    /// The identity left the gallery, and is now final.
    #[serde(rename = "reidd.identity.expired")]
    Expired(Departure),
    /// The identity was erased. Consumers should erase what they hold of it.
    #[serde(rename = "reidd.identity.erased")]
    Erased(Departure),
    /// An operator set or removed a tag.
    #[serde(rename = "reidd.identity.tagged")]
    Tagged(Tagging),
    /// A track is over.
    #[serde(rename = "reidd.track.ended")]
    TrackEnded(TrackSummary),
    /// Someone has arrived, and is fairly surely neither someone already there nor a false alarm.
    #[serde(rename = "reidd.visit.started")]
    VisitStarted(VisitStart),
    /// The subject's final journey. Its expiry follows.
    #[serde(rename = "reidd.visit.ended")]
    VisitEnded(VisitEnd),
    /// The subject crossed a line.
    #[serde(rename = "reidd.line.crossed")]
    LineCrossed(LineCrossing),
    /// The subject entered an area.
    #[serde(rename = "reidd.area.entered")]
    AreaEntered(AreaCrossing),
    /// The subject left an area, or went out of view in it.
    #[serde(rename = "reidd.area.left")]
    AreaLeft(AreaCrossing),
    /// A camera's feed stopped.
    #[serde(rename = "reidd.camera.silent")]
    CameraSilent(Silence),
    /// A silent camera's feed came back.
    #[serde(rename = "reidd.camera.resumed")]
    CameraResumed(Silence),
    /// The daemon took a model that it had learnt, or gave one up. No identity expires for it.
    #[serde(rename = "reidd.model.changed")]
    ModelChanged(ModelChange),
    /// Stands in for a stored event that told of someone since erased, so that ids keep no gap.
    #[serde(rename = "reidd.redacted")]
    Redacted,
}

impl EventKind {
    /// The event's `type`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Created(_) => "reidd.identity.created",
            Self::Matched(_) => "reidd.identity.matched",
            Self::Reassigned(_) => "reidd.identity.reassigned",
            Self::Merged(_) => "reidd.identity.merged",
            Self::Unmerged(_) => "reidd.identity.unmerged",
            Self::Expired(_) => "reidd.identity.expired",
            Self::Erased(_) => "reidd.identity.erased",
            Self::Tagged(_) => "reidd.identity.tagged",
            Self::TrackEnded(_) => "reidd.track.ended",
            Self::VisitStarted(_) => "reidd.visit.started",
            Self::VisitEnded(_) => "reidd.visit.ended",
            Self::LineCrossed(_) => "reidd.line.crossed",
            Self::AreaEntered(_) => "reidd.area.entered",
            Self::AreaLeft(_) => "reidd.area.left",
            Self::CameraSilent(_) => "reidd.camera.silent",
            Self::CameraResumed(_) => "reidd.camera.resumed",
            Self::ModelChanged(_) => "reidd.model.changed",
            Self::Redacted => "reidd.redacted",
        }
    }

    /// The decision, if this event gives one track to its subject.
    pub fn decision(&self) -> Option<&Decision> {
        match self {
            Self::Created(decision) | Self::Matched(decision) | Self::Reassigned(decision) => {
                Some(decision)
            }
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn decision_mut(&mut self) -> Option<&mut Decision> {
        match self {
            Self::Created(decision) | Self::Matched(decision) | Self::Reassigned(decision) => {
                Some(decision)
            }
            _ => None,
        }
    }

    /// Where the subject's tags go, in an event that can have them.
    #[doc(hidden)]
    pub fn tags_mut(&mut self) -> Option<&mut Vec<String>> {
        match self {
            Self::Created(decision) | Self::Matched(decision) | Self::Reassigned(decision) => {
                Some(&mut decision.tags)
            }
            Self::Merged(merge) => Some(&mut merge.tags),
            Self::Expired(departure) => Some(&mut departure.tags),
            Self::Tagged(tagging) => Some(&mut tagging.tags),
            Self::TrackEnded(track) => Some(&mut track.tags),
            Self::VisitStarted(start) => Some(&mut start.tags),
            Self::VisitEnded(end) => Some(&mut end.tags),
            Self::LineCrossed(crossing) => Some(&mut crossing.tags),
            Self::AreaEntered(crossing) | Self::AreaLeft(crossing) => Some(&mut crossing.tags),
            _ => None,
        }
    }

    /// The camera concerned, if there is one.
    pub fn camera(&self) -> Option<&CameraId> {
        match self {
            Self::TrackEnded(track) => Some(&track.camera),
            Self::CameraSilent(silence) | Self::CameraResumed(silence) => Some(&silence.camera),
            Self::VisitStarted(start) => Some(&start.camera),
            Self::LineCrossed(crossing) => Some(&crossing.camera),
            Self::AreaEntered(crossing) | Self::AreaLeft(crossing) => Some(&crossing.camera),
            _ => self.decision().map(|decision| &decision.camera),
        }
    }

    /// The track concerned, if there is just one.
    pub fn track_key(&self) -> Option<TrackKey> {
        match self {
            Self::TrackEnded(track) => Some(track.track_key),
            Self::VisitStarted(start) => Some(start.track_key),
            Self::LineCrossed(crossing) => Some(crossing.track_key),
            Self::AreaEntered(crossing) | Self::AreaLeft(crossing) => Some(crossing.track_key),
            _ => self.decision().map(|decision| decision.track_key),
        }
    }
}

/// A track was given to an identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// The camera that saw the track.
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// Names the track for good.
    pub track_key: TrackKey,
    /// The identity that the track leaves. Only a reassignment has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<IdentityId>,
    /// The probability that this answer is right: that the track is the subject or, where the subject
    /// is new, that it is no one in the gallery.
    pub probability: Probability,
    /// Where the subject was seen before. A new identity has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
    /// The likeliest identity that was not chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner_up: Option<RunnerUp>,
    /// The picture that the decision rests on.
    pub crop: CropRef,
    /// What weakens that picture as evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// Who decided, if the matcher did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Author>,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The identities in the track's zone at the time. Reports need it, and it is not published.
    #[serde(skip)]
    #[doc(hidden)]
    pub crowd: u32,
}

/// Who made a change that the matcher did not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Author {
    /// A person, through the API.
    Operator,
}

/// A tag was set or removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tagging {
    /// One of the configuration's `tags`.
    pub tag: String,
    /// False if it was removed.
    pub set: bool,
    /// All that the subject now has.
    pub tags: Vec<String>,
    /// Who did it.
    pub by: Author,
}

/// Of an identity's sightings that began before a track, the one that ended last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Previous {
    /// The camera of that sighting.
    pub camera: CameraId,
    /// From its end to the track's start. It is 0 if the two overlap.
    pub transit_seconds: f64,
    /// Whether the person was still in that sighting when the track began. Left out if not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlap: bool,
}

impl Previous {
    /// A sighting that ended at `ended`, before a track that began at `began`.
    #[doc(hidden)]
    pub fn new(camera: CameraId, ended: Timestamp, began: Timestamp) -> Self {
        Self {
            camera,
            transit_seconds: began.seconds_since(ended).max(0.0),
            overlap: began <= ended,
        }
    }
}

/// The likeliest identity that a decision passed over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunnerUp {
    /// The identity.
    pub identity: IdentityId,
    /// The probability that the track is that identity.
    pub probability: Probability,
}

/// Two identities turned out to be one person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Merge {
    /// The identity that ceases to be. Looking it up leads to the subject.
    pub from: IdentityId,
    /// The probability that the two are one person.
    pub probability: Probability,
    /// Who decided, if the matcher did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Author>,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The tracks of `from` that the gallery held. Learning needs them, and they are not published.
    #[serde(skip)]
    #[doc(hidden)]
    pub tracks: Vec<TrackKey>,
}

/// A merge was undone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Unmerge {
    /// The identity that the subject had been merged into.
    pub from: IdentityId,
    /// Ids that were merged into the subject before that, and now lead to it again.
    pub merged_ids: Vec<IdentityId>,
    /// Who did it.
    pub by: Author,
}

/// An identity left the gallery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Departure {
    /// Why.
    pub reason: DepartureReason,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

/// Why an identity left the gallery.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DepartureReason {
    /// It was not seen for `gallery.retention`.
    Retention,
    /// It was created `gallery.max_age` ago.
    MaxAge,
    /// The gallery reached `gallery.max_identities`, and it had gone unseen longest.
    Capacity,
    /// The daemon switched to another model, whose embeddings cannot be compared with it.
    ModelChanged,
    /// Someone asked for it to be forgotten.
    Requested,
}

/// A finished track.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TrackSummary {
    /// The camera that saw the track.
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// Names the track for good.
    pub track_key: TrackKey,
    /// Capture time of its first crop.
    pub first: Timestamp,
    /// Capture time of its last crop.
    pub last: Timestamp,
    /// How many crops it had.
    pub crops: u32,
    /// Why it ended, if reidd ended it before its producer did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<EndReason>,
    /// The track that goes on under the same producer id, and has the crops after `last`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<TrackKey>,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Its box, if it never moved. Reports need it, and it is not published.
    #[serde(skip)]
    #[doc(hidden)]
    pub still_at: Option<BoundingBox>,
}

/// Why reidd ended a track before its producer did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EndReason {
    /// The producer's track went on to show someone else.
    Switched,
    /// Its camera had more open tracks than the limit of 512, and it had been unseen longest.
    TooManyTracks,
}

/// A camera's silence, as it starts or ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Silence {
    /// The camera.
    pub camera: CameraId,
    /// When it was last heard before the silence, or when reidd began to wait for it.
    pub since: Timestamp,
}

/// The model in force has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelChange {
    /// The checksum of the model given up.
    pub from: String,
    /// The checksum of the model taken.
    pub to: String,
    /// Why.
    pub reason: ModelChangeReason,
}

/// Why the model in force has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelChangeReason {
    /// The daemon fitted a better one.
    Learnt,
    /// An operator went back to the one before.
    Reverted,
    /// An operator dropped what was learnt, or turned learning off.
    Reset,
}

impl Decision {
    #[doc(hidden)]
    pub fn by_operator(
        camera: CameraId,
        track: TrackId,
        track_key: TrackKey,
        from: IdentityId,
    ) -> Self {
        Self {
            camera,
            track,
            track_key,
            from: Some(from),
            probability: Probability::rounded(1.0),
            previous: None,
            runner_up: None,
            crop: CropRef::default(),
            flags: Vec::new(),
            by: Some(Author::Operator),
            tags: Vec::new(),
            crowd: 0,
        }
    }
}

impl Tagging {
    #[doc(hidden)]
    pub fn new(tag: String, set: bool) -> Self {
        let (tags, by) = (Vec::new(), Author::Operator);
        Self { tag, set, tags, by }
    }
}

impl Unmerge {
    #[doc(hidden)]
    pub fn new(from: IdentityId, merged_ids: Vec<IdentityId>) -> Self {
        Self {
            from,
            merged_ids,
            by: Author::Operator,
        }
    }
}

impl ModelChange {
    #[doc(hidden)]
    pub fn new(from: String, to: String, reason: ModelChangeReason) -> Self {
        Self { from, to, reason }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn line(kind: &str, rest: Value) -> Value {
        let mut line = json!({
            "specversion": "1.0", "id": "00000000000000000042", "type": kind,
            "source": "reidd://head-office/7f3a91c2", "dataschema": "urn:reidd:event:1",
            "time": "2024-05-06T08:14:03.120Z",
        });
        let fields = rest.as_object().unwrap().clone();
        line.as_object_mut().unwrap().extend(fields);
        line
    }

    #[test]
    fn events_keep_their_published_form() {
        let matched = json!({ "subject": "k7q2m9xw4c1d", "data": {
            "camera": "gate", "track": "17", "track_key": "3021", "probability": 0.93,
            "previous": { "camera": "lobby", "transit_seconds": 21.4 },
            "runner_up": { "identity": "b3n8t5ra0z6e", "probability": 0.04 },
            "crop": { "ref": "frame-9", "box": { "x": 1, "y": 2, "w": 30, "h": 80 } },
            "flags": ["cut_off"],
        }});
        let expired = json!({ "subject": "k7q2m9xw4c1d", "data": { "reason": "max_age" } });
        for line in [
            line("reidd.identity.matched", matched),
            line("reidd.identity.expired", expired),
            line("reidd.redacted", json!({})),
        ] {
            let event: Event = serde_json::from_value(line.clone()).unwrap();
            assert_eq!(event.occurrence.kind.name(), line["type"]);
            assert_eq!(serde_json::to_value(event).unwrap(), line);
        }
    }
}
