// Times three.js on a level and its tour: node run.js LEVEL.glb TOUR.json FRAMES plain|antialiased [FIRST.png]
// A frame is: set the camera, draw at 1280x720, and have the pixels in memory. It prints one line of JSON.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [level, tourFile, frames, look, picture] = process.argv.slice(2);
const tour = JSON.parse(await readFile(tourFile, "utf8"));
const imports = { three: "/three/build/three.module.js" };

// It runs in the page.
async function time({ cameras, fov, antialias }) {
  const THREE = await import("three");
  const { GLTFLoader } = await import("/three/examples/jsm/loaders/GLTFLoader.js");
  const [width, height] = [1280, 720];
  const renderer = new THREE.WebGLRenderer({ antialias });
  renderer.setSize(width, height);
  const camera = new THREE.PerspectiveCamera(fov, width / height, 0.05, 2000);
  const key = new THREE.DirectionalLight(0xffffff, 2);
  key.position.set(0, 0, 1);
  camera.add(key, key.target);
  const scene = new THREE.Scene();
  scene.add((await new GLTFLoader().loadAsync("/level.glb")).scene, camera, new THREE.AmbientLight(0xffffff, 0.3));

  const [gl, pixels] = [renderer.getContext(), new Uint8Array(4 * width * height)];
  const draw = ({ eye, target }) => {
    const started = performance.now();
    camera.position.set(...eye);
    camera.lookAt(...target);
    renderer.render(scene, camera);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return performance.now() - started;
  };
  draw(cameras[0]);
  const first = renderer.domElement.toDataURL();
  if (new Set(new Uint32Array(pixels.buffer)).size < 10) throw new Error("the picture is blank");
  return { first, times: cameras.map(draw) };
}

const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
try {
  const page = await browser.newPage();
  // Every request is answered from here, so the page needs no server and no network.
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/level.glb") return route.fulfill({ path: level });
    if (pathname.startsWith("/three/"))
      return route.fulfill({ path: join(import.meta.dirname, "node_modules", pathname) });
    return route.fulfill({
      contentType: "text/html",
      body: `<script type="importmap">${JSON.stringify({ imports })}</script>`,
    });
  });
  await page.goto("http://localhost/");
  const cameras = tour.cameras.slice(0, Number(frames));
  const { first, times } = await page.evaluate(time, {
    cameras,
    fov: tour.fov_y_degrees,
    antialias: look === "antialiased",
  });
  if (picture) await writeFile(picture, first.split(",")[1], "base64");
  console.log(JSON.stringify({ median_ms: times.toSorted((a, b) => a - b)[times.length >> 1] }));
} finally {
  await browser.close();
}
