// Plays the world's clips.

import { time } from "../state/picture.js";
import { isPlaying, length, rigs, seek, setClip, spanOf } from "../state/playback.js";
import { select } from "../state/selection.js";
import { assets, labelOf } from "../state/world.js";
import { COMMANDS, titleOf } from "./commands.js";
import { IconButton, count, html } from "./html.js";
import { NumberInput, Select } from "./inputs.js";

const MOST_TRACKS = 100;
const MOST_TICKS = 8;

/** @param {number} seconds */
const percent = (seconds) => `${Math.min(Math.max((100 * seconds) / length.value || 0, 0), 100)}%`;

/** Round times from 0 to the end. @param {number} end */
function ticks(end) {
  const decade = 10 ** Math.floor(Math.log10(end / MOST_TICKS));
  const step = [1, 2, 5, 10].map((times) => times * decade).find((step) => end / step <= MOST_TICKS) ?? end;
  return Array.from({ length: Math.ceil(end / step - 0.3) }, (_, index) => Number((index * step).toPrecision(6)));
}

/** @param {number} seconds */
function stopAt(seconds) {
  isPlaying.value = false;
  seek(seconds);
}

function Transport() {
  const end = length.value;
  return html`<div class="track" id="transport">
    <div>
      <${IconButton} icon="rewind" title="Back to 0" onClick=${() => seek(0)} />
      <${IconButton}
        id="play"
        icon=${isPlaying.value ? "pause" : "play"}
        title=${titleOf(COMMANDS.play)}
        disabled=${end === 0}
        onClick=${COMMANDS.play.run}
      />
      <${NumberInput}
        id="time"
        aria-label="Time in seconds"
        value=${time.value}
        commit=${stopAt}
        onPointerDown=${() => (isPlaying.value = false)}
      />
      <span class="note">${`of ${Number(end.toFixed(2))} s`}</span>
    </div>
    <div class="ruler">
      ${end > 0 ? ticks(end).map((tick) => html`<span style=${{ left: percent(tick) }}>${tick}</span>`) : html`<em class="note">Choose a clip to play.</em>`}
      <input
        type="range"
        aria-label="Time slider"
        min="0"
        max=${end}
        step=${end / 200 || 1}
        value=${time.value}
        disabled=${end === 0}
        onInput=${(/** @type {any} */ { target }) => stopAt(Number(Number(target.value).toFixed(4)))}
      />
    </div>
  </div>`;
}

const Playhead = () => html`<b style=${{ left: percent(time.value) }} />`;

/** @param {{rig: Rig, clips: Map<string, string>}} props */
function Track({ rig, clips }) {
  const { clip = "", clips: offered = [] } = rig.animation;
  const ids = [...new Set([...(offered.length > 0 ? offered : clips.keys()), ...(clip ? [clip] : [])])];
  const choices = [{ value: "", label: "No clip" }, ...ids.map((id) => ({ value: id, label: clips.get(id) ?? id }))];
  const [start, end] = spanOf(rig);
  return html`<li class="track">
    <div>
      <button title="Select ${rig.id}" onClick=${() => select([rig.id])}><span>${rig.label}</span></button>
      <${Select}
        aria-label="The clip of ${rig.label}"
        value=${clip}
        choices=${choices}
        commit=${(/** @type {string} */ id) => setClip(rig.id, id)}
      />
    </div>
    <div class="lane">
      ${end > start && html`<i style=${{ left: percent(start), right: `calc(100% - ${percent(end)})` }}>${clips.get(clip)}</i>`}<${Playhead} />
    </div>
  </li>`;
}

export function Timeline() {
  const clips = new Map(assets.value.filter(({ kind }) => kind === "clip").map((clip) => [clip.id, labelOf(clip)]));
  const more = rigs.value.length - MOST_TRACKS;
  if (rigs.value.length === 0)
    return html`<p class="empty">Nothing here is animated. Import a glTF model that has animations.</p>`;
  return html`<${Transport} />
    <ul id="tracks">
      ${rigs.value.slice(0, MOST_TRACKS).map((rig) => html`<${Track} key=${rig.id} rig=${rig} clips=${clips} />`)}
      ${more > 0 && html`<li class="empty">${`And ${count(more)} more, whose clips the inspector has.`}</li>`}
    </ul>`;
}
