import { computed } from "@preact/signals";
import { ask, changes } from "./bridge.js";
import { isMoving, shown } from "./picture.js";
import { remote } from "./remote.js";
import { active } from "./selection.js";

const PAUSE_MS = 200;

const activeId = computed(() => active.value?.entity.id);

const answer = remote(
  [activeId, shown, isMoving, changes.world],
  /** @returns {Promise<(Explanation & {id: string}) | null>} */
  async () => {
    const id = activeId.value;
    if (id === undefined || !shown.value) return null;
    // While things move, the server's time goes to frames.
    if (isMoving.value) return answer.value;
    // The entity may have been deleted meanwhile, which is no news worth showing.
    const explanation = await ask("explain", { view: shown.value.view, id }).catch(() => null);
    return explanation && { ...explanation, id };
  },
  null,
  PAUSE_MS,
);

/** Why the active entity is drawn in the picture on screen, or is not. */
export const explanation = computed(() => (answer.value?.id === activeId.value ? answer.value : null));
