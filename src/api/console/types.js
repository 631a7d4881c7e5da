// The parts of the API's replies that the console reads. /v1/openapi.json has them in full.
// Only the type checker loads this file.

/**
 * @typedef {object} Track
 * @property {string} track_key
 * @property {string} identity
 * @property {string} camera
 * @property {string} track
 * @property {string} first
 * @property {string} last
 * @property {number | null} crops
 * @property {number} probability
 * @property {boolean} thumbnail
 * @property {"created" | "matched" | "reassigned" | "merged" | null} decided
 * @property {{camera: string, transit_seconds: number} | null} previous
 * @property {{identity: string, probability: number} | null} runner_up
 * @property {{path?: string, ref?: string}} crop
 * @property {string[]} flags
 */

/**
 * @typedef {object} Identity
 * @property {string} id
 * @property {"live" | "expired"} state
 * @property {string} first_seen
 * @property {string} last_seen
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
 * @property {Record<string, number>} refused
 * @property {string | null} last_refusal
 * @property {string | null} last_crop
 * @property {number | null} delay_seconds
 * @property {boolean} silent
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
 * @property {string} model
 * @property {string} started
 * @property {string} now
 * @property {{component: string, message: string}[]} faults
 * @property {{component: string, message: string}[]} notices
 * @property {number} identities
 * @property {string} last_event
 * @property {Camera[]} cameras
 * @property {{name: string, lag: number, missed: number}[]} followers
 * @property {Record<string, number>} events
 * @property {{error: string | null}} reloads
 */

/**
 * @typedef {{tracks: Track[], next: string | null}} TrackPage
 * @typedef {{identities: Identity[]}} IdentityPage
 * @typedef {{links: Link[], next: string | null}} LinkPage
 * @typedef {{matches: {similarity: number, track: Track | null, identity: Identity}[]}} Matches
 * @typedef {{identity: string, note: string}} Erasure
 */

/**
 * One page of the console.
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} root
 * @property {(status: Status) => Promise<void>} update Brings it up to date.
 * @property {(files: FileList | undefined) => void} [paste]
 */

export {};
