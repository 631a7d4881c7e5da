// The parts of the API's replies that the console reads. /v1/openapi.json has them in full.
// Only the type checker loads this file.

/**
 * @typedef {object} Origin
 * @property {string} camera
 * @property {number} transit_seconds
 * @property {number} [overlap_seconds] Only if the two sightings overlap.
 * @property {number} probability
 */

/**
 * @typedef {object} Track
 * @property {string} track_key
 * @property {string} identity
 * @property {string} camera
 * @property {string} track
 * @property {string} first
 * @property {string} last
 * @property {number | null} crops
 * @property {string | null} next
 * @property {number} probability
 * @property {boolean} thumbnail
 * @property {"created" | "matched" | "reassigned" | "merged" | "restated" | null} decided
 * @property {"operator" | null} by
 * @property {Origin | null} origin
 * @property {{identity: string, probability: number} | null} runner_up
 * @property {{path?: string, ref?: string}} crop
 * @property {string[]} flags
 */

/**
 * @typedef {object} Identity
 * @property {string} id
 * @property {"live" | "expired"} state
 * @property {string | null} reason
 * @property {string | null} ended
 * @property {boolean} searchable
 * @property {string} first_seen
 * @property {string} last_seen
 * @property {string[]} tags
 * @property {number} track_count
 * @property {Track[]} tracks
 */

/**
 * @typedef {object} Camera
 * @property {string} id
 * @property {string | null} zone
 * @property {string} feed
 * @property {number} accepted
 * @property {number} colourless
 * @property {number} redated
 * @property {number} placeholder_ids
 * @property {number} shared_ids
 * @property {Record<string, number>} refused
 * @property {string | null} last_refusal
 * @property {boolean[]} latest
 * @property {string | null} last_crop
 * @property {number | null} delay_seconds
 * @property {boolean} silent
 * @property {Quality} [quality] The console puts it here, from the status's `quality`.
 */

/**
 * @typedef {object} Figures
 * @property {number} tracks
 * @property {number | null} linked
 * @property {number | null} linked_across
 * @property {number | null} wrong_links
 * @property {number | null} missed_links
 */

/** @typedef {{cause: string, message: string}} CameraNotice */
/** @typedef {Figures & {id: string, notice: CameraNotice | null, notices: CameraNotice[]}} Quality */

/**
 * @typedef {object} Learning
 * @property {boolean} enabled
 * @property {boolean} pinned
 * @property {{time: string, people: number} | null} current
 * @property {{time: string, taken: boolean, reason: string} | null} last_attempt
 * @property {number} tracks_to_go
 */

/**
 * @typedef {object} Link
 * @property {string} from
 * @property {string} to
 * @property {number} share
 * @property {number} transits
 * @property {number | null} low_seconds
 * @property {number | null} median_seconds
 * @property {number | null} high_seconds
 * @property {boolean} stated
 */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {string} site
 * @property {string} store
 * @property {string} model
 * @property {string} started
 * @property {string} now
 * @property {{component: string, message: string}[]} faults
 * @property {{component: string, message: string, since: string}[]} notices
 * @property {number} identities
 * @property {{people: number, areas: {id: string, people: number}[]}} in_view
 * @property {string} last_event
 * @property {Camera[]} cameras
 * @property {{name: string, lag: number, missed: number}[]} followers
 * @property {Record<string, number>} events
 * @property {Record<string, Record<string, number>>} dropped
 * @property {{site: Figures, cameras: Quality[]}} quality
 * @property {Learning} learning
 * @property {{error: string | null}} reloads
 */

/**
 * @typedef {object} Site
 * @property {string} timezone
 * @property {string[]} tags
 * @property {string[]} zones
 * @property {string[]} lines
 * @property {string[]} areas
 * @property {{since: string, retention_seconds: number, keep_seconds: number | null}} reach
 * @property {{first: string, last: string, has_video: boolean} | null} recording
 * @property {{scopes: string[]}} caller
 */

/**
 * @typedef {{identities: number, people: number, low: number, high: number}} Count
 * @typedef {{every: string, total: Count, periods: (Count & {start: string})[]}} Visitors
 * @typedef {{from: string, to: string, moves: number, share: number, mean_seconds: number}} Route
 */

/**
 * @typedef {object} Lengths
 * @property {number} identities
 * @property {number | null} median_seconds
 * @property {number | null} p90_seconds
 * @property {number} total_seconds
 */

/**
 * @typedef {{mean: number | null, max: number | null}} Level
 * @typedef {{every: string, total: Level, periods: (Level & {start: string})[]}} OccupancyReport
 * @typedef {{lines: {id: string, in: number, out: number}[]}} Lines
 * @typedef {Lines & {every: string, periods: (Lines & {start: string})[]}} Crossings
 * @typedef {[number, number]} Point
 */

/**
 * @typedef {object} CameraPicture
 * @property {string | null} image
 * @property {string | null} time
 * @property {{box: Record<"x" | "y" | "w" | "h", number>, identity: string | null}[]} people
 * @property {Point[][]} mask
 * @property {{id: string, from: Point, to: Point, inside: Point}[]} lines
 * @property {{id: string, corners: Point[]}[]} areas
 * @property {{camera: string, corners: Point[]}[]} shared_floors
 */

/**
 * @typedef {object} Dwell
 * @property {string | null} camera
 * @property {string | null} area
 * @property {Lengths} total
 * @property {{from_seconds: number, to_seconds: number | null, people: number}[]} histogram
 */

/**
 * @typedef {object} Routes
 * @property {{moves: number, handovers: number}} total
 * @property {Route[]} routes
 * @property {{from: string, to: string, handovers: number}[]} handovers
 * @property {{camera: string, entries: number, exits: number}[]} cameras
 */

/**
 * @typedef {{tracks: Track[], next: string | null}} TrackPage
 * @typedef {{identities: Identity[]}} IdentityPage
 * @typedef {{cameras: [string, string], error: number, clock_offset_seconds: number}} Overlap
 * @typedef {{links: Link[], overlaps: Overlap[], next: string | null}} LinkPage
 * @typedef {{tags?: string[], by?: string, from?: string, track_key?: string}} EventData
 * @typedef {{id: string, subject?: string, data?: EventData}} Event
 * @typedef {{events: Event[], next: string}} EventPage
 * @typedef {{similarity: number, track: Track | null, identity: Identity}} Match
 * @typedef {{identity: Identity, moved: string[], correction: string | null}} Correction
 * @typedef {{identity: string, note: string}} Erasure
 */

/**
 * @typedef {object} MadeCorrection
 * @property {string} correction
 * @property {string} time
 * @property {string} identity
 * @property {string} from
 * @property {boolean} merged
 * @property {string[]} moved
 */

/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

/**
 * One page of the console.
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} root
 * @property {(status: Status, site: Site) => Promise<void>} update Brings it up to date.
 * @property {() => void} [reveal] Scrolls to what its address points at, once it is first shown.
 * @property {(files: FileList | undefined) => void} [paste]
 */

export {};
