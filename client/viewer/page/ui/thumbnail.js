import { useEffect, useRef, useState } from "preact/hooks";
import { ask, changes } from "../state/bridge.js";
import { isMoving } from "../state/picture.js";
import { Icon, html } from "./html.js";

const PIXELS = 128;

/** The last picture of each asset, and the count of asset changes that it was drawn at. @type {Map<string, {url: string, at: number}>} */
const cache = new Map();
/** Thumbnails are drawn one at a time, so that they leave the server to the picture. */
let lastDrawing = Promise.resolve();

/** An asset's picture, which is drawn when it is in sight and the view is at rest. @param {{asset: Asset}} props */
export function Thumbnail({ asset: { kind, id } }) {
  const [key, at, isWaiting] = [`${kind} ${id}`, changes.assets.value, isMoving.value];
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  const [, redraw] = useState({});
  useEffect(() => {
    if (isWaiting || cache.get(key)?.at === at || !root.current) return;
    let isWanted = false;
    async function draw() {
      if (isWanted && cache.get(key)?.at !== at) {
        // An asset that cannot be drawn keeps its icon.
        const url = await ask("thumbnail", { asset: { [kind]: id }, size: PIXELS }).catch(() => "");
        cache.set(key, { url, at });
      }
      redraw({});
    }
    const observer = new IntersectionObserver((entries) => {
      isWanted = entries.at(-1)?.isIntersecting ?? false;
      if (isWanted) lastDrawing = lastDrawing.then(draw);
    });
    observer.observe(root.current);
    return () => ((isWanted = false), observer.disconnect());
  }, [key, at, isWaiting]);
  const url = cache.get(key)?.url;
  return html`<span class="thumbnail" ref=${root}
    >${url ? html`<img src=${url} alt="" draggable=${false} />` : html`<${Icon} name=${kind} />`}</span
  >`;
}
